"""Scores one checkpoint, or each one as it appears."""

import json
import logging
import pathlib
import time

from ml_collections import ConfigDict

from phrasecap_jax.config import default_config, fields
from phrasecap_jax.curves import write_curves
from phrasecap_jax.errors import UserError
from phrasecap_jax.jobs.request import Request
from phrasecap_jax.pipeline.evaluation import Benchmark
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.serving import pages
from phrasecap_jax.workdir import Workdir

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
PATIENCE = "eval.patience_seconds"


def run(request: Request) -> None:
    flags = request.flags
    if flags.follow and (flags.step != "best" or flags.html):
        raise UserError("--follow scores every checkpoint, so it takes no --step and no --html.")
    page = request.page()
    if flags.follow:
        _follow(request, request.workdir())
    else:
        _score_one(request, request.workdir(), page)


def _score_one(request: Request, workdir: Workdir, page: pathlib.Path | None) -> None:
    config, changes = _config_and_changes(request, workdir)
    model = Model.load(workdir, request.flags.step, config)
    tags = "" if request.flags.step == "best" else f"step{model.step}", changes
    benchmark = Benchmark.read(model, request.flags.split)
    # A page decodes every photo again for its alternatives, so it makes do with scores that are there.
    scores = (benchmark.evaluate_once if page else benchmark.evaluate)(model, *tags)
    print(json.dumps(scores, indent=1))
    log.info("The captions and scores are in %s.", benchmark.folder(model, *tags))
    if page:
        # Another data set's training split is no request for the model's own photos.
        is_asked = request.flags.show_training_photos or (request.flags.split == "train" and not changes)
        pages.write_eval_page(page, model, benchmark, scores, show_training_photos=is_asked)


def _follow(request: Request, workdir: Workdir) -> None:
    """A trainer that is away, as in a requeue, is waited for. Any save of its own counts as a sign of life."""
    given = {name: value for name, value in request.overrides.items() if name == PATIENCE}
    patience = fields.overridden(default_config(""), given).eval.patience_seconds
    follower, heard, heard_at = None, None, time.monotonic()
    while True:
        if workdir.exists:
            if follower is None or follower.training_key != workdir.record()["training_key"]:
                follower = _Follower(request, workdir)
                patience = follower.config.eval.patience_seconds
            state = workdir.status()["state"]  # read before the steps, so that the last one cannot slip by
            follower.catch_up()
            if state != "unfinished":
                break
            if (news := (len(follower.curves), workdir.last_saved())) != heard:
                heard, heard_at = news, time.monotonic()
        if time.monotonic() - heard_at > patience:
            raise UserError(f"No new checkpoint in {workdir} for {patience:g} seconds ({PATIENCE}).")
        time.sleep(POLL_SECONDS)
    log.info("Training has %s, and every checkpoint is scored.", state)


class _Follower:
    """Scores the checkpoints of one training, and prints a line of JSON for each."""

    def __init__(self, request: Request, workdir: Workdir) -> None:
        self.workdir, self.split = workdir, request.flags.split
        self.training_key = workdir.record()["training_key"]
        self.config, self.changes = _config_and_changes(request, workdir)
        self.benchmark: Benchmark | None = None
        self.curves: dict[int, dict[str, float]] = {}

    def catch_up(self) -> None:
        for step in sorted(set(self.workdir.steps()) - self.curves.keys()):
            model = Model(self.workdir, self.config, step)
            self.benchmark = self.benchmark or Benchmark.read(model, self.split)
            scores = self.benchmark.evaluate_once(model, f"step{step}", self.changes)
            print(json.dumps(scores), flush=True)
            self.curves[step] = {f"{self.split}/{k}": v for k, v in scores.items() if isinstance(v, float)}
            write_curves(self.benchmark.folder(model, "curves", self.changes), self.curves)


def _config_and_changes(request: Request, workdir: Workdir) -> tuple[ConfigDict, str]:
    """Changed settings name a folder of their own, so that the model's own scores stay."""
    config, changes = request.config_of(workdir)
    changes.pop(PATIENCE, None)
    return config, fields.folder_name(changes)
