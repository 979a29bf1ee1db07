"""The decoders by name, and what they have in common."""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

import numpy as np
from jaxtyping import Float

from phrasecap_jax.decoding.agreement import Agreement
from phrasecap_jax.decoding.multistack import MultiStack
from phrasecap_jax.decoding.options import DecoderOptions
from phrasecap_jax.decoding.phrase_beam import PhraseBeam
from phrasecap_jax.errors import UserError
from phrasecap_jax.phrases import Caption, Phrase, Ragged

__all__ = ["DECODERS", "Decoder", "DecoderOptions", "check"]


class Decoder(Protocol):
    extractor: ClassVar[str]  # the phrases that it needs: "chunks", "pairs" or "ngrams"

    @staticmethod
    def count(
        phrases: Sequence[Phrase],
        sentences: Sequence[Sequence[str]],
        phrase_ids: Ragged,
        captions_per_image: Sequence[int] = (),
    ) -> dict[str, np.ndarray]:
        """The language model of the training sentences (as tokens and as phrases), for any options."""

    def __init__(
        self, phrases: Sequence[Phrase], language_model: Mapping[str, np.ndarray], options: DecoderOptions
    ) -> None: ...

    def decode(self, scores: Float[np.ndarray, "images phrases"]) -> list[Caption]:
        """A caption for each row, whatever the other rows are. A score of -inf rules a phrase out."""


DECODERS: dict[str, type[Decoder]] = {
    "phrase_beam": PhraseBeam,
    "multistack": MultiStack,
    "agreement": Agreement,
}

_CHOICES = {"name": DECODERS, "cut": ("product", "factors")}
_RANGES = {
    "beam_width": (1, 10_000),
    "top_noun_phrases": (1, math.inf),
    "top_verb_phrases": (0, math.inf),
    "top_prepositional_phrases": (0, math.inf),
    "min_noun_phrases": (1, 50),
    "max_noun_phrases": (1, 50),
    "min_transition": (0, 1),
    "rerank_sentences": (1, math.inf),
    "stack_size": (1, 1000),
    "estimated_phrases": (1, math.inf),
    "phrase_weight": (0.001, 1000),
    "target_length": (1, 100),
    "length_deviation": (0.001, 1000),
    "trigram_weight": (0, 0.9999),  # at 1, an estimated phrase after a new word would have no probability
    "top_pairs": (1, math.inf),
    "count_power": (0.01, 100),
    **{f"{term}_weight": (0, 1000) for term in ("language", "grammar", "doubt", "unseen", "skip", "rival")},
}


def check(options: DecoderOptions) -> None:
    """Refuses settings that cannot work."""
    for field, choices in _CHOICES.items():
        if (value := getattr(options, field)) not in choices:
            raise UserError(f"decoder.{field} is {value!r}; choose from {', '.join(choices)}.")
    for field, (low, high) in _RANGES.items():
        if not low <= (value := getattr(options, field)) <= high:
            allowed = f"at least {low}" if high == math.inf else f"between {low} and {high}"
            raise UserError(f"decoder.{field} is {value}; it must be {allowed}.")
    for field in ("max_noun_phrases", "top_noun_phrases"):
        if (value := getattr(options, field)) < options.min_noun_phrases:
            raise UserError(
                f"decoder.{field} is {value}, below decoder.min_noun_phrases ({options.min_noun_phrases})."
            )
    if options.min_noun_phrases > 1 + options.top_verb_phrases + options.top_prepositional_phrases:
        raise UserError(
            "decoder.top_verb_phrases and decoder.top_prepositional_phrases leave too few phrases to join "
            f"{options.min_noun_phrases} noun phrases (decoder.min_noun_phrases)."
        )
