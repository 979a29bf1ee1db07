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
from phrasecap_jax.models.row_optimizers import TouchedRows, by_field, row_adam, row_sgd
from phrasecap_jax.scoring import Head, Sample, TrainingSet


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


class Negatives(NamedTuple):
    phrases: Int[Array, " negatives"]
    draws: Float[Array, " negatives"]  # how often each counts


def embed(params: Params, z: Float[Array, " size"]) -> Float[Array, " rank"]:
    """V z."""
    return params.V @ z if params.origin is None else params.V @ z + params.origin


def score(u: Float[Array, "... rank"], image: Float[Array, " rank"]) -> Float[Array, "..."]:
    """Equation 1, f(c, i) = uᵀ V z, given the phrase's u and the image's V z."""
    return u @ image


def logistic_loss(
    image: Float[Array, " rank"],
    positives: Float[Array, "slots rank"],
    counts: Float[Array, " slots"],
    negatives: Float[Array, "negatives rank"],
    draws: Float[Array, " negatives"],
) -> Float[Array, ""]:
    """Equation 3 for one image, given its V z, its phrases' and negatives' u, and how often each counts."""
    return counts @ softplus(-score(positives, image)) + draws @ softplus(score(negatives, image))


def own_negatives(constants: Constants, example: Sample, count: int, key: PRNGKeyArray) -> Negatives:
    """As in the paper, every occurrence of a phrase meets `count` others of its kind."""
    slots = constants.most_occurrences
    positives = jnp.repeat(example.phrases, example.counts.astype(int), total_repeat_length=slots)
    bounds = jnp.array([0, *(kind.stop for kind in constants.kinds)])
    kind = jnp.searchsorted(bounds, positives, side="right")
    first, others = bounds[kind - 1], bounds[kind] - bounds[kind - 1] - 1
    drawn = first + jax.random.randint(jax.random.fold_in(key, example.image), (count, slots), 0, others)
    phrases = drawn + ((drawn >= positives) & (others > 0))  # steps over the positive
    is_drawn = (others > 0) & (jnp.arange(slots) < example.counts.sum())
    return Negatives(phrases.ravel(), jnp.tile(is_drawn, count).astype(float))


def shared_negatives(
    constants: Constants, example: Sample, count: int, sample_size: int, key: PRNGKeyArray
) -> Negatives:
    """The same in expectation. A batch shares one sample, so its scores are one matrix product.

    A sampled phrase is weighted by how often the paper would draw it, over its chance of being sampled.
    """
    samples, occurrences, weights = [], [], []
    for kind, kind_key in zip(constants.kinds, jax.random.split(key, len(constants.kinds)), strict=True):
        size = min(sample_size, len(kind))
        is_of_kind = (kind.start <= example.phrases) & (example.phrases < kind.stop)
        samples.append(spread_sample(kind, size, kind_key))
        occurrences.append(jnp.full(size, example.counts @ is_of_kind))
        weights.append(np.full(size, count / max(len(kind) - 1, 1) * len(kind) / size))
    phrases = jnp.concatenate(samples)
    place = jnp.full(constants.kinds[-1].stop, len(phrases)).at[phrases].set(jnp.arange(len(phrases)))
    own = jnp.zeros(len(phrases)).at[place[example.phrases]].add(example.counts, mode="drop")
    # No occurrence draws its own phrase.
    return Negatives(phrases, (jnp.concatenate(occurrences) - own) * np.concatenate(weights))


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

    def negatives(self, constants: Constants, example: Sample, key: PRNGKeyArray) -> Negatives:
        count, sample_size = self.options.negatives, self.options.shared_negatives
        if sample_size:
            return shared_negatives(constants, example, count, sample_size, key)
        return own_negatives(constants, example, count, key)

    def loss(
        self, params: Params, constants: Constants, example: Sample, key: PRNGKeyArray
    ) -> Float[Array, ""]:
        U, (negatives, draws) = params.U, self.negatives(constants, example, key)
        image = embed(params, example.features)
        return logistic_loss(image, U[example.phrases], example.counts, U[negatives], draws)

    def gradient(
        self,
        params: Params,
        constants: Constants,
        batch: Sample,
        shares: Float[Array, " batch"],
        key: PRNGKeyArray,
    ) -> tuple[Float[Array, ""], Params]:
        """That of `loss`, but U's is only the rows that the batch touches."""
        axis = None if self.options.shared_negatives else 0
        draw = jax.vmap(self.negatives, (None, 0, None), Negatives(axis, 0))  # type: ignore[arg-type]
        negatives, draws = draw(constants, batch, key)

        def batch_loss(images: Array, u_positive: Array, u_negative: Array) -> Float[Array, ""]:
            losses = jax.vmap(logistic_loss, (0, 0, 0, axis, 0))
            return shares @ losses(images, u_positive, batch.counts, u_negative, draws)

        images = jax.vmap(embed, (None, 0))(params, batch.features)
        rows = params.U[batch.phrases], params.U[negatives]
        loss, (by_image, *by_row) = jax.value_and_grad(batch_loss, (0, 1, 2))(images, *rows)
        U = list(map(TouchedRows, (batch.phrases, negatives), by_row)) if self.options.tune_phrases else []
        # XLA would fold the transpose into the product, which a CPU then does at half the speed.
        V = jax.lax.optimization_barrier(by_image.T) @ batch.features
        return loss, Params(U, V, None if params.origin is None else by_image.sum(0))  # type: ignore[arg-type]

    def optimizer(self, learning_rate: Float[Array, ""], steps: int) -> optax.GradientTransformation:
        if self.options.optimizer == "sgd":
            return by_field(Params(row_sgd(learning_rate), *[optax.sgd(learning_rate)] * 2))
        schedule = optax.cosine_decay_schedule(learning_rate, steps)
        return by_field(Params(row_adam(schedule), *[optax.adam(schedule)] * 2))

    def export(self, params: Params, opt_state: optax.OptState, constants: Constants) -> Head:
        return Head(params.V, params.U, score(params.U, embed(params, jnp.zeros(constants.feature_size))))
