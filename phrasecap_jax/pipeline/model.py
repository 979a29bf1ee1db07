"""A trained model, as its workdir holds it. Loading and using it on features needs no JAX."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from ml_collections import ConfigDict

from phrasecap_jax import files
from phrasecap_jax.config.defaults import options
from phrasecap_jax.decoding.decoders import DECODERS, Decoder, DecoderOptions
from phrasecap_jax.encoding.photos import PhotoEncoder
from phrasecap_jax.encoding.texts import TextEncoder
from phrasecap_jax.errors import UserError
from phrasecap_jax.features import Features
from phrasecap_jax.meanings import Meanings, Memory
from phrasecap_jax.phrases import Caption, Ragged, Wishes
from phrasecap_jax.pipeline.confidence import Familiarity
from phrasecap_jax.pipeline.explaining import Support
from phrasecap_jax.pipeline.language import Language
from phrasecap_jax.pipeline.records import saved_config
from phrasecap_jax.pipeline.sketches import sketch
from phrasecap_jax.scoring import Head
from phrasecap_jax.vision import encoders
from phrasecap_jax.workdir import Workdir

HEAD_SHARE = 0.01  # of the counts, beside a memory's, so that no phrase is impossible


@dataclasses.dataclass(frozen=True)
class Model:
    workdir: Workdir
    config: ConfigDict  # the workdir's own, but for what evaluation may change
    step: int

    @classmethod
    def load(cls, workdir: Workdir, step: str | int = "best", config: ConfigDict | None = None) -> Model:
        return cls(workdir, config or saved_config(workdir), workdir.choose_step(step))

    @functools.cached_property
    def record(self) -> dict[str, Any]:
        return self.workdir.record()

    @functools.cached_property
    def head(self) -> Head:
        return self.workdir.head(self.step)

    @functools.cached_property
    def language(self) -> Language:
        return Language(self.workdir.part("language"))

    @functools.cached_property
    def decoder(self) -> Decoder:
        chosen = options(self.config.decoder, DecoderOptions)
        return DECODERS[chosen.name](self.language.phrases, self.language.language_model, chosen)

    @functools.cached_property
    def encoder(self) -> PhotoEncoder:
        if not self.record["encoder"]:
            raise UserError(
                f"{self.workdir} was trained on precomputed features, so it takes features of the same kind "
                "and not photos. Name a .npz file of features in place of the photos."
                " For eval, give it with --config.features.path."
            )
        encoder = PhotoEncoder(self.config.features, self.workdir.part("encoder"))
        if encoder.identity["weights_sha256"] != (pinned := self.record["encoder"]["weights_sha256"]):
            raise UserError(
                f"{self.workdir} was trained with other encoder weights. Name the file "
                f"whose SHA-256 is {pinned} with --config.features.weights."
            )
        return encoder

    @functools.cached_property
    def support(self) -> Support | None:
        return Support(arrays) if (arrays := self._optional_part("support")) else None

    @functools.cached_property
    def familiarity(self) -> Familiarity | None:
        return Familiarity(**arrays) if (arrays := self._optional_part("familiarity")) else None

    def _optional_part(self, name: str) -> files.Arrays:
        return self.workdir.part(name) if self.workdir.has_part(name) else {}

    def trained_on(self, column: str) -> list[Any]:
        """The "ids", "digests" or "captions" of the training set."""
        return files.unpack_json(self.workdir.part("training_set")[column])

    @functools.cached_property
    def meanings(self) -> Meanings | None:
        return Meanings(**arrays) if (arrays := self._optional_part("meanings")) else None

    @functools.cached_property
    def memory(self) -> Memory | None:
        return Memory(**arrays) if (arrays := self._optional_part("memory")) else None

    @functools.cached_property
    def text_encoder(self) -> TextEncoder | None:
        reads_text = self.record["encoder"] and encoders.reads_text(self.config.features)
        return TextEncoder(self.encoder) if reads_text else None

    def scores(self, x: Float[np.ndarray, "images size"]) -> Float[np.ndarray, "images phrases"]:
        if x.shape[1] != self.head.feature_size:
            raise UserError(
                f"The features have {x.shape[1]:,} dimensions; the model was trained on "
                f"{self.head.feature_size:,}."
            )
        scores = self.head.scores(x)
        if not (self.meanings and self.memory):
            return scores
        counts = self.memory.counts(self.meanings.of_photos(sketch(x)), scores.shape[1])
        return np.log((1 - HEAD_SHARE) * counts + HEAD_SHARE * np.exp(scores))

    def ranked(
        self, x: Float[np.ndarray, "images size"], scores: Float[np.ndarray, "images phrases"], wishes: Wishes
    ) -> list[list[Caption]]:
        """Each image's captions, the best first."""
        meanings, weight = self.meanings, self.config.decoder.match_weight
        if not (meanings and weight):
            return self.decoder.ranked(scores, wishes)
        photos = meanings.of_photos(sketch(x)) * (weight * meanings.gain)

        def match(image: Int[np.ndarray, " sentences"], phrases: Ragged) -> Float[np.ndarray, " sentences"]:
            return np.vecdot(meanings.of_sentences(phrases), photos[image])

        return self.decoder.ranked(scores, wishes, judge=match)

    def captioned(
        self, features: Features
    ) -> Iterator[tuple[slice, Float[np.ndarray, "block phrases"], list[Caption]]]:
        """The phrase scores and the captions, a block of images at a time."""
        for images, block in features.blocks():
            scores = self.scores(block)
            yield images, scores, [captions[0] for captions in self.ranked(block, scores, Wishes())]
