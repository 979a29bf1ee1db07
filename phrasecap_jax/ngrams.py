"""N-gram counts over sentences of integers, kept as sorted arrays."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

import numpy as np
from jaxtyping import Int

from phrasecap_jax.errors import UserError
from phrasecap_jax.phrases import RARE, Ragged

END_WORD = "EOS"  # the end of a sentence inside a phrase; real tokens are lower case
START_WORD = "BOS"
ORDERS = 4  # the longest n-gram phrase, and the longest n-gram that CIDEr and BLEU count
MAX_SYMBOLS = 2**21 - 2  # three symbols share one 64-bit key


@dataclasses.dataclass(frozen=True)
class Ngrams:
    """The n-grams of one order. A key is an n-gram read as a number whose digits are its symbols.

    The symbols are 0 to `symbols` - 1, then `end` and `start`, which pad each sentence.
    Sorting the keys therefore puts the n-grams of one context side by side.
    """

    order: int
    symbols: int
    keys: Int[np.ndarray, " ngrams"]
    counts: Int[np.ndarray, " ngrams"]

    @classmethod
    def count(cls, sentences: Ragged, symbols: int, order: int) -> Ngrams:
        """Counts bigrams or trigrams. Those that touch RARE are dropped; the rest of the sentence stays."""
        if symbols > MAX_SYMBOLS:
            raise UserError(f"The captions hold {symbols:,} distinct words or phrases; {MAX_SYMBOLS:,} fit.")
        end, start, base = symbols, symbols + 1, symbols + 2
        padding = np.tile([start] * (order - 1) + [end], len(sentences))
        places = np.column_stack([sentences.offsets[:-1]] * (order - 1) + [sentences.offsets[1:]])
        stream = np.insert(sentences.values.astype(np.int32), places.ravel().astype(np.intp), padding)

        windows = max(len(stream) - order + 1, 0)
        keys = np.zeros(windows, np.int64)
        wanted = stream[order - 1 :] != start  # otherwise the window spans two sentences
        for place in range(order):
            digits = stream[place : place + windows]
            keys *= base
            keys += digits
            wanted &= digits != RARE
        return cls(order, symbols, *np.unique(keys[wanted], return_counts=True))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"keys{self.order}": self.keys, f"counts{self.order}": self.counts.astype(np.int32)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], symbols: int, order: int) -> Ngrams:
        return cls(order, symbols, arrays[f"keys{order}"], arrays[f"counts{order}"])

    @property
    def end(self) -> int:
        return self.symbols

    @property
    def start(self) -> int:
        return self.symbols + 1

    @property
    def base(self) -> int:
        return self.symbols + 2

    @property
    def last(self) -> Int[np.ndarray, " ngrams"]:
        """Each n-gram's last symbol."""
        return self.keys % self.base

    @property
    def contexts(self) -> Int[np.ndarray, " ngrams"]:
        """Each n-gram's key without its last symbol."""
        return self.keys // self.base

    @property
    def tails(self) -> Int[np.ndarray, " ngrams"]:
        """Each n-gram's key without its first symbol: the context of whatever comes next."""
        return self.keys % self.base ** (self.order - 1)

    def totals(self, groups: Int[np.ndarray, " ngrams"]) -> Int[np.ndarray, " ngrams"]:
        """For each n-gram, the summed count of those in its group."""
        _, group = np.unique(groups, return_inverse=True)
        return np.bincount(group, self.counts).astype(np.int64)[group]


def find(keys: Int[np.ndarray, " keys"], queries: Int[np.ndarray, " queries"]) -> Int[np.ndarray, " queries"]:
    """Where each query is among the sorted keys, or -1."""
    if not len(keys):
        return np.full(len(queries), -1)
    places = np.searchsorted(keys, queries)
    return np.where(keys.take(places, mode="clip") == queries, places, -1)
