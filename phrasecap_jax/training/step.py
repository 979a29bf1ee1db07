"""The compiled training step, for any scorer."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from phrasecap_jax.scoring import Constants, Head, Params, Sample, Scaling, Scorer
from phrasecap_jax.training.batches import NO_IMAGE, Rows, Stretch

jax.tree_util.register_dataclass(Scaling, ["mean", "factor"], ["to_unit_length"])


class State(NamedTuple):
    params: Params
    opt_state: optax.OptState


class Fixed(NamedTuple):
    """What every step reads and none changes. As arguments, these stay out of the compiled program."""

    constants: Constants
    scaling: Scaling
    resident: Rows | None
    seed: Int[Any, ""]


@dataclasses.dataclass(frozen=True)
class Step:
    """Written for one trial and one example. `advance_trials` adds the trials with vmap."""

    scorer: Scorer
    batch_size: int
    total_steps: int

    def init(self, learning_rate: Float[Array, ""], fixed: Fixed) -> State:
        params = self.scorer.init(jax.random.split(jax.random.key(fixed.seed))[0], fixed.constants)
        return State(params, self.scorer.optimizer(learning_rate, self.total_steps).init(params))

    def update(
        self,
        state: State,
        learning_rate: Float[Array, ""],
        constants: Constants,
        batch: Sample,
        key: PRNGKeyArray,
    ) -> tuple[State, Float[Array, ""]]:
        is_image = batch.image != NO_IMAGE

        def mean_loss(params: Params) -> Float[Array, ""]:
            losses = jax.vmap(self.scorer.loss, (None, None, 0, None))(params, constants, batch, key)
            return losses.sum(where=is_image) / self.batch_size

        if hasattr(self.scorer, "gradient"):
            shares = is_image / self.batch_size
            loss, gradients = self.scorer.gradient(state.params, constants, batch, shares, key)
        else:
            loss, gradients = jax.value_and_grad(mean_loss)(state.params)
        optimizer = self.scorer.optimizer(learning_rate, self.total_steps)
        updates, opt_state = optimizer.update(gradients, state.opt_state, state.params)
        # An epoch's last batch is short, and its loss would show as a dip.
        filled = jnp.maximum(is_image.sum(), 1) / self.batch_size
        return State(optax.apply_updates(state.params, updates), opt_state), loss / filled

    def advance(
        self,
        state: State,
        learning_rate: Float[Array, ""],
        fixed: Fixed,
        stretch: Stretch,
        first_step: Int[Array, ""],
        steps: Int[Array, ""],
    ) -> tuple[State, Float[Array, " steps"]]:
        """Many steps in one call, so that Python and the allocator are paid once for them all."""

        def take_step(index: Int[Array, ""], carry: tuple[State, Array]) -> tuple[State, Array]:
            state, losses = carry
            images, rows = jax.tree.map(lambda leaf: leaf[index], stretch)
            rows = rows or jax.tree.map(lambda leaf: leaf[images.clip(0)], fixed.resident)
            batch = Sample(
                fixed.scaling(rows.features.astype(jnp.float32)), rows.phrases, rows.counts, images
            )
            key = jax.random.fold_in(jax.random.split(jax.random.key(fixed.seed))[1], first_step + index)
            state, loss = self.update(state, learning_rate, fixed.constants, batch, key)
            return state, losses.at[index].set(loss)

        return jax.lax.fori_loop(0, steps, take_step, (state, jnp.zeros(len(stretch.images))))

    def advance_trials(
        self, states: State, learning_rates: Float[Array, " trials"], *shared: Any
    ) -> tuple[State, Float[Array, "trials steps"]]:
        """A lone trial goes without vmap, whose axis would keep XLA from its best layouts."""
        if len(learning_rates) > 1:
            return jax.vmap(lambda state, rate: self.advance(state, rate, *shared))(states, learning_rates)
        alone = self.advance(*jax.tree.map(lambda leaf: leaf[0], (states, learning_rates)), *shared)
        return jax.tree.map(lambda leaf: leaf[None], alone)

    def export(self, state: State, fixed: Fixed) -> Head:
        return self.scorer.export(state.params, state.opt_state, fixed.constants)
