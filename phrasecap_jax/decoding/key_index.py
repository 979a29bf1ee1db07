"""A hash table for arrays of keys. Bisection alone would take a fifth of a beam search's time."""

import functools

import numpy as np
from jaxtyping import Int

from phrasecap_jax.ngrams import find

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / φ, whose multiples have well-mixed high bits
_SHARED = -2  # in a slot that several keys fall into; only their queries are bisected
_FEW = 2000  # queries are bisected too, so that captioning one photo builds no table


class KeyIndex:
    def __init__(self, sorted_keys: Int[np.ndarray, " keys"]) -> None:
        self._keys = sorted_keys
        self._bits = max(len(sorted_keys).bit_length() + 2, 18)

    def find(self, queries: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        """Where each query is among the keys, or -1."""
        if len(queries) < _FEW or not len(self._keys):
            return find(self._keys, queries)
        places = self._table.take(self._slots(queries)).astype(np.intp)
        shared = np.flatnonzero(places == _SHARED)
        places[shared] = np.searchsorted(self._keys, queries[shared])
        return (places + 1) * (self._keys.take(places, mode="clip") == queries) - 1

    @functools.cached_property
    def _table(self) -> Int[np.ndarray, " slots"]:
        table, slots = np.zeros(1 << self._bits, np.int32), self._slots(self._keys)
        table[slots] = places = np.arange(len(slots), dtype=np.int32)
        table[slots[table[slots] != places]] = _SHARED
        return table

    def _slots(self, keys: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        return (keys.astype(np.int64, copy=False).view(np.uint64) * _GOLDEN >> 64 - self._bits).view(np.int64)
