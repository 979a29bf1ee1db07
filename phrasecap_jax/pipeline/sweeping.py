"""A grid of settings: each trial an ordinary workdir, the winner chosen on validation."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import logging
import math
import pathlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ml_collections import ConfigDict

from phrasecap_jax import cache
from phrasecap_jax.config import fields
from phrasecap_jax.config.checks import check
from phrasecap_jax.errors import UserError
from phrasecap_jax.metrics import meteor
from phrasecap_jax.pipeline import records
from phrasecap_jax.pipeline.evaluation import Benchmark
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.pipeline.preparing import Prepared, prepare
from phrasecap_jax.pipeline.training import claimed, train_together
from phrasecap_jax.workdir import Workdir

log = logging.getLogger(__name__)

MOST_TRIALS = 1000


@dataclasses.dataclass(frozen=True)
class Trial:
    settings: dict[str, Any]  # the grid's fields
    config: ConfigDict
    workdir: Workdir


@dataclasses.dataclass(frozen=True)
class Outcome:
    trial: Trial
    state: str  # "finished", "diverged" or "unfinished"
    scores: dict[str, Any]  # on validation, when finished


class Sweep:
    def __init__(self, config: ConfigDict, folder: pathlib.Path) -> None:
        if config.sweep.metric == "meteor" and not meteor.is_installed():
            raise UserError("sweep.metric is 'meteor', which needs Java and the meteor extra.")
        self.config, self.folder = config, folder
        self.trials = [self._trial(settings) for settings in _grid(config.sweep.grid)]
        if len({trial.workdir for trial in self.trials}) < len(self.trials):
            raise UserError("sweep.grid lists a value twice.")
        self._prepared: tuple[str, Prepared, Benchmark] | None = None

    def run(self, shard: slice = slice(None)) -> None:
        """Trains and validates a share of the trials. Those that need the same model stay in one share."""
        models = _grouped(sorted(self.trials, key=_data_settings), _model_settings)[shard]
        for shape in _grouped(models, lambda same: _model_settings(same[0], but="train.learning_rate")):
            trials = list(itertools.chain(*shape))
            with contextlib.ExitStack() as claims:
                for trial in trials:
                    claims.enter_context(claimed(trial.config, trial.workdir))
                prepared, benchmark = self._prepare(shape[0][0])
                log.info("Trials %s.", "; ".join(trial.workdir.path.name for trial in trials))
                for first, *_ in shape:
                    self._borrow_model(first, prepared)
                train_together({first.workdir: first.config for first, *_ in shape}, prepared)
                for trial in trials:
                    self._borrow_model(trial, prepared)
                    if trial.workdir.status()["state"] == "finished":
                        benchmark.evaluate_once(self._for_validation(trial))

    def outcomes(self) -> list[Outcome]:
        """Of all shards' trials, the best first."""
        outcomes = {trial.workdir: self._outcome(trial) for trial in sorted(self.trials, key=_data_settings)}
        in_order = [outcomes[trial.workdir] for trial in self.trials]
        return sorted(in_order, key=lambda outcome: -outcome.scores.get(self.config.sweep.metric, -math.inf))

    def score_on_test(self, winner: Trial) -> dict[str, Any] | None:
        prepared, _ = self._prepare(winner)
        if not prepared.splits["test"].examples:
            return None
        return Benchmark.of(prepared, "test").evaluate_once(Model.load(winner.workdir))

    def _trial(self, settings: dict[str, Any]) -> Trial:
        as_given = fields.overridden(self.config, settings)
        check(config := fields.with_absolute_paths(as_given))
        typed = {name: as_given[name] for name in settings}
        return Trial(typed, config, Workdir(self.folder / "trials" / fields.folder_name(typed)))

    def _prepare(self, trial: Trial) -> tuple[Prepared, Benchmark]:
        """Trials come sorted by their data, so only the latest need be held."""
        if not self._prepared or self._prepared[0] != _data_settings(trial):
            prepared = prepare(trial.config)
            if not any(example.captions for example in prepared.splits["val"].examples):
                raise UserError("A sweep chooses on validation, but the data set has no captioned val split.")
            self._prepared = _data_settings(trial), prepared, Benchmark.of(prepared, "val")
        return self._prepared[1:]

    def _borrow_model(self, trial: Trial, prepared: Prepared) -> None:
        """Takes the same model from a trial that has it, or from a run in the sweep's own folder."""
        records.begin(trial.config, prepared, trial.workdir)
        if trial.workdir.status()["state"] != "unfinished":
            return
        key = trial.workdir.record()["training_key"]
        for other in map(Workdir, (self.folder, *sorted(trial.workdir.path.parent.iterdir()))):
            is_done = other.exists and other.status()["state"] != "unfinished"
            if is_done and other.record()["training_key"] == key:
                trial.workdir.copy_training_from(other)
                return

    def _for_validation(self, trial: Trial) -> Model:
        """METEOR takes far longer than all the rest, so trials get it only when it picks the winner."""
        config = fields.overridden(trial.config, {"eval.meteor": self.config.sweep.metric == "meteor"})
        return Model.load(trial.workdir, config=config)

    def _outcome(self, trial: Trial) -> Outcome:
        """What is left from other data or settings counts as unfinished."""
        workdir, unfinished = trial.workdir, Outcome(trial, "unfinished", {})
        if (state := workdir.status()["state"]) == "unfinished":
            return unfinished
        records.refuse_other_settings(trial.config, workdir)
        prepared, benchmark = self._prepare(trial)
        if workdir.record()["data_fingerprint"] != records.data_key(trial.config, prepared):
            return unfinished
        if state == "diverged":
            return Outcome(trial, state, {})
        scores = benchmark.earlier_scores(self._for_validation(trial))
        if scores and self.config.sweep.metric not in scores:
            raise UserError(f"sweep.metric is {self.config.sweep.metric!r}, which these trials' scores lack.")
        return Outcome(trial, state, scores) if scores else unfinished


def _grid(grid: Sequence[Any]) -> list[dict[str, Any]]:
    def is_axis(axis: Any) -> bool:
        pair = isinstance(axis, tuple | list) and len(axis) == 2
        return pair and isinstance(axis[0], str) and isinstance(axis[1], tuple | list) and len(axis[1]) > 0

    if not grid or not all(map(is_axis, grid)) or len(dict(grid)) < len(grid):
        raise UserError(
            "sweep.grid must be pairs of a field and its values, each field once, such as "
            "\"(('model.rank', (100, 400)), ('seed', (0, 1)))\"."
        )
    axes = dict(grid)
    if (count := math.prod(map(len, axes.values()))) > MOST_TRIALS:
        raise UserError(f"sweep.grid has {count:,} trials; the limit is {MOST_TRIALS:,}.")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _data_settings(trial: Trial) -> str:
    config = trial.config
    return cache.key(
        [config[section].to_dict() for section in ("data", "features", "phrases")], config.decoder.name
    )


def _model_settings(trial: Trial, but: str = "") -> str:
    settings = fields.training_settings(trial.config) | {but: None}
    return cache.key(settings, _data_settings(trial), trial.config.word_vectors.to_dict())


def _grouped(items: Iterable[Any], key: Callable[[Any], str]) -> list[list[Any]]:
    groups: dict[str, list[Any]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())
