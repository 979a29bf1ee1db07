"""3 × 3 convolution by Winograd's minimal filtering F(4, 3) (Lavin and Gray 2016), for CPUs.

A 4 × 4 tile of output is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A, for a kernel g and a 6 × 6 tile d of input. Summed over
channels, each of the 36 places is one matrix product: a quarter of the direct method's multiplications.
"""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

TILE = 4
SPAN = TILE + 2
POINTS = (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2)  # these round better than the usual 0, ±1, ±2


def _evaluation(terms: int) -> np.ndarray:
    """Takes a polynomial's coefficients to its values at the points and at infinity."""
    return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])


A_T, G, B_T = _evaluation(TILE).T, _evaluation(3), np.linalg.inv(_evaluation(SPAN)).T.round(12)


def transform_kernel(
    kernel: Float[np.ndarray, "outputs inputs 3 3"],
) -> Float[np.ndarray, "36 inputs outputs"]:
    """G g Gᵀ."""
    taps = kernel.T
    return (np.kron(G, G).astype(np.float32) @ taps.reshape(9, -1)).reshape(-1, *taps.shape[2:])


def convolve(
    image: Float[Array, "photos height+2 width+2 inputs"], kernel: Float[Array, "36 inputs outputs"]
) -> Float[Array, "photos height width outputs"]:
    """Convolves an image that already has its padding with a transformed kernel."""
    photos, height, width = len(image), image.shape[1] - 2, image.shape[2] - 2
    d = jnp.pad(image, ((0, 0), (0, -height % TILE), (0, -width % TILE), (0, 0)))
    d = _combine(B_T, _places(d, axis=1))
    d = _combine(B_T, _places(d, axis=3))
    rows, columns, inputs = d.shape[3:]
    d = d.reshape(SPAN**2, -1, inputs).astype(kernel.dtype)
    y = jnp.matmul(d, kernel, preferred_element_type=jnp.float32).reshape(SPAN, SPAN, -1)
    y = _combine(A_T, [y[place] for place in range(SPAN)])
    y = _combine(A_T, [y[:, place] for place in range(SPAN)])
    y = y.reshape(TILE, TILE, photos, rows, columns, -1).transpose(2, 3, 0, 4, 1, 5)
    return y.reshape(photos, rows * TILE, columns * TILE, -1)[:, :height, :width]


def _places(x: Array, axis: int) -> list[Array]:
    """For each of a tile's six places, what all the overlapping tiles along the axis hold there."""
    reach = x.shape[axis] - SPAN + 1
    return [jax.lax.slice_in_dim(x, place, place + reach, TILE, axis) for place in range(SPAN)]


def _combine(matrix: np.ndarray, parts: Sequence[Array]) -> Array:
    """matrix @ parts, written out so that zeros cost nothing and channels fill the vector lanes."""
    terms = (
        [jax.lax.mul(np.float32(c), part) for c, part in zip(row, parts, strict=True) if c] for row in matrix
    )
    return jnp.stack([functools.reduce(jax.lax.add, row) for row in terms])
