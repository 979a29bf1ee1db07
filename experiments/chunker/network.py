"""The tagger as it is trained. Sentences lie end to end in rows, with an edge before and after each."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Scalar


class Batch(NamedTuple):
    features: Int[Array, "rows length slots"]
    tags: Int[Array, "rows length"]  # 0 at the edges
    parts_of_speech: Int[Array, "rows length"]


class Network(nn.Module):
    width: int
    layers: int
    trained_features: int
    tags: int
    parts_of_speech: int
    dropout: float

    def setup(self) -> None:
        self.own = self.param("own", nn.initializers.normal(0.02), (self.trained_features, self.width))
        self.projection = nn.Dense(self.width, use_bias=False)
        small = nn.initializers.variance_scaling(0.5, "fan_in", "normal")
        self.windows = [nn.Dense(self.width, kernel_init=small) for _ in range(self.layers)]
        self.output = nn.Dense(self.tags, kernel_init=nn.initializers.zeros)
        self.second_output = nn.Dense(self.parts_of_speech, kernel_init=nn.initializers.zeros)
        self.transitions = self.param("transitions", nn.initializers.zeros, (self.tags, self.tags))

    def embed(
        self, features: Int[Array, "*words slots"], pretrained: Float[Array, "features components"]
    ) -> Float[Array, "*words width"]:
        has_own = (features > 0) & (features < self.trained_features)
        own = self.own[features * has_own] * has_own[..., None]
        return self.projection(pretrained[features[..., 0]]) + own.sum(axis=-2)

    def __call__(
        self, batch: Batch, pretrained: Float[Array, "features components"]
    ) -> tuple[Float[Array, "rows length tags"], Float[Array, "rows length parts_of_speech"]]:
        is_word = (batch.tags > 0)[..., None]
        hidden = self.drop(self.embed(batch.features, pretrained)) * is_word
        for window in self.windows:
            neighbours = jnp.concat([jnp.roll(hidden, shift, axis=1) for shift in (1, 0, -1)], axis=-1)
            hidden += self.drop(nn.relu(window(neighbours))) * is_word
        return self.output(hidden), self.second_output(hidden)

    def drop(self, values: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
        """Dropout that draws a byte for each value: on a CPU, 32 random bits cost as much as the layer."""
        if not self.has_rng("dropout"):
            return values
        bits = jax.random.bits(self.make_rng("dropout"), (values.size // 4,))
        noise = jax.lax.bitcast_convert_type(bits, jnp.uint8).reshape(values.shape)
        return values * (noise >= round(256 * self.dropout)) / (1 - self.dropout)


def sentence_log_likelihood(
    scores: Float[Array, "length tags"],
    transitions: Float[Array, "tags tags"],
    allowed: Bool[Array, "tags tags"],
    tags: Int[Array, " length"],
) -> Scalar:
    """The true path's score less the log-sum-exp of all paths' (Collobert et al. 2011), for one row."""
    is_edge = jnp.arange(len(transitions)) == 0
    scores = jnp.where((tags == 0)[:, None] == is_edge, scores, -jnp.inf)[1:]  # the row opens with an edge
    scores -= jax.lax.stop_gradient(scores.max(axis=1, keepdims=True))
    factors = jnp.exp(transitions) * allowed

    def advance(forward: Array, emissions: Array) -> tuple[Array, Scalar]:
        forward = forward @ factors * emissions + 1e-20
        return forward / forward.sum(), forward.sum()

    _, totals = jax.lax.scan(advance, is_edge.astype(scores.dtype), jnp.exp(scores))
    true_path = scores[jnp.arange(len(scores)), tags[1:]] + transitions[tags[:-1], tags[1:]]
    return true_path.sum() - jnp.log(totals).sum()
