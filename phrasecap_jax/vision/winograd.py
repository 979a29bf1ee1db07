"""3 × 3 convolution by Winograd's minimal filtering F(4, 3) (Lavin and Gray 2016), for CPUs.

A 4 × 4 tile of output is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A, for a kernel g and a 6 × 6 tile d of input. Summed over
channels, each of the 36 places is one matrix product: a quarter of the direct method's multiplications.
"""

import functools
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Shaped

from phrasecap_jax.vision.weights import aligned_empty

TILE = 4
SPAN = TILE + 2
POINTS = (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2)  # these round better than the usual 0, ±1, ±2
LARGE_MATRIX = 256 * 512
# A bfloat16 kernel is held as its bits, or XLA would widen all of it in order to pick one matrix.
KERNEL_DTYPES = {"float32": "float32", "bfloat16": "uint16"}

_pick = functools.partial(jax.lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)


def _evaluation(terms: int) -> np.ndarray:
    """Takes a polynomial's coefficients to its values at the points and at infinity."""
    return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])


A_T, G, B_T = _evaluation(TILE).T, _evaluation(3), np.linalg.inv(_evaluation(SPAN)).T.round(12)


def transform_kernel(
    kernel: Float[np.ndarray, "outputs inputs 3 3"],
) -> Float[np.ndarray, "36 inputs outputs"]:
    """G g Gᵀ."""
    taps = kernel.transpose(2, 3, 1, 0)
    out = aligned_empty((SPAN**2, math.prod(taps.shape[2:])), np.dtype(np.float32))
    return np.matmul(np.kron(G, G).astype(np.float32), taps.reshape(9, -1), out).reshape(-1, *taps.shape[2:])


def convolve(
    image: Float[Array, "photos height+2 width+2 inputs"],
    kernel: Shaped[Array, "36 inputs outputs"],
    pool: bool = False,
) -> Float[Array, "photos height width outputs"]:
    """Convolves an image that already has its padding with a transformed kernel, and may max-pool 2 × 2.

    The places go a row of six at a time, so that their inputs and outputs stay in the cache.
    """
    photos, height, width = len(image), image.shape[1] - 2, image.shape[2] - 2
    d = jnp.pad(image, ((0, 0), (0, -height % TILE), (0, -width % TILE), (0, 0)))
    d = _combine(B_T, _places(d, axis=1))

    def row_of_places(row: Int[Array, ""]) -> Array:
        e = _combine(B_T, _places(_pick(d, row), axis=2)).reshape(SPAN, -1, image.shape[3])
        return _combine(A_T, list(_products(e, kernel, row).reshape(SPAN, -1)))

    y = _combine(A_T, list(jax.lax.map(row_of_places, jnp.arange(SPAN))))
    if pool:
        y = functools.reduce(jnp.maximum, [y[top::2, left::2] for top in (0, 1) for left in (0, 1)])
    rows, tile = d.shape[2], len(y)
    y = y.reshape(tile, tile, photos, rows, -1, kernel.shape[2]).transpose(2, 3, 0, 4, 1, 5)
    y = y.reshape(photos, rows * tile, -1, kernel.shape[2])
    return y[:, : height * tile // TILE, : width * tile // TILE]


def _products(
    d: Float[Array, "6 tiles inputs"], kernel: Shaped[Array, "36 inputs outputs"], row: Int[Array, ""]
) -> Float[Array, "6 tiles outputs"]:
    """XLA repacks all of a batch's matrices before it uses any, so large ones go singly."""
    dtype = jnp.bfloat16 if kernel.dtype == jnp.uint16 else kernel.dtype

    def product(d: Array, matrices: Array) -> Array:
        return jnp.matmul(d.astype(dtype), matrices.view(dtype), preferred_element_type=jnp.float32)

    if math.prod(kernel.shape[1:]) < LARGE_MATRIX:
        return product(d, _pick(kernel.reshape(SPAN, SPAN, *kernel.shape[1:]), row))
    return jax.lax.map(lambda i: product(_pick(d, i), _pick(kernel, row * SPAN + i)), jnp.arange(SPAN))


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
