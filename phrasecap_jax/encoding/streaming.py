"""From any number of photos to their features, a small block at a time, through the cache."""

from __future__ import annotations

import concurrent.futures
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8

from phrasecap_jax import cache
from phrasecap_jax.data.dataset import Photo
from phrasecap_jax.encoding.digests import digest_row, digest_store, remembered_digests
from phrasecap_jax.encoding.photos import PhotoEncoder
from phrasecap_jax.encoding.reading import Problems, drawn_ahead, opened, reading_threads, reason
from phrasecap_jax.features import block_length
from phrasecap_jax.row_store import RowIndex, RowWriter

LOOK_AHEAD = 32  # photos that are looked up together, and read before their turn


class Block(NamedTuple):
    names: Sequence[str]
    x: Float[np.ndarray, "usable size"]  # a row for each name that has no problem
    problems: Problems

    @property
    def usable(self) -> list[str]:
        return [name for place, name in enumerate(self.names) if place not in self.problems]


def encoded_blocks(encoder: PhotoEncoder, photos: Iterable[Photo]) -> Iterator[Block]:
    """Every photo, in order. A known file is not read, and the network loads only if one is new."""
    cached = encoder.store.index()
    with (
        reading_threads() as pool,
        RowWriter(digest_store()) as new_digests,
        RowWriter(encoder.store) as new_features,
    ):
        entries = drawn_ahead(_started(photos, encoder, cached, pool), LOOK_AHEAD)
        for group in _groups(entries, encoder):
            read = [entry for entry in group if entry.is_new and entry.digest]
            new_digests.add([entry.stamp for entry in read], [digest_row(entry.digest) for entry in read])
            yield _encoded(group, encoder, cached, new_features)


@dataclasses.dataclass(slots=True)
class _Entry:
    """A photo on its way to a block."""

    photo: Photo
    stamp: str
    digest: str
    problem: str
    is_new: bool  # its digest was not known
    pixels: UInt8[np.ndarray, "size size 3"] | None = None  # only if its features are not cached
    reading: concurrent.futures.Future[None] | None = None

    def read(self, encoder: PhotoEncoder, cached: RowIndex) -> None:
        try:
            with opened(self.photo) as file:
                self.digest = cache.content_digest(file)
                if not cached.find([self.digest]).found[0]:  # a copied or moved photo is found only now
                    self.pixels = encoder.pixels(file)
        except OSError as error:
            self.digest, self.problem = "", reason(error)


def _started(
    photos: Iterable[Photo], encoder: PhotoEncoder, cached: RowIndex, pool: concurrent.futures.Executor
) -> Iterator[_Entry]:
    known, photos = digest_store().index(), iter(photos)
    while some := list(itertools.islice(photos, LOOK_AHEAD)):
        problems = Problems()
        stamps, digests = remembered_digests(some, known, problems)
        for place, is_cached in enumerate(cached.find(digests).found.tolist()):
            problem = problems.get(place, "")
            entry = _Entry(some[place], stamps[place], digests[place], problem, is_new=not digests[place])
            if not is_cached and not problem:
                entry.reading = pool.submit(entry.read, encoder, cached)
            yield entry


def _groups(entries: Iterable[_Entry], encoder: PhotoEncoder) -> Iterator[list[_Entry]]:
    group: list[_Entry] = []
    decoded, most_cached = 0, block_length(encoder.spec.feature_size)
    for entry in entries:
        if entry.reading:
            entry.reading.result()
        group.append(entry)
        decoded += entry.pixels is not None
        if len(group) - decoded == most_cached or (decoded and decoded == encoder.network.batch_size):
            yield group
            group, decoded = [], 0
    if group:
        yield group


def _encoded(group: list[_Entry], encoder: PhotoEncoder, cached: RowIndex, writer: RowWriter) -> Block:
    digests = [entry.digest for entry in group]
    stored, features = cached.find(digests), np.zeros((len(group), encoder.spec.feature_size), np.float32)
    features[stored.found] = stored[np.flatnonzero(stored.found)]
    if decoded := {place: entry.pixels for place, entry in enumerate(group) if entry.pixels is not None}:
        # Rounded as the cache rounds them, so that a second run gives the same captions.
        fresh = encoder.features(np.stack(list(decoded.values()))).astype(stored.dtype)
        writer.add([digests[place] for place in decoded], fresh)
        features[list(decoded)] = fresh
    problems = {place: entry.problem for place, entry in enumerate(group) if entry.problem}
    return Block([entry.photo.name for entry in group], np.delete(features, list(problems), axis=0), problems)
