"""N-gram counts over sentences of integers, kept as sorted arrays."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Int

from phrasecap_jax.errors import UserError
from phrasecap_jax.phrases import RARE, Ragged
from phrasecap_jax.tokens import is_punctuation

END_WORD = "EOS"  # the end of a sentence inside a phrase; real tokens are lower case
START_WORD = "BOS"
ORDERS = 4  # the longest n-gram phrase, as in CIDEr
MAX_SYMBOLS = 2**21 - 2  # three symbols share one 64-bit key
_PUNCTUATION = RARE - 1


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
        grams = windows(sentences, order, start=symbols + 1, end=symbols)
        keys = key_of(grams, symbols + 2)[(grams != RARE).all(axis=0)]
        return cls(order, symbols, *np.unique(keys, return_counts=True))

    @classmethod
    def bigrams_and_trigrams(cls, sentences: Ragged, symbols: int) -> dict[str, np.ndarray]:
        return cls.count(sentences, symbols, 2).to_arrays() | cls.count(sentences, symbols, 3).to_arrays()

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


def coded(sentences: Sequence[Sequence[str]], words: Sequence[str]) -> Ragged:
    """The sentences as places in `words`, with RARE for any other word, and without punctuation."""
    ids = {word: id_ for id_, word in enumerate(words)}
    others = set(itertools.chain.from_iterable(sentences)) - ids.keys()
    ids |= {token: _PUNCTUATION if is_punctuation(token) else RARE for token in others}
    offsets = np.cumsum([0, *map(len, sentences)])
    values = np.fromiter(
        map(ids.__getitem__, itertools.chain.from_iterable(sentences)), np.int32, offsets[-1]
    )
    return Ragged(values, offsets).keeping(values != _PUNCTUATION)


def windows(sentences: Ragged, size: int, start: int, end: int) -> Int[np.ndarray, "size places"]:
    """Each symbol and sentence end, with the symbols before it. Before the sentence stand start marks."""
    table = np.empty((size, len(sentences.values) + len(sentences)), np.int32)
    table[-1] = np.insert(sentences.values.astype(np.int32, copy=False), sentences.offsets[1:], end)
    firsts = sentences.offsets[:-1] + np.arange(len(sentences))
    for row in reversed(range(size - 1)):
        table[row, 1:] = table[row + 1, :-1]
        table[row, firsts] = start
    return table


def key_of(digits: Int[np.ndarray, "size n"], base: int) -> Int[np.ndarray, " n"]:
    """Each column read as a number. Past 64 bits it wraps around, and serves as a hash."""
    keys = digits[0].astype(np.int64)
    for digit in digits[1:]:
        keys *= base
        keys += digit
    return keys


def distinct_keys(keys: Int[np.ndarray, " keys"]) -> Int[np.ndarray, " distinct"]:
    """`np.unique` of keys from 0 up. That hashes them, which is many times slower where most differ."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


def find(keys: Int[np.ndarray, " keys"], queries: Int[np.ndarray, " queries"]) -> Int[np.ndarray, " queries"]:
    """Where each query is among the sorted keys, or -1."""
    if not len(keys):
        return np.full(len(queries), -1)
    places = np.searchsorted(keys, queries)
    return np.where(keys.take(places, mode="clip") == queries, places, -1)
