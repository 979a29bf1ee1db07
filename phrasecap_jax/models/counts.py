"""The consensus recipe's scorer: Poisson regression of how often a caption uses each phrase."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import scipy.sparse
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from phrasecap_jax.models.options import ModelOptions
from phrasecap_jax.models.sparse import SparseMatrix
from phrasecap_jax.ngrams import START_WORD
from phrasecap_jax.phrases import Ragged
from phrasecap_jax.scoring import Head, Sample, TrainingSet

SHORT_RUN = 500  # steps


class Params(NamedTuple):
    words: Float[Array, "words rank"]
    own: Float[Array, "phrases rank"]  # what a phrase means beyond its words
    V: Float[Array, "rank size"]
    bias: Float[Array, " phrases"]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Constants:
    members: SparseMatrix  # phrases × words: 1 / √n for each of a phrase's n words
    is_start: Bool[np.ndarray, " phrases"]  # the start mark, whose count is the image's number of captions
    mean_counts: Float[np.ndarray, " phrases"]
    words: int = dataclasses.field(metadata={"static": True})
    feature_size: int = dataclasses.field(metadata={"static": True})


def poisson_loss(
    scores: Float[Array, " phrases"],
    bias: Float[Array, " phrases"],
    seen: Int[Array, " slots"],
    y: Float[Array, " slots"],
) -> Float[Array, ""]:
    """Σ λ - y log λ over all phrases, where log λ = scores + bias, given the counts y of those seen.

    The first sum is a product, which spares a batch two passes over its table of scores.
    """
    return jnp.exp(scores) @ jnp.exp(bias) - y @ (scores[seen] + bias[seen])


@dataclasses.dataclass(frozen=True)
class Counts:
    """A phrase's score is the log of its expected count in one caption of the image."""

    options: ModelOptions
    batch_size: int

    def constants(self, data: TrainingSet) -> Constants:
        ids: dict[str, int] = {}
        words = Ragged.from_lists([[ids.setdefault(w, len(ids)) for w in p.words] for p in data.phrases])
        is_start = np.array([phrase.words == (START_WORD,) for phrase in data.phrases])
        totals = np.bincount(data.labels.values, data.counts, len(data.phrases))
        mean_counts = totals / max(totals[is_start].sum(), len(data.labels))
        shares = words.lengths[words.owners] ** -0.5
        members = SparseMatrix.of(scipy.sparse.coo_array((shares, (words.owners, words.values))))
        return Constants(members, is_start, mean_counts.astype(np.float32), len(ids), data.features.size)

    def init(self, key: PRNGKeyArray, constants: Constants) -> Params:
        """Every image starts with the mean counts."""
        rank, size = self.options.rank, constants.feature_size
        words, own = jnp.zeros((constants.words, rank)), jnp.zeros((len(constants.is_start), rank))
        return Params(words, own, 0.05 * jax.random.normal(key, (rank, size)), jnp.log(constants.mean_counts))

    def phrase_vectors(self, params: Params, constants: Constants) -> Float[Array, "phrases rank"]:
        """The sum of a phrase's n word vectors over √n, plus a share of its own."""
        return constants.members @ params.words + self.options.own_share * params.own

    def loss(
        self, params: Params, constants: Constants, example: Sample, key: PRNGKeyArray
    ) -> Float[Array, ""]:
        keep = 1 - self.options.dropout
        is_kept = jax.random.bernoulli(jax.random.fold_in(key, example.image), keep, example.features.shape)
        image = (example.features * is_kept / keep) @ params.V.T
        captions = jnp.maximum(example.counts @ constants.is_start[example.phrases], 1)
        scores = image @ self.phrase_vectors(params, constants).T
        return poisson_loss(scores, params.bias, example.phrases, example.counts / captions)

    def optimizer(self, learning_rate: Float[Array, ""], steps: int) -> optax.GradientTransformation:
        """A longer run takes smaller steps and decays less in each, so one setting serves any size of data."""
        peak = learning_rate * min(SHORT_RUN / steps, 1) ** 0.5
        shape = optax.warmup_cosine_decay_schedule(0.1, 1, steps // 10, steps)
        return optax.adamw(
            lambda step: peak * shape(step),
            b1=0.8,
            b2=0.95,
            weight_decay=self.options.weight_decay / steps,
            mask=Params(True, True, True, False),  # type: ignore[arg-type]
        )

    def export(self, params: Params, opt_state: optax.OptState, constants: Constants) -> Head:
        return Head(params.V, self.phrase_vectors(params, constants), params.bias)
