"""The loss curve, in a fixed number of points so that it fits in a checkpoint."""

import numpy as np
from jaxtyping import Float

from phrasecap_jax.curves import write_curves
from phrasecap_jax.workdir import Workdir

POINTS = 100  # each is the mean over its share of the steps


def add(
    loss_sums: Float[np.ndarray, " points"],
    losses: Float[np.ndarray, " steps"],
    steps: range,
    total_steps: int,
) -> None:
    np.add.at(loss_sums, np.array(steps) * POINTS // total_steps, losses)


def write(workdir: Workdir, loss_sums: Float[np.ndarray, " points"], step: int, total_steps: int) -> None:
    edges = (-(-np.arange(POINTS + 1) * total_steps // POINTS)).tolist()
    values = {
        end: {"train/loss": total / (end - start)}
        for start, end, total in zip(edges[:-1], edges[1:], loss_sums.tolist(), strict=True)
        if start < end <= step
    }
    for saved in workdir.steps():
        scores = {f"val/{name}": score for name, score in workdir.validation(saved).items()}
        values[saved] = values.get(saved, {}) | scores
    write_curves(workdir.path, values)
