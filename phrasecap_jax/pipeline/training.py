"""Trains the model that a config describes into a workdir."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
from ml_collections import ConfigDict

from phrasecap_jax import hosts
from phrasecap_jax.config.defaults import options
from phrasecap_jax.encoding.compiling import keep_compiled_programs
from phrasecap_jax.errors import UserError
from phrasecap_jax.metrics.retrieval import PhraseRanking
from phrasecap_jax.models.options import build_scorer
from phrasecap_jax.pipeline import language, records
from phrasecap_jax.pipeline.preparing import Prepared, prepare
from phrasecap_jax.scoring import Head
from phrasecap_jax.training.options import TrainOptions
from phrasecap_jax.workdir import Workdir

if TYPE_CHECKING:
    from phrasecap_jax.training.loop import Trainer


def train(config: ConfigDict, workdir: Workdir) -> Prepared:
    """Prepares the data and trains, or resumes, or finds nothing to do."""
    with contextlib.ExitStack() as claim:
        with hosts.failing_together():
            claim.enter_context(claimed(config, workdir))
            prepared = prepare(config)
        train_together({workdir: config}, prepared)
    with hosts.failing_together():
        _refuse_if_diverged(workdir)
    return prepared


def _refuse_if_diverged(workdir: Workdir) -> None:
    if hosts.is_first() and (status := workdir.status())["state"] == "diverged":
        kept = f"The last good checkpoint, step {steps[-1]}, stays. " if (steps := workdir.steps()) else ""
        raise UserError(
            f"Training diverged: the loss stopped being finite at step {status['step']}, with learning rate "
            f"{status['learning_rate']:g}. {kept}Lower --config.train.learning_rate, in another --workdir."
        )


@contextlib.contextmanager
def claimed(config: ConfigDict, workdir: Workdir) -> Iterator[None]:
    """Holds the workdir against other trainers, having checked that it is one for this config."""
    with contextlib.ExitStack() as stack:
        if hosts.is_first():
            stack.enter_context(workdir.locked())
            records.refuse_other_settings(config, workdir)
        yield


def train_together(runs: Mapping[Workdir, ConfigDict], prepared: Prepared) -> None:
    """Trains into claimed workdirs whose configs differ in nothing that trains but the learning rate."""
    config = next(iter(runs.values()))
    if hosts.is_first():
        for workdir, own in runs.items():
            records.begin(own, prepared, workdir)
            if not prepared.splits["train"].has_photos:
                workdir.write_head(0, prepared.head_of_mean_counts(), {})
                workdir.write_status("finished", step=0)
    key = np.frombuffer(records.training_key(config, prepared).encode(), np.uint8)
    first_key, is_due = hosts.from_first((key, np.array([w.status()["state"] == "unfinished" for w in runs])))
    with hosts.failing_together():
        if not np.array_equal(key, first_key):
            raise UserError("This host's data or settings differ from host 0's. Give all the same command.")
    if not is_due.any():
        return

    from phrasecap_jax.training.loop import Run

    trials = [
        Run(w, own.train.learning_rate) for (w, own), due in zip(runs.items(), is_due, strict=True) if due
    ]
    build_trainer(config, prepared).train_all(trials, config.sweep.together)


def build_trainer(config: ConfigDict, prepared: Prepared) -> Trainer:
    from phrasecap_jax.training.loop import Trainer

    keep_compiled_programs()
    val = prepared.splits["val"]
    truth = language.reference_phrases(config, val.examples, prepared.language.phrases)

    def validate(head: Head) -> dict[str, float]:
        """By phrases and not by captions, so that the best checkpoint does not depend on the decoder."""
        ranking = PhraseRanking()
        for images, block in val.features.blocks():
            ranking.add(head.scores(block), truth.section(images))
        return ranking.result()

    scorer = build_scorer(config.model, config.train.batch_size)
    return Trainer(
        scorer, prepared.training_set(config), options(config.train, TrainOptions), config.seed, validate
    )
