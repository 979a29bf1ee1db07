"""Where dense descriptors are taken, and which cells of a spatial pyramid they fall in."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Int

# In pixels, a third of an octave apart. A descriptor is four bins wide: 19 to 48 pixels.
BIN_WIDTHS = tuple(4.8 * 2 ** (scale / 3) for scale in range(5))
MARGIN = 10  # the smallest descriptors lie wholly inside the photo


@dataclasses.dataclass(frozen=True)
class Grid:
    image_size: int
    stride: int

    @property
    def centres(self) -> Int[np.ndarray, " side"]:
        """The rows, and columns, of the descriptors' centres: the same at every scale."""
        slack = (self.image_size - 1 - 2 * MARGIN) % self.stride
        return np.arange(MARGIN + slack // 2, self.image_size - MARGIN, self.stride)

    @property
    def descriptors(self) -> int:
        return len(BIN_WIDTHS) * len(self.centres) ** 2

    def cells(self, pyramid: Sequence[tuple[int, int]]) -> Bool[np.ndarray, "cells descriptors"]:
        """Which descriptors each cell holds, for levels of (rows, columns). Cells are in reading order."""
        _, y, x = np.meshgrid(BIN_WIDTHS, self.centres, self.centres, indexing="ij")
        return np.concatenate(
            [
                np.arange(rows * columns)[:, None]
                == (y * rows // self.image_size * columns + x * columns // self.image_size).ravel()
                for rows, columns in pyramid
            ]
        )
