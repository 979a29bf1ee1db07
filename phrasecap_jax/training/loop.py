"""The one training loop. A single run is a sweep of one trial."""

from __future__ import annotations

import concurrent.futures
import functools
import itertools
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import tqdm
from jaxtyping import Float

from phrasecap_jax import hosts, interrupts
from phrasecap_jax.scoring import Head, Scorer, TrainingSet
from phrasecap_jax.training import devices, history
from phrasecap_jax.training.batches import Batches, Stretch
from phrasecap_jax.training.checkpoints import Checkpoints
from phrasecap_jax.training.options import PRECISIONS, TrainOptions
from phrasecap_jax.training.step import Fixed, State, Step
from phrasecap_jax.workdir import CHECKPOINTS, Workdir

log = logging.getLogger(__name__)

# Signals are answered between calls to the device, so a call is sized to take about a second.
CPU_WORK, ACCELERATOR_WORK = 3e10, 3e12  # parameters × examples


class Run(NamedTuple):
    workdir: Workdir
    learning_rate: float


class Progress(NamedTuple):
    """All that a checkpoint holds. In the loop, each array has a first axis over trials."""

    state: State
    loss_sums: Float[np.ndarray, "... points"]


class Trainer:
    """Trains any number of trials that differ only in their learning rate, with one compiled program."""

    def __init__(
        self,
        scorer: Scorer,
        data: TrainingSet,
        options: TrainOptions,
        seed: int,
        validate: Callable[[Head], dict[str, float]],
    ) -> None:
        self.options, self.validate, self.scaling = options, validate, data.scaling
        self.on_cpu = jax.default_backend() == "cpu"
        self.batches = Batches(data, options, seed)
        constants, scaling, seed = devices.replicate((scorer.constants(data), data.scaling, seed))
        self.fixed = Fixed(constants, scaling, self.batches.resident, seed)
        self.steps = self.batches.steps
        self.checkpoint_steps = {
            -(-self.steps * (n + 1) // options.checkpoints) for n in range(options.checkpoints)
        }

        step = Step(scorer, self.batches.size, self.steps)
        compiled = functools.partial(jax.jit, out_shardings=devices.sharding())
        self.init = compiled(jax.vmap(step.init, (0, None)))
        self.advance = compiled(step.advance_trials, donate_argnums=0)
        self.export = compiled(jax.vmap(step.export, (0, None)))

    def train_all(self, trials: Sequence[Run], together: int = 0) -> None:
        """An accelerator gains from several trials under one vmap. A CPU gains more from two at a time on
        threads, where each fills the other's waits."""
        together = together or (1 if self.on_cpu else 8)
        groups = [trials[start : start + together] for start in range(0, len(trials), together)]
        if self.on_cpu and jax.device_count() == 1 and len(groups) > 1:
            interrupts.run_on_threads(self.train, groups, threads=2)
        else:
            for group in groups:
                self.train(group)

    def train(self, trials: Sequence[Run]) -> None:
        """Trains them together, each from its own newest checkpoint, and marks them finished or diverged."""
        if signal := hosts.highest(interrupts.received())[0]:
            raise interrupts.Interrupted(signal)
        # XLA's CPU backend ignores a lower precision in large products, and refuses it in some small ones.
        with jax.default_matmul_precision(PRECISIONS["float32" if self.on_cpu else self.options.precision]):
            state = self.init(_learning_rates(trials), self.fixed)
            fresh = _unstack(Progress(state, np.zeros((len(trials), history.POINTS))))
            resumed = [self._resume(trial, progress) for trial, progress in zip(trials, fresh, strict=True)]
            del state, fresh
            for step in sorted({step for step, _ in resumed}):
                group = [trial for trial, (at, _) in zip(trials, resumed, strict=True) if at == step]
                self._run(group, step, _stack([progress for at, progress in resumed if at == step]))

    def _resume(self, trial: Run, fresh: Progress) -> tuple[int, Progress]:
        saved = Checkpoints(trial.workdir.path / CHECKPOINTS).restore(fresh) if hosts.is_first() else None
        if saved:
            log.info("Resuming %s from step %d.", trial.workdir, saved[0])
        step, progress = hosts.from_first(saved or (0, fresh))
        return int(step), progress

    def _run(self, trials: Sequence[Run], step: int, progress: Progress) -> None:
        state, loss_sums = devices.replicate(progress.state), progress.loss_sums
        del progress
        rates, failures, saved_at = _learning_rates(trials), dict[int, int](), time.monotonic()
        bar = tqdm.tqdm(
            desc="Training", unit="step", initial=step, total=self.steps, leave=False, disable=None
        )
        with interrupts.deferred(), bar:
            for steps, stretch in self.stretches(state, step):
                state, losses = self.advance(state, rates, self.fixed, stretch, steps.start, len(steps))
                for index, row in enumerate(np.asarray(losses)[:, : len(steps)]):
                    history.add(loss_sums[index], row, steps, self.steps)
                    if not np.isfinite(row).all():
                        failures.setdefault(index, steps[np.isfinite(row).argmin()] + 1)
                bar.update(len(steps))
                is_overdue = time.monotonic() - saved_at > self.options.save_seconds
                signal, is_overdue = hosts.highest(interrupts.received(), is_overdue)  # type: ignore[assignment]
                if signal or is_overdue or steps.stop in self.checkpoint_steps:
                    self._save(trials, steps.stop, Progress(state, loss_sums), failures)
                    saved_at = time.monotonic()
                if signal:
                    raise interrupts.Interrupted(signal)
                if len(failures) == len(trials):
                    break
        if hosts.is_first():
            for index, trial in enumerate(trials):
                if index in failures:
                    trial.workdir.write_status(
                        "diverged", step=failures[index], learning_rate=trial.learning_rate
                    )
                else:
                    trial.workdir.write_status("finished", step=self.steps)

    def _stretch_length(self, state: State) -> int:
        parameters = sum(leaf.size for leaf in jax.tree.leaves((state.params, self.fixed.constants)))
        budget = CPU_WORK if self.on_cpu else ACCELERATOR_WORK
        affordable = int(budget / (parameters * (self.batches.size + 50)))  # an update costs like 50 examples
        return max(min(affordable, self.batches.longest_stretch, min(self.checkpoint_steps)), 1)

    def stretches(self, state: State, first_step: int) -> Iterator[tuple[range, Stretch]]:
        """Each ends at a checkpoint or before it. The next is read from disk while this one trains."""
        length = self._stretch_length(state)
        del state  # or this generator would keep it in memory
        stops = sorted({first_step, *(step for step in self.checkpoint_steps if step > first_step)})
        spans = [
            range(at, min(at + length, b)) for a, b in itertools.pairwise(stops) for at in range(a, b, length)
        ]
        with concurrent.futures.ThreadPoolExecutor(1) as reader:
            loading = (reader.submit(self.batches.stretch, steps, length) for steps in spans)
            upcoming = next(loading, None)
            for steps in spans:
                current, upcoming = upcoming, next(loading, None)
                yield steps, current.result()  # type: ignore[union-attr]

    def _save(self, trials: Sequence[Run], step: int, progress: Progress, failures: dict[int, int]) -> None:
        """The head goes first: after a crash between the two, its step is redone and nothing is missing."""
        heads = _unstack(self.export(progress.state, self.fixed)) if step in self.checkpoint_steps else None
        for index, (trial, own) in enumerate(zip(trials, _unstack(progress), strict=True)):
            head = heads[index] if heads else None
            if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((own.state, head))):
                failures.setdefault(index, step)
            if index in failures or not hosts.is_first():
                continue
            if head:
                head = self.scaling.fold_into(head)
                validation = self.validate(head)
                trial.workdir.write_head(step, head, validation)
                score = validation.get("mean_average_precision")
                remark = (
                    "" if score is None else f"; its phrases score {100 * score:.1f} of 100 on validation"
                )
                log.info("%s: Step %d of %d%s.", trial.workdir.path.name, step, self.steps, remark)
            history.write(trial.workdir, own.loss_sums, step, self.steps)
            Checkpoints(trial.workdir.path / CHECKPOINTS).save(step, own)


def _learning_rates(trials: Sequence[Run]) -> Float[np.ndarray, " trials"]:
    return np.array([trial.learning_rate for trial in trials], np.float32)


def _unstack(tree: Any) -> list[Any]:
    tree = jax.device_get(tree)
    return [jax.tree.map(lambda leaf, i=i: leaf[i], tree) for i in range(len(jax.tree.leaves(tree)[0]))]


def _stack(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)
