"""The types that pass between stages."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

RARE = -1  # stands in a sentence for a phrase outside the phrase set


class Phrase(NamedTuple):
    words: tuple[str, ...]
    kind: str  # "NP", "VP" or "PP" for chunks, "pair" for word pairs, "1-gram" to "4-gram"

    @property
    def text(self) -> str:
        return " ".join(self.words)


class Caption(NamedTuple):
    words: tuple[str, ...]
    phrases: tuple[int, ...]  # the scored phrases that it uses, in order
    relaxation: str = ""  # the last constraint that had to go before a sentence survived
    value: float = 0.0  # in units of CIDEr, from a decoder that gives values

    @property
    def text(self) -> str:
        return " ".join(self.words)


@dataclasses.dataclass(frozen=True)
class Wishes:
    """What a user asks of the captions. Words are tokens, in lower case."""

    count: int = 1  # the most captions to give for an image
    banned: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    length: int = 0  # in words; 0 leaves it to the decoder


@dataclasses.dataclass(frozen=True)
class Ragged:
    """Lists of integers of unequal length: list i is `values[offsets[i] : offsets[i + 1]]`."""

    values: Int[np.ndarray, " total"]
    offsets: Int[np.ndarray, " lists_plus_one"]

    @classmethod
    def from_lists(cls, lists: Sequence[Sequence[int]]) -> Ragged:
        offsets = np.cumsum([0, *map(len, lists)])
        return cls(np.fromiter(itertools.chain.from_iterable(lists), np.int32, offsets[-1]), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Int[np.ndarray, " length"]:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def without_empty_lists(self) -> Ragged:
        return Ragged(self.values, np.unique(self.offsets))

    def section(self, lists: slice) -> Ragged:
        offsets = self.offsets[lists.start : lists.stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def keeping(self, is_kept: Bool[np.ndarray, " total"]) -> Ragged:
        return Ragged(self.values[is_kept], np.append(0, is_kept.cumsum())[self.offsets])

    def take(self, lists: Int[np.ndarray, " picked"]) -> Ragged:
        lengths = self.lengths[lists]
        return Ragged(self.values[ranges(self.offsets[lists], lengths)], np.append(0, lengths.cumsum()))

    def distinct(self) -> tuple[Ragged, Int[np.ndarray, " distinct"]]:
        """Each list's different values in order, RARE aside, and how often each is there."""
        known, bound = self.values != RARE, int(self.values.max(initial=0)) + 1
        pairs, counts = np.unique(self.owners[known] * bound + self.values[known], return_counts=True)
        offsets = np.searchsorted(pairs, np.arange(len(self) + 1) * bound)
        return Ragged((pairs % bound).astype(np.int32), offsets), counts

    @functools.cached_property
    def lengths(self) -> Int[np.ndarray, " lists"]:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Int[np.ndarray, " total"]:
        """The list that each value belongs to."""
        return owners(self.lengths)


def owners(lengths: Int[np.ndarray, " lists"] | Sequence[int]) -> Int[np.ndarray, " total"]:
    """For lists of these lengths, joined, the list that each place belongs to."""
    return np.repeat(np.arange(len(lengths)), lengths)


def ranges(
    starts: Int[np.ndarray, " lists"], lengths: Int[np.ndarray, " lists"]
) -> Int[np.ndarray, " total"]:
    """`range(start, start + length)` for each pair, joined."""
    shifts = np.repeat(starts + lengths - lengths.cumsum(), lengths)
    return shifts + np.arange(len(shifts))
