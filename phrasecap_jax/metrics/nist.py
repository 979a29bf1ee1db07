"""NIST (Doddington 2002) as mteval-v13a computes it, on that script's own tokens."""

import re
import string

import numpy as np
from jaxtyping import Float

from phrasecap_jax.metrics.ngram_table import NgramTable, Overlap

ORDERS = 5
BETA = -np.log(0.5) / np.log(1.5) ** 2  # halves the score at two thirds of the reference length

_ENTITIES = {"<skipped>": "", "&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}
_LOWER_AND_SPACED = str.maketrans(
    {letter: letter.lower() for letter in string.ascii_uppercase}
    | {mark: f" {mark} " for mark in string.punctuation if mark not in "'-.,"}
)
_STOP_AFTER_TEXT = re.compile(r"([^0-9])([.,])")
_STOP_BEFORE_TEXT = re.compile(r"([.,])([^0-9])")
_DASH_AFTER_DIGIT = re.compile(r"(?<=[0-9])-")


def split_run(run: str) -> list[str]:
    """Lowers A to Z and splits punctuation off, but for apostrophes, hyphens and marks inside numbers."""
    if run.isascii() and run.isalnum():
        return [run.lower()]
    for entity, character in _ENTITIES.items():
        run = run.replace(entity, character)
    run = _STOP_AFTER_TEXT.sub(r"\1 \2 ", f" {run.translate(_LOWER_AND_SPACED)} ")
    return _DASH_AFTER_DIGIT.sub(" - ", _STOP_BEFORE_TEXT.sub(r" \1 \2", run)).split()


class Nist:
    def __init__(self, references: NgramTable) -> None:
        """info(w₁ … wₙ) = log₂ count(w₁ … wₙ₋₁) / count(w₁ … wₙ), counted over all references."""
        self.information = []
        word_count = references.lengths.sum()
        prefix_totals = np.array([word_count])
        for n, counts in enumerate(references.orders, 1):
            totals = np.bincount(counts.gram, counts.times)
            bits = np.log2(prefix_totals[counts.keys // len(references.vocabulary)] / totals)
            self.information.append(np.append(bits, 0))  # the last place serves ABSENT n-grams
            if n == 1 and "0" in references.vocabulary:
                totals[references.vocabulary["0"]] = word_count  # Perl takes the prefix "0" for no prefix
            prefix_totals = totals

    def statistics(self, overlap: Overlap) -> Float[np.ndarray, "images 11"]:
        """The information in matched 1- to 5-grams, all 1- to 5-grams, and the mean reference length."""
        references = overlap.references
        mean_length = np.bincount(references.images, references.lengths) / np.bincount(references.images)
        return np.column_stack([*overlap.counts(self.information), mean_length])


def scores(totals: Float[np.ndarray, "11 *samples"]) -> dict[str, Float[np.ndarray, "*samples"]]:
    """NIST = Σₙ (matched information / n-grams) · exp(-β ln² min(1, length / reference length))."""
    information, proposed, reference_length = totals[:ORDERS], totals[ORDERS:-1], totals[-1]
    ratio = np.clip(proposed[0] / np.maximum(reference_length, 1e-9), 1e-9, 1)
    return {
        "nist": np.sum(information / np.maximum(proposed, 1), axis=0) * np.exp(-BETA * np.log(ratio) ** 2)
    }
