"""The low-rank bilinear model of Lebret, Pinheiro and Collobert (2015), section 4."""

from __future__ import annotations

import dataclasses
import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.nn import softplus
from jaxtyping import Array, Float, Int, PRNGKeyArray

from phrasecap_jax.models.options import ModelOptions
from phrasecap_jax.scoring import Example, Head, TrainingSet


class Params(NamedTuple):
    U: Float[Array, "phrases rank"]
    V: Float[Array, "rank size"]
    origin: Float[Array, " rank"] | None  # where the mean image lies, once centring has taken it out of z


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Constants:
    phrase_vectors: Float[np.ndarray, "phrases rank"] | None  # equation 2
    kinds: tuple[range, ...] = dataclasses.field(metadata={"static": True})  # the phrase ids of each kind
    feature_size: int = dataclasses.field(metadata={"static": True})
    most_occurrences: int = dataclasses.field(metadata={"static": True})  # of phrases, with one image


def embed(params: Params, z: Float[Array, " size"]) -> Float[Array, " rank"]:
    """V z."""
    return params.V @ z if params.origin is None else params.V @ z + params.origin


def score(u: Float[Array, "... rank"], image: Float[Array, " rank"]) -> Float[Array, "..."]:
    """Equation 1, f(c, i) = uᵀ V z, given the phrase's u and the image's V z."""
    return u @ image


def paper_loss(
    params: Params, z: Float[Array, " size"], positive: Int[Array, ""], negatives: Int[Array, " negatives"]
) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """The two terms of equation 3, for one image and one of its phrases."""
    image = embed(params, z)
    return softplus(-score(params.U[positive], image)), softplus(score(params.U[negatives], image)).sum()


def spread_sample(kind: range, count: int, key: PRNGKeyArray) -> Int[Array, " count"]:
    """Evenly spaced phrases from a random start. Each is as likely as any other, and none comes twice.

    Phrases stand in order of frequency, so every sample holds common and rare ones alike.
    """
    whole, part = np.divmod(np.arange(count) * len(kind), count)
    return kind.start + whole + (part + jax.random.randint(key, (), 0, len(kind))) // count


@dataclasses.dataclass(frozen=True)
class Bilinear:
    options: ModelOptions
    batch_size: int

    def constants(self, data: TrainingSet) -> Constants:
        sizes = [len(list(run)) for _, run in itertools.groupby(phrase.kind for phrase in data.phrases)]
        kinds = tuple(itertools.starmap(range, itertools.pairwise(itertools.accumulate(sizes, initial=0))))
        vectors = (
            data.phrase_vectors(self.options.rank) if self.options.phrase_init == "word_vectors" else None
        )
        most_occurrences = int(np.add.reduceat(data.counts, data.labels.offsets[:-1]).max())
        return Constants(vectors, kinds, data.features.size, most_occurrences)

    def init(self, key: PRNGKeyArray, constants: Constants) -> Params:
        rank, size = self.options.rank, constants.feature_size
        phrase_key, image_key = jax.random.split(key)
        vectors = constants.phrase_vectors
        U = jax.random.normal(phrase_key, (constants.kinds[-1].stop, rank)) if vectors is None else vectors
        V = jax.random.uniform(image_key, (rank, size), minval=-1, maxval=1)
        origin = jnp.zeros(rank) if self.options.scaling == "centred" else None
        return Params(jnp.asarray(U) / rank**0.5, V / size**0.5, origin)

    def loss(
        self, params: Params, constants: Constants, example: Example, key: PRNGKeyArray
    ) -> Float[Array, ""]:
        if not self.options.tune_phrases:
            params = params._replace(U=jax.lax.stop_gradient(params.U))
        if self.options.shared_negatives:
            return self._loss_with_shared_negatives(params, constants, example, key)
        return self._loss_as_in_paper(params, constants, example, jax.random.fold_in(key, example.image))

    def _loss_as_in_paper(
        self, params: Params, constants: Constants, example: Example, key: PRNGKeyArray
    ) -> Float[Array, ""]:
        """Every occurrence of a phrase meets negatives of its own, drawn from the others of its kind."""
        slots = constants.most_occurrences
        positives = jnp.repeat(example.phrases, example.counts.astype(int), total_repeat_length=slots)
        bounds = jnp.array([0, *(kind.stop for kind in constants.kinds)])
        kind = jnp.searchsorted(bounds, positives, side="right")
        first, others = bounds[kind - 1], bounds[kind] - bounds[kind - 1] - 1
        drawn = first + jax.random.randint(key, (self.options.negatives, slots), 0, others)
        negatives = (drawn + ((drawn >= positives) & (others > 0))).T  # steps over the positive
        pull, push = jax.vmap(paper_loss, (None, None, 0, 0))(params, example.features, positives, negatives)
        return jnp.sum(pull + (others > 0) * push, where=jnp.arange(slots) < example.counts.sum())

    def _loss_with_shared_negatives(
        self, params: Params, constants: Constants, example: Example, key: PRNGKeyArray
    ) -> Float[Array, ""]:
        """The same in expectation. A batch shares one sample, so its scores are one matrix product.

        A sampled phrase is weighted by how often the paper would draw it, over its chance of being sampled.
        """
        image = embed(params, example.features)
        loss = example.counts @ softplus(-score(params.U[example.phrases], image))
        samples, weights = [], []
        for kind, kind_key in zip(constants.kinds, jax.random.split(key, len(constants.kinds)), strict=True):
            sample = spread_sample(kind, min(self.options.shared_negatives, len(kind)), kind_key)
            counts = example.counts * ((kind.start <= example.phrases) & (example.phrases < kind.stop))
            rivals = counts @ (example.phrases[:, None] != sample)  # occurrences that could draw each one
            draws = rivals * self.options.negatives / max(len(kind) - 1, 1)
            samples.append(sample)
            weights.append(draws * len(kind) / len(sample))
        return loss + jnp.concatenate(weights) @ softplus(score(params.U[jnp.concatenate(samples)], image))

    def optimizer(self, learning_rate: Float[Array, ""], steps: int) -> optax.GradientTransformation:
        if self.options.optimizer == "sgd":
            return optax.sgd(learning_rate)
        return optax.adam(optax.cosine_decay_schedule(learning_rate, steps))

    def export(self, params: Params, opt_state: optax.OptState, constants: Constants) -> Head:
        return Head(params.V, params.U, score(params.U, embed(params, jnp.zeros(constants.feature_size))))
