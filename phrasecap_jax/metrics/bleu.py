"""Corpus BLEU (Papineni et al. 2002), with pycocoevalcap's reference length and constants."""

import numpy as np
from jaxtyping import Float

from phrasecap_jax.metrics.ngram_table import Overlap

ORDERS = 4
_TINY, _SMALL = 1e-15, 1e-9


def statistics(overlap: Overlap) -> Float[np.ndarray, "images 9"]:
    """Matched 1- to 4-grams, all 1- to 4-grams, and the closest reference length (the shorter on a tie)."""
    captions, references = overlap.captions, overlap.references
    distance = np.abs(references.lengths - captions.lengths[references.images])
    radix = references.lengths.max() + 1
    closest = overlap.per_image(np.minimum, distance * radix + references.lengths) % radix
    return np.column_stack([*overlap.counts(), closest]).astype(float)


def scores(totals: Float[np.ndarray, "9 *samples"]) -> dict[str, Float[np.ndarray, "*samples"]]:
    """BLEU-n = min(1, exp(1 - r / c)) · (p₁ ⋯ pₙ)^(1/n), and the same without the first factor."""
    matched, proposed, reference_length = totals[:ORDERS], totals[ORDERS:-1], totals[-1]
    products = np.cumprod((matched + _TINY) / (proposed + _SMALL), axis=0)
    means = {n: products[n - 1] ** (1 / n) for n in range(1, ORDERS + 1)}
    penalty = np.exp(np.minimum(0, 1 - (reference_length + _SMALL) / (proposed[0] + _TINY)))
    penalised = {f"bleu{n}": penalty * mean for n, mean in means.items()}
    return penalised | {f"bleu{n}_no_penalty": mean for n, mean in means.items()}
