"""The command line: flags, and the dispatch to a job."""

import atexit
import errno
import gc
import importlib
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence

from absl import flags

from phrasecap_jax import interrupts
from phrasecap_jax.errors import PartlyDone, UserError
from phrasecap_jax.jobs.catalogue import FLAGS, JOBS, usage
from phrasecap_jax.jobs.request import Request

CLOSED_PIPE = 141  # what shells report for SIGPIPE


def run(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status. A user's mistake is one message, with no traceback."""
    interrupts.install()
    _log_to_standard_error()
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected, it would be in Windows' code page
        errors = "backslashreplace" if os.name == "nt" else "surrogateescape"
        sys.stdout.reconfigure(encoding="utf-8", errors=errors, newline="")
    try:
        _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except BrokenPipeError:  # as into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits
        return CLOSED_PIPE
    except PartlyDone as outcome:
        print(outcome, file=sys.stderr)
        return 1
    except UserError as error:
        return _fail(str(error))
    except OSError as error:
        advice = " Free some space and run the same command again; earlier work is kept."
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        return _fail(f"{error}.{advice if is_full else ''}")
    except interrupts.Interrupted as stop:
        print(f"Stopped by {stop}. The same command resumes.", file=sys.stderr)
        return 128 + stop.signal_number
    return 0


def _dispatch(argv: Sequence[str]) -> None:
    overrides, rest = _split_overrides(argv)
    values = flags.FlagValues()
    values.set_gnu_getopt()
    for flag in FLAGS.values():
        flag.define(flag.name, flag.default, flag.help, flag_values=values)
    words = [word for word in rest if word not in ("-h", "--help")]
    try:
        _, *positional = values(["phrasecap", *words])
    except flags.Error as error:
        raise UserError(f"{error}. See --help.") from error
    job, *arguments = positional or [""]
    hint = "Put no space after a comma." if any(word.endswith(",") for word in argv) else ""
    if job not in JOBS:
        jobs = ", ".join(filter(None, JOBS))
        raise UserError(f"Unknown job {job!r}. {hint or f'Choose one of: {jobs}.'}")
    if not argv or words != rest:
        print(usage(job))
        return
    for flag in JOBS[job].flags:
        values.set_default(flag.name, flag.default)
    given = [name for name in FLAGS if values[name].present] + ["config"] * bool(overrides)
    unwanted = [f"--{name}" for name in given if name not in [flag.name for flag in JOBS[job].flags]]
    if unwanted := unwanted + ([] if JOBS[job].arguments else arguments):
        raise UserError(f"{job or 'The main job'} takes no {unwanted[0]}. {hint or 'See --help.'}")
    if job in ("caption", "search"):
        _collect_garbage_seldom()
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


def _collect_garbage_seldom() -> None:
    """Searching JAX's modules and the phrases for cycles would take a fifth of the time for one photo."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _log_to_standard_error() -> None:
    warned: set[int] = set()

    def is_news(record: logging.LogRecord) -> bool:
        """A file that is read again, as `caption` does before each save, gives the same warning again."""
        is_repeat = (message := hash(record.getMessage())) in warned
        if record.levelno >= logging.WARNING:
            warned.add(message)
        return not is_repeat

    logging.basicConfig(format="%(message)s", level=logging.WARNING, force=True)
    logging.root.handlers[0].addFilter(is_news)
    logging.getLogger("phrasecap_jax").setLevel(logging.INFO)
    warnings.filterwarnings("ignore", module="PIL")  # they name no file, and a photo that fails is reported


def _fail(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(run())
