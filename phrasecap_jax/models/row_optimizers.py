"""Optimizers for a table of which a step touches few rows. They cost as much as those rows, not the table.

An update is written as zeros with rows added. XLA merges that with the sum that applies it, into one scatter.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

Table = Float[Array, "rows rank"]


class TouchedRows(NamedTuple):
    """A table's gradient is a list of these. Values for the same row add up."""

    ids: Int[Array, "*touched"]
    values: Float[Array, "*touched rank"]


class Moments(NamedTuple):
    steps: Int[Array, ""]
    squares: Float[Array, " rows"]


def row_sgd(learning_rate: Float[Array, ""]) -> optax.GradientTransformation:
    return optax.stateless(
        lambda gradient, table: _descent(table, gradient, jnp.full(len(table), learning_rate))
    )


def row_adam(schedule: optax.Schedule, decay: float = 0.999) -> optax.GradientTransformation:
    """Adam without momentum, and with one second moment a row: the sum of its values' mean squares."""

    def init(table: Any) -> Moments:
        return Moments(jnp.zeros((), int), jnp.zeros(len(table)))

    def update(gradient: Any, state: Any, table: Any = None) -> tuple[Table, Moments]:
        steps, squares = state.steps + 1, decay * state.squares
        for ids, values in gradient:
            squares = squares.at[ids].add((1 - decay) * (values**2).mean(-1))
        rates = schedule(state.steps) / (jnp.sqrt(squares / (1 - decay**steps)) + 1e-8)
        return _descent(table, gradient, rates), Moments(steps, squares)

    return optax.GradientTransformation(init, update)


def by_field(optimizers: Any) -> optax.GradientTransformation:
    """Gives each field of a named tuple of parameters the optimizer in the same field."""

    def init(params: Any) -> list[optax.OptState]:
        return [optimizer.init(field) for optimizer, field in zip(optimizers, params, strict=True)]

    def update(gradients: Any, states: Any, params: Any = None) -> tuple[Any, list[optax.OptState]]:
        fields = zip(optimizers, gradients, states, params, strict=True)
        updates, states = zip(*(optimizer.update(*field) for optimizer, *field in fields), strict=True)
        return params._make(updates), list(states)

    return optax.GradientTransformation(init, update)


def _descent(table: Table, gradient: Sequence[TouchedRows], rates: Float[Array, " rows"]) -> Table:
    update = jnp.zeros_like(table)
    for ids, values in gradient:
        update = update.at[ids].add(-rates[ids][..., None] * values)
    return update
