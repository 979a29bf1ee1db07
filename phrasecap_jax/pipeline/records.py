"""What a workdir records of how its model was made, and whether a command may go on with it."""

from __future__ import annotations

import importlib.metadata
import logging
import platform

from ml_collections import ConfigDict

from phrasecap_jax import cache, files
from phrasecap_jax.config import fields
from phrasecap_jax.errors import UserError
from phrasecap_jax.pipeline.language import language_key
from phrasecap_jax.pipeline.neighbourhood import neighbourhood_parts
from phrasecap_jax.pipeline.phrase_vectors import word_vectors_key
from phrasecap_jax.pipeline.preparing import Prepared
from phrasecap_jax.pipeline.splits import caption_counts, captions_of
from phrasecap_jax.workdir import Workdir

log = logging.getLogger(__name__)

LIBRARIES = ("phrasecap", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "scipy", "pillow")


def data_key(config: ConfigDict, prepared: Prepared) -> str:
    """A fingerprint of all that training reads. Validation counts, because it picks the best checkpoint."""
    phrases = language_key(config, prepared.splits["train"].examples)
    return cache.key(prepared.features_key, prepared.splits["val"].key, phrases, word_vectors_key(config))


def training_key(config: ConfigDict, prepared: Prepared) -> str:
    return cache.key(fields.training_settings(config), data_key(config, prepared))


def saved_config(workdir: Workdir) -> ConfigDict:
    """Plain values only: nothing that a workdir names is ever imported or run."""
    return fields.from_json(workdir.record()["config"])


def refuse_other_settings(config: ConfigDict, workdir: Workdir) -> None:
    workdir.refuse_foreign_files()
    if workdir.exists:
        old, new = fields.training_settings(saved_config(workdir)), fields.training_settings(config)
        if changed := [name for name in new | old if old.get(name) != new.get(name)]:
            changes = ", ".join(f"{name}={old.get(name)!r} (now {new.get(name)!r})" for name in changed[:6])
            raise UserError(
                f"{workdir} was trained with {changes}. Choose another --workdir, or delete this one."
            )


def begin(config: ConfigDict, prepared: Prepared, workdir: Workdir) -> None:
    """Readies a locked workdir for this data, setting aside a model of other data."""
    fingerprint = data_key(config, prepared)
    if workdir.exists and workdir.record()["data_fingerprint"] != fingerprint:
        log.warning("The data has changed. The earlier model is now in %s.", workdir.retire())
    workdir.remove_partial_files()
    made = (
        workdir.record()
        if workdir.exists
        else {"training_key": training_key(config, prepared), "versions": _versions()}
    )
    workdir.write_record(
        made
        | {
            "data_fingerprint": fingerprint,
            "data": prepared.summary(),
            "encoder": prepared.encoder and prepared.encoder.identity,
            "config": config.to_dict(),
        }
    )
    if not workdir.steps():
        for name, arrays in _parts(config, prepared).items():
            workdir.write_part(name, arrays)
        _take_up_earlier_training(workdir)


def _parts(config: ConfigDict, prepared: Prepared) -> dict[str, files.Arrays]:
    train = prepared.splits["train"]
    columns = {
        "ids": [example.id for example in train.examples],
        "digests": train.digests,
        "captions": captions_of(train.examples),
        "caption_counts": caption_counts(train.examples),
    }
    return {
        "training_set": {name: files.pack_json(column) for name, column in columns.items()},
        "language": prepared.language.arrays,
        "encoder": prepared.encoder.fitted if prepared.encoder else {},
        **(neighbourhood_parts(config, prepared) if train.has_photos else {}),
        **prepared.parts,
    }


def _take_up_earlier_training(workdir: Workdir) -> None:
    """The data can change back, as when a photo was missing for a moment."""
    for earlier in reversed(workdir.earlier()):
        if earlier.record()["training_key"] == workdir.record()["training_key"]:
            log.info("%s was trained on this very data, so it is taken up again.", earlier)
            workdir.copy_training_from(earlier)
            return


def _versions() -> dict[str, str | None]:
    def version(library: str) -> str | None:
        return next((found.version for found in importlib.metadata.distributions(name=library)), None)

    return {"python": platform.python_version(), **{library: version(library) for library in LIBRARIES}}
