"""A table of image features that may be far larger than memory."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float, Int

BLOCK_BYTES = 32 << 20
MOST_BLOCK_ROWS = 512  # their scores for every phrase must fit as well


def block_length(feature_size: int) -> int:
    """How many images are scored and decoded together."""
    return min(max(BLOCK_BYTES // (4 * feature_size), 1), MOST_BLOCK_ROWS)


class RowSource(Protocol):
    """An array, a memory-mapped file, or rows in the cache."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    def __getitem__(self, indices: Any, /) -> np.ndarray: ...


@dataclasses.dataclass(frozen=True)
class Features:
    source: RowSource
    rows: Int[np.ndarray, " images"]  # where each image is in the source

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def size(self) -> int:
        return self.source.shape[1]

    @property
    def dtype(self) -> np.dtype:
        """Half precision stays as it is until it is used, which halves what is moved and held."""
        return np.dtype(np.float16 if self.source.dtype == np.float16 else np.float32)

    @property
    def row_bytes(self) -> int:
        return self.size * self.dtype.itemsize

    def select(self, images: Any) -> Features:
        return Features(self.source, self.rows[images])

    def read(self, images: Any) -> Float[np.ndarray, "picked size"]:
        return np.asarray(self.source[self.rows[images]], self.dtype)

    def blocks(self) -> Iterator[tuple[slice, Float[np.ndarray, "block size"]]]:
        """All images in order, a few at a time, in single precision."""
        length = block_length(self.size)
        for start in range(0, len(self), length):
            images = slice(start, min(start + length, len(self)))
            yield images, self.read(images).astype(np.float32, copy=False)
