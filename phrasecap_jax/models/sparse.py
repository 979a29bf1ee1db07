"""A constant sparse matrix that scorers multiply their parameters by."""

from __future__ import annotations

from typing import NamedTuple

import jax
import numpy as np
import scipy.sparse
from jax.experimental.sparse import BCSR
from jaxtyping import Array, Float


class SparseMatrix(NamedTuple):
    """JAX's own rules for vmap and grad leave the sparse kernel, and hold a row for every non-zero."""

    rows: BCSR
    columns: BCSR | None  # the transpose, for the gradient; None if the matrix is symmetric

    @classmethod
    def of(cls, matrix: scipy.sparse.sparray, is_symmetric: bool = False) -> SparseMatrix:
        return cls(_compressed(matrix), None if is_symmetric else _compressed(matrix.T))

    def __matmul__(self, dense: Float[Array, "columns rank"]) -> Float[Array, "rows rank"]:
        return _differentiable_product(self.rows, self.rows if self.columns is None else self.columns, dense)


def _compressed(matrix: scipy.sparse.sparray) -> BCSR:
    rows = matrix.tocsr().sorted_indices()
    parts = rows.data.astype(np.float32), rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return BCSR(parts, shape=rows.shape)


@jax.custom_batching.sequential_vmap
def _product(matrix: BCSR, dense: Array) -> Array:
    return matrix @ dense


@jax.custom_vjp
def _differentiable_product(matrix: BCSR, transpose: BCSR, dense: Array) -> Array:
    return _product(matrix, dense)


_differentiable_product.defvjp(
    lambda matrix, transpose, dense: (_product(matrix, dense), transpose),
    lambda transpose, cotangent: (None, None, _product(transpose, cotangent)),
)
