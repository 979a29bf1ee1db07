"""Evidence from the training captions that words do not belong together, however well each fits the image."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasecap_jax.decoding.ngram_index import NgramIndex
from phrasecap_jax.ngrams import key_of
from phrasecap_jax.phrases import RARE, Ragged

DISTANCES = (2, 3, 4)
COMMON_WORDS = 1023  # rarer ones are seldom expected together, so their absence says little


def shortfall(
    observed: Float[np.ndarray, "..."], expected: Float[np.ndarray, "..."]
) -> Float[np.ndarray, "..."]:
    """How far a count is below half of what was expected, in nats. The last row and column are rare words'."""
    table = np.log((expected / 2 + 1) / (observed + 1)).clip(min=0).astype(np.float32, order="C")
    table[-1] = table[:, -1] = 0
    return table


class Clashes(NamedTuple):
    skips: Float[np.ndarray, "distances common common"]
    rivals: Float[np.ndarray, "common common"]

    @classmethod
    def learn(cls, sentences: Ragged, index: NgramIndex, image: Int[np.ndarray, " sentences"]) -> Clashes:
        """The words must be numbered from the commonest, and the sentences' images sorted."""
        windows = index.windows(sentences, 1 + max(DISTANCES))
        lumped = _lumped(index)
        skips = _skips(lumped[windows], windows != index.start, lumped[RARE] + 1)
        return cls(skips, rivals_within(sentences, index, image))

    def of(
        self, words: Int[np.ndarray, "length n"]
    ) -> tuple[Float[np.ndarray, " n"], Float[np.ndarray, " n"]]:
        """The last word's summed skip and rival shortfalls with the words before it, from the start mark."""
        size, (skips, rivals) = len(self.rivals), np.zeros((2, words.shape[1]), np.float32)
        common = words.clip(0, size - 1)
        last = common[-1].astype(int)
        for place, earlier in enumerate(common[:-1]):  # row by row, which stays in cache
            pair, distance = np.multiply(earlier, size, dtype=int), len(words) - 1 - place
            pair += last
            rivals += self.rivals.take(pair)
            if distance in DISTANCES:
                skips += self.skips[DISTANCES.index(distance)].take(pair)
        return skips, rivals


def _lumped(index: NgramIndex) -> Int[np.ndarray, " words_plus_one"]:
    """Each word's row in the tables. All but the commonest share the last."""
    return np.minimum(np.arange(len(index.words) + 1, dtype=np.int32), COMMON_WORDS)


def _skips(
    windows: Int[np.ndarray, "size places"], is_word: Bool[np.ndarray, "size places"], size: int
) -> Float[np.ndarray, "distances size size"]:
    """Words a few places apart, against a bigram chain, which like a phrase decoder forgets what it said.

    The chain goes from "sitting" through "on the" to "camera"; people do not.
    """

    def observed(distance: int) -> Float[np.ndarray, "size size"]:
        pairs = key_of(windows[[-1 - distance, -1]], size)[is_word[-distance]]
        return np.bincount(pairs, minlength=size * size).reshape(size, size).astype(np.float32)

    expected, tables = observed(1), []
    step = expected / np.maximum(expected.sum(axis=1, keepdims=True), 1)
    for distance in DISTANCES:
        expected = expected @ step
        tables.append(shortfall(observed(distance), expected))
    return np.stack(tables)


def rivals_within(
    sentences: Ragged, index: NgramIndex, image: Int[np.ndarray, " sentences"]
) -> Float[np.ndarray, "size size"]:
    """Two words in one caption, against the same two in different captions of one image.

    People call one thing a "bike" or a "bicycle", but not both. An image with one caption tells nothing.
    """
    import scipy.sparse

    lumped = _lumped(index)
    sentences, size = Ragged(lumped[sentences.values], sentences.offsets), lumped[RARE] + 1
    others = np.bincount(image)[image] - 1
    share = np.where(others > 0, 1 / np.maximum(others, 1), 0)[sentences.owners]

    def pairs(group: Int[np.ndarray, " words"], weight: Float[np.ndarray, " words"]) -> np.ndarray:
        uses = scipy.sparse.csr_array((np.sqrt(weight), (group, sentences.values)), (len(sentences), size))
        return (uses.T @ uses).toarray()

    counted = (share > 0).astype(float)
    within = pairs(sentences.owners, counted) - np.diag(np.bincount(sentences.values, counted, size))
    across = pairs(image[sentences.owners], share) - pairs(sentences.owners, share)
    return shortfall(within, across)
