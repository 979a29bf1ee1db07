"""The jobs, their flags and their help."""

from collections.abc import Callable
from typing import Any, NamedTuple

from absl.flags import DEFINE_bool, DEFINE_integer, DEFINE_multi_string, DEFINE_string


class Flag(NamedTuple):
    name: str
    value: str  # how the help shows it; a switch has none
    help: str
    default: Any = None

    @property
    def define(self) -> Callable[..., Any]:
        kinds: dict[str, Any] = {"": DEFINE_bool, "N": DEFINE_integer, "WORDS": DEFINE_multi_string}
        return kinds.get(self.value, DEFINE_string)


class Job(NamedTuple):
    summary: str
    flags: tuple[Flag, ...]
    arguments: str = ""


def _switch(name: str, help: str) -> Flag:
    return Flag(name, "", help, False)


_CONFIG = Flag("config", "NAME", "NAME[:RECIPE] or FILE.py[:RECIPE], such as custom")
_OWN_CONFIG = Flag("config", "FILE", "needed only if it registers an encoder or data set")
_NEW_WORKDIR = Flag("workdir", "DIR", "the model's folder (default: workdirs/DATA-RECIPE)")
_WORKDIR = Flag("workdir", "DIR", "the model's folder, or an exported model")
_STEP = Flag("step", "STEP", "the checkpoint: best (the default), latest or a number", "best")
_SHARD = Flag("shard", "K/N", "do the K-th of N shares of the work")
_PAGE = (
    Flag("html", "FILE", "also write a page to look at"),
    _switch("show_training_photos", "put each phrase's supporting photos on the page"),
)
_TRAINING = (
    _CONFIG,
    _NEW_WORKDIR,
    _switch("distributed", "train on the hosts of SLURM, MPI or a TPU pod"),
    Flag("coordinator", "ADDRESS", "HOST:PORT of host 0, to name the hosts yourself"),
    Flag("hosts", "N", "how many hosts there are"),
    Flag("host", "N", "which one this is, from 0"),
)
_CAPTION = (
    _WORKDIR,
    Flag("output", "FILE", "a .csv, .tsv, .jsonl or .json; your edits are kept"),
    Flag("format", "NAME", "tsv, csv, jsonl, coco, or txt files beside the photos"),
    _switch("overwrite", "replace your edits, and files that are yours"),
    Flag("top", "N", "how many captions to give for each photo", 1),
    Flag("ban", "WORDS", "words that no caption may hold, with commas between", ()),
    Flag("require", "WORDS", "words that every caption must hold", ()),
    Flag("length", "N", "how many words a caption should have", 0),
    _switch("explain", "add the phrases, and the training photos behind them"),
    *_PAGE,
    _STEP,
    _OWN_CONFIG,
)
_SEARCH = (
    _WORKDIR,
    Flag("query", "TEXT", "a phrase or a sentence"),
    Flag("top", "N", "how many photos to list (default: all)"),
    Flag("format", "NAME", "tsv (the default) or jsonl", "tsv"),
    _STEP,
    _OWN_CONFIG,
)
_EVAL = (
    _WORKDIR,
    Flag("split", "NAME", "val (the default), test or train", "val"),
    _STEP,
    _switch("follow", "score every checkpoint, until training ends"),
    *_PAGE,
    Flag("config", "NAME", "score on this config's data instead"),
)
_SCORE = (
    Flag("captions", "FILE", "COCO results JSON, or id<TAB>caption lines"),
    Flag("references", "FILE", "COCO annotations, Karpathy's JSON or Flickr captions"),
    Flag("baseline", "FILE", "a second output, to compare with a paired test"),
    _switch("meteor", "add METEOR, which needs Java and the meteor extra"),
    Flag("resamples", "N", "for the bootstrap intervals (default: 1000)", 1000),
)

JOBS = {
    "": Job("Prepare, train, then score val and test. Run again, it resumes.", _TRAINING),
    "caption": Job("Caption photos and folders of them.", _CAPTION, "PATH ..."),
    "search": Job("Rank photos by how well they fit a phrase or a sentence.", _SEARCH, "PATH ..."),
    "export": Job("Write a small model that is safe to hand on.", (_WORKDIR, _STEP, _OWN_CONFIG), "OUT"),
    "eval": Job("Score a checkpoint, or each as it appears.", _EVAL),
    "score": Job("Score any system's captions.", _SCORE),
    "download": Job("Fetch weights and data, so that no later job needs the network.", _TRAINING[:2]),
    "prepare": Job("Put features, phrases and the language model in the cache.", (*_TRAINING[:2], _SHARD)),
    "train": Job("Train into a workdir, or resume.", _TRAINING),
    "sweep": Job("Run the config's grid, and choose on validation.", (*_TRAINING[:2], _SHARD)),
    "config": Job("List a config's fields.", (_CONFIG,)),
}
FLAGS = {flag.name: flag for job in JOBS.values() for flag in job.flags}


def usage(name: str) -> str:
    """Within 80 columns and 24 lines."""
    job = JOBS[name]
    lines = [f"usage: phrasecap {name or '[JOB]'} [FLAG ...] {job.arguments}".strip(), job.summary, ""]
    shown = {f"--{flag.name}={flag.value}".rstrip("="): flag.help for flag in job.flags}
    if _CONFIG in job.flags:
        shown["--config.FIELD=VALUE"] = "change a field, such as data.path"
    elif name in ("caption", "eval"):
        shown["--config.FIELD=VALUE"] = "change a field, such as decoder.beam_width"
    if not name:
        shown = {flag: help for flag, help in shown.items() if flag.startswith(("--config", "--workdir"))}
    lines += [f"  {flag:<22} {help}" for flag, help in shown.items()]
    if not name:
        lines += ["", "Jobs, each with its own --help. The main job also takes the flags of train."]
        lines += [f"  {other:<10}{JOBS[other].summary}" for other in JOBS if other]
    return "\n".join(lines)
