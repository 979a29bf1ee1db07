"""Array operations for searching many images' sentences at once.

Hypotheses of all images share flat arrays, sorted by image. Ties always go to the earlier entry,
so an image's result never depends on its neighbours.
"""

from __future__ import annotations

import concurrent.futures
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasecap_jax.phrases import Caption, owners, ranges

HYPOTHESES_AT_ONCE = 20_000
THREADS = 2  # NumPy lets go of the interpreter inside its loops, but the steps between them take turns
NOTHING = -1  # fills a path after its end


class Sentences(NamedTuple):
    image: Int[np.ndarray, " sentences"]
    path: Int[np.ndarray, "sentences longest"]  # words, word pairs or chunks
    value: Float[np.ndarray, " sentences"]  # the higher, the better

    @classmethod
    def joined(cls, *parts: Sentences) -> Sentences:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, places: Int[np.ndarray, " kept"]) -> Sentences:
        return Sentences(*(field.take(places, axis=0) for field in self))

    def best(self, count: int, merit: Float[np.ndarray, " sentences"] | None = None) -> Sentences:
        """Each image's best few in order: by their merit, if they have one, and then by their value."""
        order = np.lexsort((-self.value, *([] if merit is None else [-merit]), self.image))
        sizes = np.bincount(self.image)
        return self.take(order[ranges(sizes.cumsum() - sizes, np.minimum(sizes, count))])

    def by_image(self, images: int) -> list[list[tuple[list[int], float]]]:
        """Each image's paths and their values."""
        lists: list[list[tuple[list[int], float]]] = [[] for _ in range(images)]
        for image, path, value in zip(*(field.tolist() for field in self), strict=True):
            lists[image].append(([step for step in path if step != NOTHING], value))
        return lists


class Finished:
    """Each image's best few sentences so far, in order."""

    def __init__(self, images: int, count: int, longest: int) -> None:
        self._count = count
        self.sentences = Sentences(np.zeros(0, int), np.zeros((0, longest), np.int32), np.zeros(0))
        self.bar = np.full(images, -np.inf)  # what a sentence must beat to be kept

    def add(self, found: Sentences) -> None:
        found = found.take(np.flatnonzero(found.value > self.bar[found.image]))
        path = np.full((len(found.path), self.sentences.path.shape[1]), NOTHING, np.int32)
        path[:, : found.path.shape[1]] = found.path
        self.sentences = kept = Sentences.joined(self.sentences, found._replace(path=path)).best(self._count)
        sizes = np.bincount(kept.image)
        full = np.flatnonzero(sizes == self._count)
        self.bar[full] = kept.value[sizes.cumsum()[full] - 1]


def in_blocks(search: Callable[[slice], list[list[Caption]]], images: int, width: int) -> list[list[Caption]]:
    """Fewer images at a time for a wider beam, which bounds memory and keeps the arrays in cache."""
    blocks = math.ceil(images * max(width, 20) / HYPOTHESES_AT_ONCE)
    if min(blocks, images) < 2:
        return search(slice(None)) if images else []
    blocks = math.ceil(blocks / THREADS) * THREADS  # an equal share for each
    cuts = np.linspace(0, images, min(blocks, images) + 1, dtype=int).tolist()
    with concurrent.futures.ThreadPoolExecutor(THREADS) as pool:
        return list(itertools.chain.from_iterable(pool.map(search, map(slice, cuts, cuts[1:]))))


def top_mask(scores: Float[np.ndarray, "rows columns"], count: int) -> Bool[np.ndarray, "rows columns"]:
    """Marks each row's `count` highest scores, but never -inf or NaN."""
    possible = scores > -np.inf
    if count == 0 or count >= scores.shape[1]:
        return possible & (count > 0)
    lowest = -np.partition(-scores, count - 1, axis=1)[:, count - 1, None]  # NaN sorts last
    top = possible & ~(scores < lowest)
    crowded = np.flatnonzero(np.count_nonzero(top, axis=1) > count)
    tied = scores[crowded] == lowest[crowded]
    room = count - np.count_nonzero(scores[crowded] > lowest[crowded], axis=1, keepdims=True)
    top[crowded] &= ~tied | (tied.cumsum(axis=1, dtype=np.int32) <= room)
    return top


def best_per_image(
    image: Int[np.ndarray, " entries"], values: Float[np.ndarray, " entries"], count: int
) -> Int[np.ndarray, " kept"]:
    """The places, in order, of each image's `count` highest values. `image` must be sorted."""
    sizes = np.bincount(image)
    if sizes.max(initial=0) <= count:
        return np.arange(len(image))
    filled = np.arange(sizes.max()) < sizes[:, None]
    table = np.full(filled.shape, -np.inf, np.result_type(values, np.float32))
    table[filled] = values
    return np.flatnonzero(top_mask(table, count)[filled])


def spread(
    starts: Int[np.ndarray, " ranges"], stops: Int[np.ndarray, " ranges"]
) -> tuple[Int[np.ndarray, " total"], Int[np.ndarray, " total"]]:
    """Every integer in every range, as (which range, the integer)."""
    sizes = stops - starts
    return owners(sizes), ranges(starts, sizes)
