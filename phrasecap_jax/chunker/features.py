"""What the tagger sees of a word. The word's vector is the sum of its features' embeddings."""

import re
from collections.abc import Container

from phrasecap_jax.tokens import zero_digits

SLOTS = 5
UNKNOWN_WORD = "word "
_LETTERS = re.compile(r"[^\W\d_]+")


def normalise(word: str) -> str:
    return zero_digits(word.lower())


def features(word: str, known: Container[str]) -> tuple[str, str, str, str, str]:
    """The word itself comes first. An unknown one stands for its last part or its singular, if known."""
    form = normalise(word)
    last_part = form.rpartition("-")[2]
    stand_ins = (f"word {stand_in}" for stand_in in (form, last_part, last_part.removesuffix("s")))
    return (
        next((feature for feature in stand_ins if feature in known), UNKNOWN_WORD),
        f"last1 {form[-1:]}",
        f"last2 {form[-2:]}",
        f"last3 {form[-3:]}",
        f"shape {_LETTERS.sub(_case, zero_digits(word))[:4]}",
    )


def _case(letters: re.Match[str]) -> str:
    return "x" if letters[0].islower() else "X" if letters[0].isupper() else "C"
