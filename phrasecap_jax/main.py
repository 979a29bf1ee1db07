"""The command line: flags, and the dispatch to a job."""

import errno
import importlib
import logging
import sys
from collections.abc import Sequence
from typing import NamedTuple

from absl import flags

from phrasecap_jax import interrupts
from phrasecap_jax.errors import UserError
from phrasecap_jax.jobs.request import Request


class Job(NamedTuple):
    summary: str
    flags: tuple[str, ...]
    arguments: str = ""


_TRAINING = ("config", "workdir", "distributed", "coordinator", "hosts", "host")
JOBS = {
    "": Job("Prepare, train, then score val and test. Run again, it resumes.", _TRAINING),
    "download": Job("Fetch weights and data, so that no later job needs the network.", ("config", "workdir")),
    "prepare": Job(
        "Put features, phrases and the language model in the cache.", ("config", "workdir", "shard")
    ),
    "train": Job("Train into a workdir, or resume.", _TRAINING),
    "eval": Job(
        "Score a checkpoint, or each as it appears.", ("workdir", "split", "step", "follow", "config")
    ),
    "sweep": Job("Run the config's grid, and choose on validation.", ("config", "workdir", "shard")),
    "caption": Job(
        "Caption photos and folders of them.", ("workdir", "format", "step", "config"), "PATH ..."
    ),
    "score": Job(
        "Score any system's captions.", ("captions", "references", "baseline", "meteor", "resamples")
    ),
    "config": Job("List a config's fields.", ("config",)),
}

_FLAGS = {
    "config": (
        flags.DEFINE_string,
        None,
        "FILE.py[:RECIPE] or NAME[:RECIPE]; --config.FIELD=VALUE changes a field",
    ),
    "workdir": (flags.DEFINE_string, None, "the model's folder (default: workdirs/DATA-RECIPE)"),
    "split": (flags.DEFINE_string, "val", "val (the default), test or train"),
    "step": (flags.DEFINE_string, "best", "best (the default), latest or a number"),
    "follow": (flags.DEFINE_bool, False, "score every checkpoint, until training ends"),
    "format": (flags.DEFINE_string, "tsv", "tsv (the default), or jsonl with the phrases and their scores"),
    "shard": (flags.DEFINE_string, None, "K/N: do the K-th of N shares of the work"),
    "distributed": (flags.DEFINE_bool, False, "train on the hosts that SLURM, MPI or a TPU pod provides"),
    "coordinator": (flags.DEFINE_string, None, "HOST:PORT of host 0, to name the hosts yourself"),
    "hosts": (flags.DEFINE_integer, None, "how many hosts there are"),
    "host": (flags.DEFINE_integer, None, "which one this is, from 0"),
    "captions": (flags.DEFINE_string, None, "COCO results JSON, or id<TAB>caption lines"),
    "references": (flags.DEFINE_string, None, "COCO annotations, Karpathy's JSON or a Flickr caption file"),
    "baseline": (flags.DEFINE_string, None, "a second output, to compare with a paired test"),
    "meteor": (flags.DEFINE_bool, False, "add METEOR, which needs Java and the meteor extra"),
    "resamples": (flags.DEFINE_integer, 1000, "for the bootstrap intervals (default: 1000)"),
}


def run(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status. A user's mistake is one message, with no traceback."""
    interrupts.install()
    _log_to_standard_error()
    try:
        _dispatch(sys.argv[1:] if argv is None else argv)
    except UserError as error:
        return _fail(str(error))
    except OSError as error:
        advice = " Free some space and run the same command again; earlier work is kept."
        return _fail(f"{error}." + advice * (error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)))
    except interrupts.Interrupted as stop:
        print(f"Stopped by {stop}. The same command resumes.", file=sys.stderr)
        return 128 + stop.signal_number
    return 0


def _dispatch(argv: Sequence[str]) -> None:
    overrides, rest = _split_overrides(argv)
    values = flags.FlagValues()
    values.set_gnu_getopt()
    for name, (define, default, description) in _FLAGS.items():
        define(name, default, description, flag_values=values)  # type: ignore[operator]
    words = [word for word in rest if word not in ("-h", "--help")]
    try:
        _, *positional = values(["phrasecap", *words])
    except flags.Error as error:
        raise UserError(f"{error}. See --help.") from error
    job, *arguments = positional or [""]
    if job not in JOBS:
        raise UserError(f"Unknown job {job!r}. Choose one of: {', '.join(filter(None, JOBS))}.")
    if not argv or words != rest:
        print(_usage(job))
        return
    given = [name for name in _FLAGS if values[name].present] + ["config"] * bool(overrides)
    unwanted = [f"--{name}" for name in given if name not in JOBS[job].flags]
    if unwanted := unwanted + ([] if JOBS[job].arguments else arguments):
        raise UserError(f"{job or 'The main job'} takes no {unwanted[0]}. See --help.")
    importlib.import_module(f"phrasecap_jax.jobs.{job or 'everything'}").run(
        Request(values, overrides, arguments)
    )


def _split_overrides(argv: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """They are typed by the config, which is not loaded yet, and for `eval` comes from the workdir."""
    overrides, rest, words = {}, [], list(argv)
    while words:
        if (word := words.pop(0)).startswith("--config."):
            name, equals, value = word.removeprefix("--config.").partition("=")
            if not equals:  # as in absl, the value is the next word, and a switch needs none
                value = words.pop(0) if words and not words[0].startswith("--") else "true"
            overrides[name] = value
        else:
            rest.append(word)
    return overrides, rest


def _usage(job: str) -> str:
    lines = [
        f"usage: phrasecap {job or '[JOB]'} [FLAG ...] {JOBS[job].arguments}".strip(),
        "",
        JOBS[job].summary,
        "",
    ]
    lines += [f"  --{name:<13}{_FLAGS[name][2]}" for name in JOBS[job].flags]
    if not job:
        lines += ["", "Jobs, each with its own --help:"]
        lines += [f"  {name:<15}{other.summary}" for name, other in JOBS.items() if name]
    return "\n".join(lines)


def _log_to_standard_error() -> None:
    logging.basicConfig(format="%(message)s", level=logging.WARNING, force=True)
    logging.getLogger("phrasecap_jax").setLevel(logging.INFO)


def _fail(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(run())
