"""METEOR 1.5 (Denkowski and Lavie 2014). The official jar aligns; pooling here lets images be resampled."""

import importlib.util
import logging
import pathlib
import shutil
import subprocess
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Float

log = logging.getLogger(__name__)

# The jar's parameters for English.
ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])  # exact, stem, synonym, paraphrase
_COLUMNS = 23
_JAVA_OPTIONS = ("-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US")


def is_installed() -> bool:
    return bool(shutil.which("java") and importlib.util.find_spec("pycocoevalcap"))


def statistics(
    pairs: Iterable[tuple[Sequence[str], Sequence[Sequence[str]]]],
) -> Float[np.ndarray, "pairs 23"] | None:
    """The jar's counts for each pair of a caption's and its references' words; None if it cannot be run.

    In order, each for the caption and then the reference: words; function words; for each stage, matched
    content words and matched function words. Then chunks, and again for each side, matched words.
    """
    # No token holds a line break or "|||", which the protocol reserves.
    requests = [
        " ||| ".join(["SCORE", *map(" ".join, [*references, caption])]) for caption, references in pairs
    ]
    try:
        counts = _ask_jar(requests)
    except OSError as error:
        log.warning("METEOR is left out: %s", error)
        return None
    perfect = (counts[:, -2:] == counts[:, :2]).all(axis=1) & (counts[:, -3] == 1)
    counts[perfect, -3] = 0  # a sentence that matches whole and in order is not fragmented
    return counts


def scores(totals: Float[np.ndarray, "23 *samples"]) -> dict[str, Float[np.ndarray, "*samples"]]:
    """METEOR = (1 - γ (chunks / matches)^β) · P R / (α P + (1 - α) R), content words weighing δ."""
    words, function_words, chunks, matches = totals[:2], totals[2:4], totals[-3], totals[-2:].mean(axis=0)
    matched = np.tensordot(STAGE_WEIGHTS, totals[4:-3].reshape(4, 2, *words.shape), axes=1)
    weight = DELTA * (words - function_words) + (1 - DELTA) * function_words
    precision, recall = (DELTA * matched[0] + (1 - DELTA) * matched[1]) / np.maximum(weight, 1e-15)
    mean = precision * recall / np.maximum(ALPHA * precision + (1 - ALPHA) * recall, 1e-15)
    return {"meteor": (1 - GAMMA * (chunks / np.maximum(matches, 1)) ** BETA) * mean}


def _ask_jar(requests: Sequence[str]) -> Float[np.ndarray, "requests 23"]:
    jar = _find_jar()
    java = shutil.which("java")
    if java is None:
        raise FileNotFoundError("it needs Java, and there is no `java` on the PATH.")
    finished = subprocess.run(
        [java, *_JAVA_OPTIONS, "-jar", jar.name, "-", "-", "-stdio", "-l", "en", "-norm"],
        input="\n".join([*requests, ""]),
        cwd=jar.parent,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    rows = [row for row in map(str.split, finished.stdout.splitlines()) if len(row) == _COLUMNS]
    if finished.returncode or len(rows) != len(requests):
        complaint = " ".join((finished.stderr or finished.stdout).split())[:200]
        raise ChildProcessError(f"Java ended with status {finished.returncode}: {complaint}")
    return np.array(rows, float)


def _find_jar() -> pathlib.Path:
    package = importlib.util.find_spec("pycocoevalcap")
    for folder in (package and package.submodule_search_locations) or ():
        if (jar := pathlib.Path(folder, "meteor", "meteor-1.5.jar")).exists():
            return jar
    raise FileNotFoundError("its jar comes with the `meteor` extra, which is not installed.")
