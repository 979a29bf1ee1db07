"""Runs the config's grid, ranks the trials on validation, and scores the winner on test."""

from typing import Any

from phrasecap_jax import files
from phrasecap_jax.errors import UserError
from phrasecap_jax.jobs.request import Request
from phrasecap_jax.pipeline.sweeping import Outcome, Sweep
from phrasecap_jax.report.sweep import write_csv, write_plot
from phrasecap_jax.report.tables import format_table, headline


def run(request: Request) -> None:
    config = request.config()
    folder, metric = request.workdir(config, "-sweep").path, config.sweep.metric
    sweep = Sweep(config, folder)
    shard = request.shard()
    for outdated in ("winner.json", "sweep.csv", "sweep.png"):
        (folder / outdated).unlink(missing_ok=True)
    sweep.run(shard)
    outcomes = sweep.outcomes()
    print(
        format_table([o.trial.settings | {"state": o.state} | headline(o.scores, metric) for o in outcomes])
    )
    if waiting := sum(outcome.state == "unfinished" for outcome in outcomes):
        print(f"\nNo winner yet: {waiting} of {len(outcomes)} trials wait for other shards.")
        return

    rows = list(map(_row, outcomes))
    axes = {
        name: list(dict.fromkeys(t.settings[name] for t in sweep.trials)) for name in sweep.trials[0].settings
    }
    write_csv(folder / "sweep.csv", rows)
    write_plot(folder / "sweep.png", rows, axes, metric)
    best = outcomes[0]
    if best.state != "finished":
        raise UserError("Every trial diverged. Lower the learning rates in sweep.grid.")
    test = sweep.score_on_test(best.trial)
    winner = {
        "workdir": rows[0]["workdir"],
        "settings": best.trial.settings,
        "val": best.scores,
        "test": test,
    }
    files.write_json(folder / "winner.json", winner)
    print(f"\nThe winner by validation {metric} is {best.trial.workdir}.")
    if test:
        print(format_table([{"split": "test"} | headline(test)]))


def _row(outcome: Outcome) -> dict[str, Any]:
    numbers = {
        name: value for name, value in outcome.scores.items() if isinstance(value, float) or name == "step"
    }
    workdir = f"trials/{outcome.trial.workdir.path.name}"
    return outcome.trial.settings | {"state": outcome.state} | numbers | {"workdir": workdir}
