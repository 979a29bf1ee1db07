"""Scores one checkpoint, or each one as it appears."""

import json
import logging
import time
from typing import Any

from ml_collections import ConfigDict

from phrasecap_jax.config import default_config, fields
from phrasecap_jax.curves import write_curves
from phrasecap_jax.errors import UserError
from phrasecap_jax.jobs.request import Request
from phrasecap_jax.pipeline.evaluation import Benchmark
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.workdir import Workdir

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5


def run(request: Request) -> None:
    workdir, flags = request.workdir(), request.flags
    if flags.follow:
        if flags.step != "best":
            raise UserError("--follow scores every checkpoint, so it takes no --step.")
        return _follow(request, workdir)
    config, variant = _config_and_variant(request, workdir)
    model = Model.load(workdir, flags.step, config)
    variant = variant if flags.step == "best" else _at_step(model, variant)
    benchmark = Benchmark.read(model, flags.split)
    print(json.dumps(benchmark.evaluate(model, variant), indent=1))
    return log.info("Wrote %s.", benchmark.folder(model, variant))


def _follow(request: Request, workdir: Workdir) -> None:
    """Prints a line of JSON for each checkpoint. A trainer that is away, as in a requeue, is waited for."""
    heard_at, training_key, benchmark = time.monotonic(), None, None
    config = fields.overridden(
        default_config(""), {k: v for k, v in request.overrides.items() if k.startswith("eval.")}
    )
    curves: dict[int, dict[str, float]] = {}
    while True:
        if workdir.exists and training_key != (training_key := workdir.record()["training_key"]):
            (config, variant), benchmark, curves = _config_and_variant(request, workdir), None, {}
        state = workdir.status()["state"]  # read before the steps, so that the last one cannot slip by
        for step in workdir.steps() if training_key else ():
            if step not in curves:
                model = Model(workdir, config, step)
                benchmark = benchmark or Benchmark.read(model, request.flags.split)
                scores = benchmark.evaluate_once(model, _at_step(model, variant))
                print(json.dumps(scores), flush=True)
                curves[step] = _numbers(scores)
                write_curves(benchmark.folder(model, "-".join(filter(None, ("curves", variant)))), curves)
                heard_at = time.monotonic()
        if training_key and state != "unfinished":
            return log.info("Training has %s, and every checkpoint is scored.", state)
        if time.monotonic() - heard_at > config.eval.patience_seconds:
            raise UserError(
                f"No new checkpoint in {workdir} for {config.eval.patience_seconds:g} seconds "
                "(eval.patience_seconds), and training has not finished."
            )
        time.sleep(POLL_SECONDS)


def _config_and_variant(request: Request, workdir: Workdir) -> tuple[ConfigDict, str]:
    """Changed settings name a folder of their own, so that the model's own scores stay."""
    config, changes = request.config_of(workdir)
    changes.pop("eval.patience_seconds", None)
    return config, fields.folder_name(changes)


def _at_step(model: Model, variant: str) -> str:
    return "-".join(filter(None, (f"step{model.step}", variant)))


def _numbers(scores: dict[str, Any]) -> dict[str, float]:
    return {
        f"{scores['evaluated']}/{name}": value for name, value in scores.items() if isinstance(value, float)
    }
