"""Equations 9 to 11 of Ushiku et al., one example at a time in NumPy: the tests' oracle and the speed peer."""

import numpy as np
from jaxtyping import Float, Int
from scipy.linalg.blas import saxpy, sgemm, sgemv

from phrasecap_jax.scoring import Head


def greedy_g(
    theta: Float[np.ndarray, " phrases"], positives: Int[np.ndarray, " own"]
) -> Float[np.ndarray, " phrases"]:
    """The three steps of section 3.1.2."""
    others, g, pairs = theta.copy(), np.zeros_like(theta), 0
    others[positives] = -np.inf
    for positive in positives[np.argsort(theta[positives])]:
        negative = others.argmax()
        if theta[positive] >= others[negative] + 1:
            break
        g[positive], g[negative], others[negative], pairs = 1, -1, -np.inf, pairs + 1
    return g / max(pairs, 1)


def dot(
    matrix: Float[np.ndarray, "rows columns"], vector: Float[np.ndarray, " columns"]
) -> Float[np.ndarray, " rows"]:
    """By SciPy's BLAS, like the updates: NumPy's has threads of its own, and the two would fight for the cores."""
    if not matrix.size:
        return np.zeros(len(matrix), np.float32)
    return sgemv(1, matrix, vector) if matrix.flags.f_contiguous else sgemv(1, matrix.T, vector, trans=1)


class PlainCoSMoS:
    """Every product is a matrix times a vector, g is used sparsely, and BLAS updates the matrices in place."""

    def __init__(
        self,
        S: Float[np.ndarray, "rank size"],
        M: Float[np.ndarray, "rank phrases"],
        X: Float[np.ndarray, "size phrases"],
        Y: Float[np.ndarray, "phrases phrases"],
    ) -> None:
        self.S, self.M, self.X, self.Y = (np.asfortranarray(matrix, np.float32) for matrix in (S, M, X, Y))
        self.b = np.zeros(M.shape[1], np.float32)
        self.sums, self.steps = [np.zeros_like(part) for part in (self.S, self.M, self.b)], 0

    def step(self, x: Float[np.ndarray, " size"], positives: Int[np.ndarray, " own"], eta: float) -> None:
        h = dot(self.S, x)
        g = greedy_g(dot(self.X.T, dot(self.S.T, h)) + dot(self.Y.T, dot(self.M.T, h)) - self.b, positives)
        chosen = np.flatnonzero(g)
        Xg, Yg = dot(self.X[:, chosen], g[chosen]), dot(self.Y[:, chosen], g[chosen])
        w = dot(self.S, Xg) + dot(self.M, Yg)
        sgemm(eta, np.stack([h, w]).T, np.stack([Xg, x], 1).T, 1, self.S, overwrite_c=True)
        sgemm(eta, h[:, None], Yg[None], 1, self.M, overwrite_c=True)
        self.b -= eta * g
        for total, part in zip(self.sums, (self.S, self.M, self.b), strict=True):
            saxpy(part.ravel("F"), total.ravel("F"))
        self.steps += 1

    def head(self) -> Head:
        S, M, b = (total / self.steps for total in self.sums)
        return Head(S, (S @ self.X + M @ self.Y).T, -b)
