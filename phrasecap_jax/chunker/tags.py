"""Chunks as one tag a word (IOBES), and the search for a sentence's best tags."""

from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

Span = tuple[str, int, int]  # kind, start, stop

# Tag 0. It stands before and after each sentence, so that its transitions score the first and last tags.
EDGE = "edge"


def tags_of(spans: Iterable[Span], length: int) -> list[str]:
    """A chunk's words are tagged Begin, Inside and End, or Single; other words are Outside."""
    tags = ["O"] * length
    for kind, start, stop in spans:
        places = "S" if stop - start == 1 else "B" + "I" * (stop - start - 2) + "E"
        tags[start:stop] = [f"{place}-{kind}" for place in places]
    return tags


def may_follow(tags: Sequence[str]) -> Bool[np.ndarray, "previous next"]:
    """An open chunk must go on, and only an open chunk can."""
    left_open = np.array([tag[2:] if tag[0] in "BI" else "" for tag in tags])
    continued = np.array([tag[2:] if tag[0] in "IE" else "" for tag in tags])
    return left_open[:, None] == continued


def viterbi(
    scores: Float[np.ndarray, "length tags sentences"], transitions: Float[np.ndarray, "tags tags"]
) -> Int[np.ndarray, "length sentences"]:
    """The tags that maximise Σ_t transitions[tag_t-1, tag_t] + scores[t, tag_t], from edge to edge."""
    best = scores.copy()
    best[0] += transitions[0, :, None]
    for t in range(1, len(best)):
        best[t] += (best[t - 1, :, None] + transitions[:, :, None]).max(axis=0)
    # Finding each winner's predecessor again is cheaper than an argmax for every tag on the way out.
    path = np.zeros((len(best) + 1, best.shape[2]), np.intp)
    for t in reversed(range(len(best))):
        path[t] = (best[t] + transitions[:, path[t + 1]]).argmax(axis=0)
    return path[:-1]
