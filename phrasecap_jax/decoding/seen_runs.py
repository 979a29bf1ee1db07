"""The runs of four and five words in the training captions, and how surprising any other run is."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasecap_jax.decoding.key_index import KeyIndex
from phrasecap_jax.decoding.ngram_index import NgramIndex
from phrasecap_jax.ngrams import key_of
from phrasecap_jax.phrases import RARE, Ragged

RUNS = (4, 5)
LEAST_NEW_SHARE = 0.2  # so that even where captions repeat one another, something new can be said
PLENTY = 30_000  # captions
HASH_BASE = 1_000_003  # above any vocabulary, and odd, so that no word's bits are shifted out


def run_keys(runs: Int[np.ndarray, "size n"]) -> Int[np.ndarray, " n"]:
    """Words count from 1, so that runs of different lengths differ."""
    return key_of(runs + 1, HASH_BASE)


class SeenRuns:
    """Sentences begin with their start mark."""

    @classmethod
    def learn(cls, sentences: Ragged, index: NgramIndex) -> dict[str, np.ndarray]:
        windows, seen, new_shares = index.windows(sentences, max(RUNS)), [], []
        for runs in (windows[-size:] for size in RUNS):
            keys, uses = np.unique(run_keys(runs)[(runs != RARE).all(axis=0)], return_counts=True)
            seen.append(keys)
            new_shares.append(1 - uses[uses > 1].sum() / windows.shape[1])  # Good and Turing's estimate
        return cls.arrays(seen, new_shares, len(sentences))

    @staticmethod
    def arrays(
        seen: Sequence[Int[np.ndarray, " _"]], new_shares: Sequence[float], sentences: int
    ) -> dict[str, np.ndarray]:
        """From each length's keys, and the chance that a person's next run is not among them.

        The surprise is raised where captions are few, since the tables of word pairs then catch little.
        """
        scarcity = max(PLENTY / sentences, 1) ** 0.25
        surprise = -scarcity * np.log(np.maximum(new_shares, LEAST_NEW_SHARE), dtype=np.float32)
        return {"seen": np.sort(np.concatenate(seen)), "surprise": surprise}

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._seen, self._surprise = KeyIndex(arrays["seen"]), arrays["surprise"]

    def is_unseen(self, words: Int[np.ndarray, "length n"], size: int) -> Bool[np.ndarray, " n"]:
        """Whether no caption has the last so many words."""
        return self._seen.find(run_keys(words[np.arange(len(words) - size, len(words)).clip(0)])) < 0

    def surprise(self, words: Int[np.ndarray, "length n"]) -> Float[np.ndarray, " n"]:
        """Summed over the unseen runs that end at the last word."""
        is_unseen = self.is_unseen(words, RUNS[0])
        surprise, seen = self._surprise[0] * is_unseen, np.flatnonzero(~is_unseen)
        # Only a run that ends in a seen one can be seen.
        is_unseen[seen] = self.is_unseen(words[-RUNS[1] :].take(seen, axis=1), RUNS[1])
        return surprise + self._surprise[1] * is_unseen
