"""The Python interface: train a model, load it, and caption, explain and search photos with it."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NoReturn, TypedDict, Unpack

import numpy as np
from ml_collections import ConfigDict

from phrasecap_jax.config import loading, resolving
from phrasecap_jax.described import SUPPORT, Description, Failure, Match
from phrasecap_jax.errors import UserError
from phrasecap_jax.files import user_path
from phrasecap_jax.limits import check_limits
from phrasecap_jax.phrases import Wishes
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.pipeline.records import saved_config
from phrasecap_jax.serving import searching
from phrasecap_jax.serving.describing import describe_block
from phrasecap_jax.serving.inputs import Photos, feature_blocks
from phrasecap_jax.workdir import Workdir

_RANGES = {"top": (1, 100), "length": (0, math.inf), "support": (0, 100)}


class _Wishes(TypedDict, total=False):
    top: int
    banned: str | Iterable[str]
    required: str | Iterable[str]
    length: int


class Captioner:
    """A trained model. Its encoder and preprocessing come from its workdir.

    `photos` is one of these, or any iterable of them: the path of a photo, a folder or a file of features;
    a Pillow image; an array of uint8 pixels; `Precomputed` features. Results are lists even for one photo.
    """

    def __init__(self, model: Model) -> None:
        self._model = model

    @classmethod
    def load(
        cls,
        workdir: str | os.PathLike[str],
        overrides: Mapping[str, Any] | None = None,
        *,
        step: str | int = "best",
    ) -> Captioner:
        """`overrides` may change the decoder, as in {"decoder.beam_width": 50}."""
        folder = Workdir(user_path(workdir))
        config, _ = resolving.after_training(saved_config(folder), overrides or {})
        return cls(Model.load(folder, step, config))

    def caption(self, photos: Photos, **wishes: Unpack[_Wishes]) -> list[Description]:
        """A description for each photo. Takes the wishes of `stream`, and raises UserError for a Failure."""
        return self.explain(photos, support=0, **wishes)

    def explain(
        self, photos: Photos, *, support: int = SUPPORT, **wishes: Unpack[_Wishes]
    ) -> list[Description]:
        """`caption`, with the training photos that most support each phrase."""
        results = self.stream(photos, support=support, **wishes)
        return [_refuse(result) if isinstance(result, Failure) else result for result in results]

    def stream(
        self,
        photos: Photos,
        *,
        top: int = 1,
        banned: str | Iterable[str] = (),
        required: str | Iterable[str] = (),
        length: int = 0,
        support: int = 0,
    ) -> Iterator[Description | Failure]:
        """A result for each photo, in order and as it is ready, in constant memory.

        Args:
            top: The most captions for a photo; all but the first are its alternatives.
            banned: Words that no caption may hold, nor their English plurals. In a string, commas separate them.
            required: Words that every caption must hold. For consensus models.
            length: The number of words; 0 leaves it to the model. For consensus models.
            support: The most training photos to name for each phrase.
        """
        check_limits({"top": top, "length": length, "support": support}, {}, _RANGES)
        wishes = Wishes(top, _listed(banned), _listed(required), length)
        for block in feature_blocks(self._model, photos):
            results = iter(describe_block(self._model, block.usable, block.x, wishes, support))
            for place, name in enumerate(block.names):
                yield Failure(name, block.problems[place]) if place in block.problems else next(results)

    def search(
        self,
        query: str,
        photos: Photos,
        *,
        top: int | None = None,
        on_failure: Callable[[Failure], object] | None = None,
    ) -> list[Match]:
        """The photos, or the `top` few, with those that fit the phrase or sentence best first.

        A photo that cannot be read raises UserError, unless `on_failure` takes it.
        """
        check_limits({"top": 1 if top is None else top}, {}, {"top": (1, math.inf)})
        names: list[str] = []

        def features() -> Iterator[np.ndarray]:
            for block in feature_blocks(self._model, photos):
                for place, reason in sorted(block.problems.items()):
                    (on_failure or _refuse)(Failure(block.names[place], reason))
                names.extend(block.usable)
                yield block.x

        scores = searching.match(self._model, self._phrase_index, query, features())
        return [Match(names[i], float(scores[i])) for i in np.argsort(-scores, kind="stable")[:top]]

    def export(self, out: str | os.PathLike[str]) -> list[str]:
        """Writes a small model to a new folder. Returns the runs of training text that it still quotes."""
        from phrasecap_jax.serving.exporting import export

        return export(self._model, user_path(out))

    @functools.cached_property
    def _phrase_index(self) -> searching.PhraseIndex:
        return searching.PhraseIndex(self._model.language.phrases)


def train(
    config: ConfigDict | str | os.PathLike[str],
    workdir: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
) -> Captioner:
    """Trains into the workdir, or resumes, or finds nothing to do.

    Args:
        config: A ConfigDict, or what --config takes: "custom", "flickr8k:consensus", "my_config.py".
        overrides: Fields to change, as in {"data.path": "captions.csv"}.
    """
    from phrasecap_jax.pipeline import training

    given = config if isinstance(config, ConfigDict) else loading.load_config(os.fspath(config))
    resolved, folder = resolving.for_training(given, overrides or {}), Workdir(user_path(workdir))
    resolving.recall_how_to_read(resolved, folder, overrides or {})
    training.train(resolved, folder)
    return Captioner.load(workdir)


def _refuse(failure: Failure) -> NoReturn:
    raise UserError(f"{failure.photo}: {failure.reason}.")


def _listed(words: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, (words if isinstance(words, str) else ",".join(words)).split(",")))
