"""A mixture of Gaussians with diagonal covariances: its statistics, its fitting, and its Fisher vector."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

VARIANCE_FLOOR = 1e-5  # added to every variance, since flat patches all have the same descriptor
COUNT_FLOOR = 1e-6  # keeps a component that has lost all its points finite
BLOCK = 2048  # points at a time, so that their posteriors stay in the cache
HIGHEST = jax.lax.Precision.HIGHEST


class Mixture(NamedTuple):
    weights: Float[Array, " components"]
    means: Float[Array, "components size"]
    variances: Float[Array, "components size"]


class Statistics(NamedTuple):
    """Σ γ, Σ γx and Σ γx² over points x, where γ is each component's posterior."""

    zeroth: Float[Array, "components 1"]
    first: Float[Array, "components size"]
    second: Float[Array, "components size"]


def statistics(mixture: Mixture, points: Float[Array, "points size"]) -> Statistics:
    w, mu, variance = mixture
    powers = jnp.concatenate([points, points**2], axis=1)
    slopes = jnp.concatenate([mu / variance, -0.5 / variance], axis=1)
    offsets = jnp.log(w) - 0.5 * jnp.sum(mu**2 / variance + jnp.log(variance), axis=1)
    gamma = jax.nn.softmax(jnp.matmul(slopes, powers.T, precision=HIGHEST) + offsets[:, None], axis=0)
    first, second = jnp.split(jnp.matmul(gamma, powers, precision=HIGHEST), 2, axis=1)
    return Statistics(gamma.sum(axis=1, keepdims=True), first, second)


def fisher_vector(mixture: Mixture, sums: Statistics) -> Float[Array, " 2*components*size"]:
    """The gradients of Perronnin, Sánchez and Mensink (2010) over T points, expanded in the statistics.

    For the means:      1 / (T √w)  Σ γ (x − μ) / σ
    For the deviations: 1 / (T √2w) Σ γ [(x − μ)² / σ² − 1]
    """
    w, mu, variance = mixture.weights[:, None], mixture.means, mixture.variances
    s0, s1, s2 = sums
    by_mean = (s1 - mu * s0) / jnp.sqrt(w * variance)
    by_deviation = ((s2 - 2 * mu * s1 + mu**2 * s0) / variance - s0) / jnp.sqrt(2 * w)
    return jnp.concatenate([by_mean.ravel(), by_deviation.ravel()]) / s0.sum()


def initial_mixture(
    points: Float[np.ndarray, "points size"], components: int, rng: np.random.Generator
) -> Mixture:
    """Equal components, each as wide as the data, on distinct points as far as there are any."""
    distinct = np.unique(rng.permutation(points)[: 16 * components], axis=0)
    means = np.resize(rng.permutation(distinct), (components, points.shape[1]))
    variances = np.tile(points.var(axis=0) + VARIANCE_FLOOR, (components, 1))
    return Mixture(*map(jnp.asarray, (np.full(components, 1 / components, np.float32), means, variances)))


@jax.jit
def em_step(mixture: Mixture, points: Float[Array, "points size"]) -> Mixture:
    """One round of expectation and maximisation."""
    blocks, rest = jnp.split(points, [len(points) - len(points) % BLOCK])
    (s0, s1, s2), _ = jax.lax.scan(
        lambda total, block: (jax.tree.map(jnp.add, total, statistics(mixture, block)), None),
        statistics(mixture, rest),
        blocks.reshape(-1, BLOCK, points.shape[1]),
    )
    s0 = s0 + COUNT_FLOOR
    means = s1 / s0
    return Mixture(s0[:, 0] / s0.sum(), means, jnp.maximum(s2 / s0 - means**2, 0) + VARIANCE_FLOOR)
