"""Dense, upright SIFT descriptors (Lowe 2004) at five scales.

A descriptor's bins weigh gradients by a Gaussian window times a bilinear tent. Both factor into a row weight
and a column weight, so every bin of every descriptor comes from two matrix products, with no approximation.
"""

import jax
import jax.numpy as jnp
import numpy as np
import scipy.ndimage
from jaxtyping import Array, Float, UInt8

from phrasecap_jax.vision.grid import BIN_WIDTHS, Grid

BINS, ORIENTATIONS = 4, 8
SIZE = BINS * BINS * ORIENTATIONS
BIN_WIDTHS_PER_BLUR = 6
CAMERA_BLUR = 0.5  # what a photo is taken to have already
CLIP = 0.2
FLAT = 0.01  # grey levels a pixel; weaker gradients are rounding noise, which must not be scaled up
LUMA = (0.299, 0.587, 0.114)


def dense_sift(pixels: UInt8[Array, "size size 3"], grid: Grid) -> Float[Array, "scales rows columns 128"]:
    """Descriptors of unit length, or zero on flat patches, with their elements in OpenCV's order."""
    grey = sum(weight * pixels[..., colour].astype(jnp.float32) for colour, weight in enumerate(LUMA))

    def at_scale(scale: tuple[Array, Array, Array]) -> Array:
        width, blur, weights = scale
        planes = _orientation_planes(blur @ grey @ blur.T)
        side = len(grid.centres)
        histograms = weights @ planes @ weights.T
        histograms = histograms.reshape(ORIENTATIONS, side, BINS, side, BINS).transpose(1, 3, 2, 4, 0)
        return _normalise(histograms.reshape(side, side, SIZE), floor=FLAT * width**2)

    scales = [(width, _blur(width, grid.image_size), _bin_weights(width, grid)) for width in BIN_WIDTHS]
    with jax.default_matmul_precision("highest"):
        return jax.lax.map(at_scale, tuple(np.array(part, np.float32) for part in zip(*scales, strict=True)))


def _blur(width: float, size: int) -> Float[np.ndarray, "size size"]:
    deviation = np.sqrt((width / BIN_WIDTHS_PER_BLUR) ** 2 - CAMERA_BLUR**2)
    return scipy.ndimage.gaussian_filter1d(np.eye(size), deviation, axis=0, mode="mirror")


def _bin_weights(width: float, grid: Grid) -> Float[np.ndarray, "centres*4 size"]:
    """What each row of pixels gives to each row of bins; the same holds for columns."""
    offset = (np.arange(grid.image_size) - grid.centres[:, None, None]) / width
    tent = np.maximum(1 - abs(offset - (np.arange(BINS)[:, None] - (BINS - 1) / 2)), 0)
    weights = tent * np.exp(-(offset**2) / (2 * (BINS / 2) ** 2))
    return weights.reshape(-1, grid.image_size)


def _orientation_planes(grey: Float[Array, "size size"]) -> Float[Array, "8 size size"]:
    """Each gradient's length, shared between the two nearest orientations. The border has no gradient."""
    right = jnp.pad(grey[1:-1, 2:] - grey[1:-1, :-2], 1)
    up = jnp.pad(grey[:-2, 1:-1] - grey[2:, 1:-1], 1)
    angle = jnp.arctan2(up, right) * (ORIENTATIONS / (2 * np.pi))
    distance = abs(angle[None] - np.arange(ORIENTATIONS, dtype=np.float32)[:, None, None])
    distance = jnp.minimum(distance, abs(distance - ORIENTATIONS))
    return jnp.sqrt(right**2 + up**2)[None] * jnp.maximum(1 - distance, 0)


def _normalise(histograms: Float[Array, "... 128"], floor: Array) -> Float[Array, "... 128"]:
    length = jnp.linalg.norm(histograms, axis=-1, keepdims=True)
    clipped = jnp.minimum(histograms, CLIP * length)
    return jnp.where(length > floor, clipped / jnp.linalg.norm(clipped, axis=-1, keepdims=True), 0)
