"""CIDEr-D's formula, with predicted n-gram counts in place of the references."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from phrasecap_jax.decoding.ngram_index import NgramIndex
from phrasecap_jax.ngrams import ORDERS, distinct_keys
from phrasecap_jax.phrases import RARE, Ragged

SIGMA = 6.0  # of CIDEr-D's length penalty
SMOOTHING = 30.0  # about one content word's idf²; without it, a sentence's first rare word would decide all
LONGEST_SHARE = 0.9  # no sentence gets more words than this share of the training captions stay within
MOST_WORDS = 60


class ExpectedCider(NamedTuple):
    idf_squared: Float[np.ndarray, " phrases_plus_one"]  # 0 with a mark; the last place serves RARE
    reference_norms: Float[np.ndarray, " orders"]  # the mean over the training captions
    length_factors: Float[np.ndarray, " longest_plus_one"]
    mean_length: Float[np.ndarray, ""]

    @classmethod
    def learn(
        cls,
        phrase_ids: Ragged,
        lengths: Int[np.ndarray, " sentences"],
        index: NgramIndex,
        image: Int[np.ndarray, " sentences"],
    ) -> ExpectedCider:
        """An n-gram outside the phrase set counts as one of the rarest inside it."""
        phrases, orders = len(index.order), np.append(index.order * ~index.has_mark, 0)[phrase_ids.values]
        uses = (image[phrase_ids.owners] * phrases + phrase_ids.values)[phrase_ids.values != RARE]
        images_with = np.bincount(distinct_keys(uses) % phrases, minlength=phrases)
        idf_squared = np.log((image[-1] + 2) / np.maximum(images_with, 1)) ** 2  # an extra image keeps it > 0
        idf_squared = np.append(idf_squared * ~index.has_mark, rarest := idf_squared.max())

        norms = []
        for order in range(1, ORDERS + 1):
            known = orders == order
            saved = np.bincount(
                phrase_ids.owners[known], rarest - idf_squared[phrase_ids.values[known]], len(lengths)
            )
            norms.append(np.sqrt(SMOOTHING + rarest * (lengths - order + 1).clip(0) - saved).mean())

        counts = np.bincount(lengths)
        candidates = np.arange(int(np.clip(np.quantile(lengths, LONGEST_SHARE), 1, MOST_WORDS)) + 1)
        closeness = np.exp(-((candidates[:, None] - np.arange(len(counts))) ** 2) / (2 * SIGMA**2)) @ counts
        fields = idf_squared, norms, closeness / max(closeness.max(), 1e-300), min(lengths.mean(), MOST_WORDS)
        return cls(*(np.asarray(field, np.float32) for field in fields))

    def agreement(
        self, matches: Float[np.ndarray, "orders n"], squares: Float[np.ndarray, "orders n"]
    ) -> Float[np.ndarray, " n"]:
        """10 · the mean over orders of a cosine, from a sentence's Σ idf² · count and its Σ idf²."""
        cosines = matches / (np.sqrt(SMOOTHING + squares) * self.reference_norms[:, None])
        return 10 / ORDERS * cosines.sum(axis=0)
