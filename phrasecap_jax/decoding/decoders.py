"""The decoders by name, and the limits of their settings."""

import math

from phrasecap_jax.decoding.agreement import Agreement
from phrasecap_jax.decoding.contract import Corpus, Decoder
from phrasecap_jax.decoding.multistack import MultiStack
from phrasecap_jax.decoding.options import DecoderOptions
from phrasecap_jax.decoding.phrase_beam import PhraseBeam
from phrasecap_jax.errors import UserError
from phrasecap_jax.limits import check_limits

__all__ = ["DECODERS", "Corpus", "Decoder", "DecoderOptions", "check"]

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
    "candidates": (1, 1000),
    "match_weight": (0, 1000),
    **{f"{term}_weight": (0, 1000) for term in ("language", "grammar", "doubt", "unseen", "skip", "rival")},
}


def check(options: DecoderOptions) -> None:
    """Refuses settings that cannot work."""
    check_limits(vars(options), _CHOICES, _RANGES, "decoder.")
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
