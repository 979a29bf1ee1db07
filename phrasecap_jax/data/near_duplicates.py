"""Groups of photos that are nearly one: copies, re-saved, cropped or brightened ones, and bursts.

Features find bursts, but an encoder such as SigLIP can see as much change in a re-saved or cropped copy as in
another photo of the same subject. So each photo's nearest few are also compared by their pixels.
"""

import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from phrasecap_jax.features import Features
from phrasecap_jax.scoring import unit_length

WIDTH = 1024  # longer features are folded to this, which moves a cosine of 0.9 by about 0.006
ALL_PAIRS = 12_000  # up to this many photos, each is compared with each
CELL = 500  # beyond that, photos for each pivot
PROBES = 3  # and the nearest pivots under which a photo is listed
BLOCK = 512
SUSPECTS = 3  # for each photo, the nearest whose pixels are compared with its own
LEAST_SUSPECT = 0.55  # as a cosine of features
THUMBNAIL = 48  # pixels a side
SIDE = 16  # what a thumbnail or a crop of it is averaged down to
MARGINS = (0, 0.05, 0.1, 0.15, 0.2, 0.25)  # what a crop may take off each side
SAME_PIXELS = 0.7  # as a correlation of gradients

Thumbnail = UInt8[np.ndarray, "thumbnail thumbnail"]


def directions(features: Features, centre: Bool[np.ndarray, " photos"]) -> Float[np.ndarray, "photos width"]:
    """Unit vectors from the mean of the `centre` photos.

    What all photos share, such as a catalogue's white background, then makes no two of them alike.
    """
    width = min(features.size, WIDTH)
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), features.size)
    x = np.empty((len(features), width), np.float32)
    for photos, block in features.blocks():
        padded = np.pad(unit_length(block) * signs, [(0, 0), (0, -features.size % width)])
        x[photos] = padded.reshape(len(block), -1, width).sum(axis=1)
    x -= x.mean(axis=0, where=centre[:, None], dtype=np.float64)
    for start in range(0, len(x), BLOCK):
        x[start : start + BLOCK] = unit_length(x[start : start + BLOCK])
    return x


def groups(
    x: Float[np.ndarray, "photos width"],
    similarity: float,
    thumbnails: Callable[[list[int]], dict[int, Thumbnail]],
) -> Int[np.ndarray, " photos"]:
    """A label for each photo, shared along any chain of cosines of `similarity` or more, or of like pixels.

    `thumbnails` gives those that it can, of the photos that are asked for.
    """
    label, suspects = np.arange(len(x)), set[tuple[int, int]]()
    for cell in _cells(x):
        members, most = x[cell], min(SUSPECTS, len(cell))
        for start in range(0, len(cell), BLOCK):
            cosines = members[start : start + BLOCK] @ members.T
            np.fill_diagonal(cosines[:, start:], -1)
            one, other = np.nonzero(cosines >= similarity)
            label = _joined(label, cell[start + one], cell[other])
            cosines[one, other] = -1
            nearest = np.argpartition(cosines, -most)[:, -most:]
            one, rank = np.nonzero(np.take_along_axis(cosines, nearest, 1) >= LEAST_SUSPECT)
            suspects.update(zip(cell[start + one].tolist(), cell[nearest[one, rank]].tolist(), strict=True))

    pairs = sorted({(a, b) for pair in suspects for a, b in (pair, pair[::-1]) if label[a] != label[b]})
    pixels = thumbnails(sorted({one for one, _ in pairs}))
    crops = functools.lru_cache(1)(lambda photo: gradients(pixels[photo], MARGINS))  # the pairs are sorted
    whole = functools.lru_cache(4096)(lambda photo: gradients(pixels[photo], (0,))[0])
    same = [
        (a, b) for a, b in pairs if a in pixels and b in pixels and (crops(a) @ whole(b)).max() >= SAME_PIXELS
    ]
    return _joined(label, *np.array(same, int).reshape(-1, 2).T)


def gradients(grey: Thumbnail, margins: tuple[float, ...]) -> Float[np.ndarray, "crops values"]:
    """The unit vector of each crop's changes in brightness, across and down. Exposure hardly moves it."""
    mean, change = _samplers(margins)
    across, down = mean @ np.float32(grey) @ change.T, change @ np.float32(grey) @ mean.T
    spans = len(mean) // SIDE
    by_crop = (part.reshape(spans, len(part) // spans, spans, -1).swapaxes(1, 2) for part in (across, down))
    return unit_length(np.hstack([part.reshape(spans**2, -1) for part in by_crop]))


@functools.cache
def _samplers(margins: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """For each way to crop an axis, rows that average it into SIDE cells, and rows that subtract neighbours."""
    spans = [(first, 1 - last) for first, last in itertools.product(margins, margins) if first + last < 0.31]
    edges = np.array([np.linspace(*span, SIDE + 1) for span in spans]) * THUMBNAIL
    mean = np.diff((edges[..., None] - np.arange(THUMBNAIL)).clip(0, 1), axis=1).astype(np.float32)
    mean /= mean.sum(axis=-1, keepdims=True)
    return mean.reshape(-1, THUMBNAIL), np.diff(mean, axis=1).reshape(-1, THUMBNAIL)


def _joined(
    label: Int[np.ndarray, " photos"], one: Int[np.ndarray, " links"], other: Int[np.ndarray, " links"]
) -> Int[np.ndarray, " photos"]:
    from scipy.sparse import coo_array, csgraph

    if not (new := label[one] != label[other]).any():
        return label
    links = coo_array((np.ones(new.sum()), (label[one[new]], label[other[new]])), (len(label), len(label)))
    return csgraph.connected_components(links, directed=False)[1][label]


def _cells(x: Float[np.ndarray, "photos width"]) -> Iterator[Int[np.ndarray, " members"]]:
    """Sets of photos to compare. Two that are nearly one have nearly the same nearest pivots."""
    if len(x) <= ALL_PAIRS:
        yield np.arange(len(x))
        return
    pivots = x[np.random.default_rng(0).choice(len(x), len(x) // CELL, replace=False)]
    blocks = (x[start : start + BLOCK] @ pivots.T for start in range(0, len(x), BLOCK))
    nearest = np.concatenate([np.argpartition(-block, PROBES)[:, :PROBES].ravel() for block in blocks])
    yield from np.split(np.argsort(nearest, kind="stable") // PROBES, np.bincount(nearest).cumsum()[:-1])
