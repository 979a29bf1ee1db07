"""CoSMoS, the common subspace for model and similarity of Ushiku et al. (2015), section 3."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from phrasecap_jax.models.class_means import PhraseMeans, feature_means, largest_variance
from phrasecap_jax.models.options import ModelOptions
from phrasecap_jax.scoring import Head, Sample, TrainingSet

# The class means' largest variances that the recipe's learning rate suits. VGG-16 gives about 0.02.
LEAST_VARIANCE = 0.018
MOST_VARIANCE = 0.025  # up to here, the rate is about half of one that diverges
MOST_BOOST = 16.0


class Params(NamedTuple):
    """The paper's U = (S M), with M transposed. A part that a baseline leaves out is None."""

    S: Float[Array, "rank size"] | None
    M: Float[Array, "phrases rank"] | None
    b: Float[Array, " phrases"]


class Pace(NamedTuple):
    """Factors on the learning rate of each parameter."""

    S: float = 1.0
    M: float = 1.0
    b: float = 1.0


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Constants:
    X: Float[np.ndarray, "phrases size"] | None
    Y: PhraseMeans | None
    pace: Pace = dataclasses.field(metadata={"static": True})
    phrase_count: int = dataclasses.field(metadata={"static": True})
    feature_size: int = dataclasses.field(metadata={"static": True})


def embed(params: Params, x: Float[Any, "... size"]) -> Float[Array, "... rank"]:
    """S x."""
    return x if params.S is None else x @ params.S.T


def phrase_vectors(params: Params, constants: Constants) -> Float[Array, "phrases rank"]:
    """U (X̃; Ỹ) = S X̃ + M Ỹ. It does not depend on the example, so vmap forms it once for a batch."""
    S, X = params.S, constants.X
    terms: list[Any] = []
    if X is not None:  # the barrier keeps S's gradient from a transposed product, which is slow on a CPU
        terms.append(X if S is None else jax.lax.optimization_barrier(S @ X.T).T)
    if params.M is not None:
        terms.append(params.M if constants.Y is None else constants.Y.times(params.M))
    return sum(terms[1:], terms[0])


def scores(params: Params, constants: Constants, x: Float[Array, " size"]) -> Float[Array, " phrases"]:
    """Equation 5: θ = (X̃; Ỹ)ᵀ Uᵀ U (x; 0) − b."""
    return phrase_vectors(params, constants) @ embed(params, x) - params.b


def scores_for_few(
    params: Params, constants: Constants, x: Float[Array, " size"]
) -> Float[Array, " phrases"]:
    """Equation 5 with X̃ᵀ (Sᵀ (S x)), which is cheaper than S X̃ for a batch smaller than the rank."""
    if params.S is None or constants.X is None:
        return scores(params, constants, x)
    similarity = constants.X @ (embed(params, x) @ params.S)
    if params.M is None:
        return similarity - params.b
    return similarity + scores(params, dataclasses.replace(constants, X=None), x)


def select_pairs(
    theta: Float[Array, " phrases"], example: Sample
) -> tuple[Int[Array, " slots"], Int[Array, " slots"], Bool[Array, " slots"]]:
    """The greedy selection of section 3.1.2: positives, negatives, and which pairs violate the margin.

    Taking the worst of each in turn is sorting positives upward and negatives downward.
    """
    present = example.counts > 0
    own = jnp.where(present, theta[example.phrases], jnp.inf)
    others = theta.at[example.phrases].add(jnp.where(present, -jnp.inf, 0))
    lowest, slots = jax.lax.top_k(-own, len(own))
    highest, negatives = jax.lax.top_k(others, len(own))
    return example.phrases[slots], negatives, ~(-lowest >= highest + 1)  # so that NaN reaches the loss


def jitter(key: PRNGKeyArray, example: Sample, phrases: int) -> Float[Array, " phrases"]:
    """Unit noise for one example: its own window on a table that the batch shares, which is cheap to draw."""
    start = jax.random.randint(jax.random.fold_in(key, example.image), (), 0, phrases)
    return jax.lax.dynamic_slice(jax.random.normal(key, (2 * phrases,)), (start,), (phrases,))


def averaged_hinge(theta: Float[Array, " phrases"], example: Sample, noise: Any = 0) -> Float[Array, ""]:
    """Equations 6 and 7. The choice of pairs is a constant, and with no pair the loss is 0."""
    positives, negatives, violating = select_pairs(jax.lax.stop_gradient(theta) + noise, example)
    return violating @ (1 - theta[positives] + theta[negatives]) / jnp.maximum(violating.sum(), 1)


def batch_pace(variance: float, options: ModelOptions) -> Pace:
    """Fits a batch's large step to how far apart the class means lie, as S grows at a rate of η × variance.

    Far apart, S overshoots, since it meets X̃ on both sides. Close together, as Fisher vectors are, S hardly
    leaves its start, while b swings by more than the scores differ between images.
    """
    if variance > MOST_VARIANCE and options.subspace and options.similarity:
        return Pace(*[MOST_VARIANCE / variance] * 3)
    boost = LEAST_VARIANCE / float(np.clip(variance, LEAST_VARIANCE / MOST_BOOST, LEAST_VARIANCE))
    return Pace(boost, boost**-0.5 if options.subspace else boost, 1 / boost)  # without S, M meets x


class Average(NamedTuple):
    steps: Int[Array, ""]
    params: Any


def averaging() -> optax.GradientTransformation:
    """Equation 11: keeps the mean of the parameters after each step, and changes no update."""

    def init(params: optax.Params) -> Average:
        return Average(jnp.zeros((), int), jax.tree.map(jnp.zeros_like, params))

    def update(updates: optax.Updates, state: Any, params: Any = None) -> tuple[optax.Updates, Average]:
        steps, stepped = state.steps + 1, optax.apply_updates(params, updates)
        return updates, Average(steps, optax.incremental_update(stepped, state.params, 1 / steps))

    return optax.GradientTransformation(init, update)


@dataclasses.dataclass(frozen=True)
class CoSMoS:
    options: ModelOptions
    batch_size: int

    def constants(self, data: TrainingSet) -> Constants:
        X = feature_means(data)
        Y = PhraseMeans.of(data) if self.options.classifiers and self.options.sharing else None
        pace = batch_pace(largest_variance(data, X), self.options) if self.batch_size > 1 else Pace()
        return Constants(X if self.options.similarity else None, Y, pace, *X.shape)

    def init(self, key: PRNGKeyArray, constants: Constants) -> Params:
        d, n = constants.feature_size, constants.phrase_count
        rank = self.options.rank if self.options.subspace else d
        columns = (self.options.initial_size or d) + n
        S, M = (
            jax.random.normal(part_key, (rows, rank)) / columns**0.5 if wanted else None
            for part_key, rows, wanted in zip(
                jax.random.split(key), (d, n), (self.options.subspace, self.options.classifiers), strict=True
            )
        )
        gain = max(constants.pace.S, 1) ** 0.5  # with its larger step, as if x were this much longer
        return Params(None if S is None else gain * S.T, M, jnp.zeros(n))

    def loss(
        self, params: Params, constants: Constants, example: Sample, key: PRNGKeyArray
    ) -> Float[Array, ""]:
        """One at a time, examples meet scores that the steps before have shaken, and so pick varied negatives.

        In a batch they would all pick the same ones, and learn little. Jitter in the choice of pairs stands
        in for those steps. A batch of one has none, and is the paper's update exactly.
        """
        score = scores_for_few if self.batch_size < self.options.rank else scores
        deviation = self.options.selection_jitter * (1 - 1 / self.batch_size) ** 0.5
        noise = deviation * jitter(key, example, constants.phrase_count) if deviation else 0
        params = Params(*map(optax.scale_gradient, params, constants.pace))
        return averaged_hinge(score(params, constants, example.features), example, noise)

    def optimizer(self, learning_rate: Float[Array, ""], steps: int) -> optax.GradientTransformation:
        """Equations 9 and 10 are plain descent on equation 7."""
        return optax.chain(optax.sgd(learning_rate), averaging())

    def export(self, params: Params, opt_state: Any, constants: Constants) -> Head:
        mean = opt_state[-1].params
        return Head(mean.S, phrase_vectors(mean, constants), -mean.b)
