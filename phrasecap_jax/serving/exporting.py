"""A model to hand on. Only what is named here is copied, so a new part of a workdir cannot leak unseen."""

from __future__ import annotations

import dataclasses
import itertools
import logging
import os
import pathlib
import shutil
import uuid
from typing import Any

import numpy as np

from phrasecap_jax import cache, files, tokens
from phrasecap_jax.config import default_config, fields
from phrasecap_jax.decoding.pruning import PRUNERS, SharedText
from phrasecap_jax.errors import UserError
from phrasecap_jax.pipeline.language import Language
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.serving.wishing import MARKS
from phrasecap_jax.workdir import MODEL, Workdir

log = logging.getLogger(__name__)

QUOTED = "quoted.txt"
_SETTINGS = (
    "data.name",
    "features.",
    "phrases.extractor",
    "phrases.stop_word_filter",
    "model.",
    "decoder.",
    "eval.",
)


def export(model: Model, out: pathlib.Path) -> list[str]:
    """Writes the workdir `out`, whole or not at all, and returns the training text that it quotes."""
    if os.path.lexists(out):
        raise UserError(f"{out} exists already, and export overwrites nothing. Name a new folder.")
    if model.record.get("is_export"):
        raise UserError(f"{model.workdir} is an export already. Copy it as it is.")
    if model.config.decoder.name not in PRUNERS:
        raise UserError(f"Export cannot tell what text the {model.config.decoder.name} decoder holds.")
    language, quoted = _shared_language(model)
    parts = {
        "encoder": model.workdir.part("encoder"),
        "familiarity": model.familiarity._asdict() if model.familiarity else {},
        "meanings": model.meanings._asdict() if model.meanings else {},
        "training_set": dict.fromkeys(model.workdir.part("training_set"), files.pack_json([])),
    }
    if model.memory:
        log.warning(
            "This model captions from a memory of its sentences, which the export holds in groups of four or "
            "more. A sentence made wholly of common phrases may be pieced together from its group."
        )
        parts["memory"] = model.memory.pooled()._asdict()
    workdir = Workdir(out.with_name(files.PARTIAL.format(uuid.uuid4().hex)))
    try:
        workdir.write_record(_record(model))
        workdir.write_head(model.step, model.head, {})
        workdir.write_status("finished")
        for name, arrays in parts.items():
            workdir.write_part(name, arrays)
        with files.replacing(workdir.path / MODEL / "language.npz") as file:  # the only part that compresses
            np.savez_compressed(file, allow_pickle=False, **language.arrays)
        files.write_text(workdir.path / QUOTED, "".join(f"{text}\n" for text in quoted))
        workdir.path.rename(out)
    finally:
        shutil.rmtree(workdir.path, ignore_errors=True)
    return quoted


def _shared_language(model: Model) -> tuple[Language, list[str]]:
    """The language without each photo's phrases and its own runs of words, and the text that is left in it."""
    shared = SharedText(tokens.tokenize(model.trained_on("captions")), model.trained_on("caption_counts"))
    whole = model.language
    phrases = {phrase.words for phrase in whole.phrases}
    if lone := phrases - shared.among(phrases):
        log.warning(
            "%d phrases may come from a single photo, such as %r. To leave them out, train with "
            "--config.phrases.min_images=2.",
            len(lone),
            max(sorted(" ".join(words) for words in lone), key=len),
        )
    language_model = PRUNERS[model.config.decoder.name](whole.language_model, whole.phrases, shared)
    runs = {tuple(w for w in run if w not in MARKS) for run in phrases | shared.found} - {()}
    words = {word for run in runs for word in run}
    pairs = {" ".join(pair) for run in runs for pair in itertools.pairwise(run)}
    spelling = dataclasses.replace(
        whole.spelling,
        forms={word: form for word, form in whole.spelling.forms.items() if word in words},
        openings={word: form for word, form in whole.spelling.openings.items() if word in words},
        joints={pair: joint for pair, joint in whole.spelling.joints.items() if pair in pairs},
    )
    quoted = [" ".join(run) for run in sorted(runs, key=lambda run: (-len(run), run))]
    return Language.of(whole.phrases, spelling, language_model), quoted


def _record(model: Model) -> dict[str, Any]:
    defaults, encoder = fields.flatten(default_config("")), model.record["encoder"]
    settings = {
        name: "" if name in fields.PATHS or (name not in defaults and _is_path(value)) else value
        for name, value in fields.flatten(model.config).items()
        if name.startswith(_SETTINGS)
    }
    key = cache.digest(model.head.bias.tobytes() + model.head.phrases.tobytes())
    return {
        "is_export": True,
        "training_key": key,
        "data_fingerprint": key,
        "data": {"name": "export"},
        "encoder": encoder and {name: encoder[name] for name in ("name", "weights_sha256")},
        "config": fields.from_json({"recipe": "export", **settings}).to_dict(),
    }


def _is_path(value: object) -> bool:
    """For the fields that a config file's own scorer or encoder adds."""
    return isinstance(value, str) and (os.path.isabs(value) or os.path.exists(value))  # noqa: PTH110, PTH117
