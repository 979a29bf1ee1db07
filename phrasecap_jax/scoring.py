"""The contracts between a scorer, the loop that trains it, and the code that uses it. Loads no JAX."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Float, Int, Shaped

from phrasecap_jax.features import Features
from phrasecap_jax.phrases import Phrase, Ragged

if TYPE_CHECKING:
    import optax
    from jaxtyping import Array, PRNGKeyArray

Params = Any  # pytrees of arrays, whose form is the scorer's own
Constants = Any


def unit_length(x: Shaped[Any, "... size"]) -> Shaped[Any, "... size"]:
    """For NumPy and JAX arrays alike. A vector of zeros stays one."""
    return x / ((x * x).sum(-1, keepdims=True) + 1e-30) ** 0.5


class Head(NamedTuple):
    """What every trained scorer comes down to: scores = phrases @ (projection @ x) + bias."""

    projection: Float[Any, "rank size"] | None
    phrases: Float[Any, "phrases rank"]
    bias: Float[Any, " phrases"]
    takes_unit_length: bool = False

    @property
    def feature_size(self) -> int:
        return (self.phrases if self.projection is None else self.projection).shape[1]

    def scores(self, x: Float[np.ndarray, "images size"]) -> Float[np.ndarray, "images phrases"]:
        x = unit_length(x) if self.takes_unit_length else x
        scores = (x if self.projection is None else x @ self.projection.T) @ self.phrases.T
        scores += self.bias  # in place, as a second array of this size is slow to fault in
        return scores


@dataclasses.dataclass(frozen=True)
class Scaling:
    """How features are conditioned before a scorer sees them: optional unit length, a shift and a factor."""

    to_unit_length: bool
    mean: Float[Any, " size"]
    factor: float

    def __call__(self, x: Shaped[Any, "... size"]) -> Shaped[Any, "... size"]:
        return ((unit_length(x) if self.to_unit_length else x) - self.mean) * self.factor

    def fold_into(self, head: Head) -> Head:
        """The same head for features as the encoder gives them."""
        bias = head.scores(-self.factor * self.mean[None])[0]
        if head.projection is None:
            return Head(None, head.phrases * self.factor, bias, self.to_unit_length)
        return Head(head.projection * self.factor, head.phrases, bias, self.to_unit_length)


@dataclasses.dataclass(frozen=True)
class TrainingSet:
    features: Features
    scaling: Scaling
    phrases: Sequence[Phrase]  # those of one kind stand together, the commonest first
    labels: Ragged  # each image's distinct phrases; no image has none
    counts: Int[np.ndarray, " total"]  # beside labels.values: how often the image's captions use the phrase
    phrase_vectors: Callable[[int], Float[np.ndarray, "phrases rank"]]  # from word vectors, given a rank


class Sample(NamedTuple):
    features: Float[Array, " size"]  # scaled
    phrases: Int[Array, " slots"]
    counts: Float[Array, " slots"]  # 0 in the slots that are padding
    image: Int[Array, ""]  # its place in the training set


class Scorer(Protocol):
    """For speed, a scorer may add `gradient(params, constants, batch, shares, key)`.

    That returns `shares @ losses` and its gradient, in any form that the scorer's optimizer takes.
    The loop then calls it in place of `loss`.
    """

    def constants(self, data: TrainingSet) -> Constants:
        """What is computed from the data and not learnt. Trials share it."""

    def init(self, key: PRNGKeyArray, constants: Constants) -> Params: ...

    def loss(
        self, params: Params, constants: Constants, example: Sample, key: PRNGKeyArray
    ) -> Float[Array, ""]:
        """For one example; the loop vmaps it. A batch shares `key`: fold in `example.image` to draw apart."""

    def optimizer(self, learning_rate: Float[Array, ""], steps: int) -> optax.GradientTransformation: ...

    def export(self, params: Params, opt_state: optax.OptState, constants: Constants) -> Head: ...
