"""How well phrase scores retrieve each image's reference phrases, summed over blocks of images.

`truth` lists an image's phrase ids once for each time that its references use them. RARE stands for a
phrase outside the phrase set, which no scorer can retrieve.
"""

import collections
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float, Int

from phrasecap_jax.phrases import RARE, Ragged

LEBRET_TOP = {"NP": 20, "VP": 5, "PP": 5}


class PhraseRecall:
    """Lebret's Table 3: the share of reference phrases among the `top[kind]` best phrases of their kind."""

    def __init__(self, kinds: Sequence[str], top: Mapping[str, int] = LEBRET_TOP) -> None:
        self._kinds = np.asarray(kinds, str)
        self._top = {kind: count for kind, count in top.items() if kind in self._kinds}
        self._found: collections.Counter[str] = collections.Counter()
        self._wanted: collections.Counter[str] = collections.Counter()

    def add(self, scores: Float[np.ndarray, "images phrases"], truth: Ragged) -> None:
        images, phrases, uses = _known_phrases(scores, truth)
        if self._top:  # word pairs have none of these kinds, and get no recall
            self._count("recall_strict", 0, np.count_nonzero(truth.values == RARE))
        for kind, top in self._top.items():
            columns = np.flatnonzero(self._kinds == kind)
            chosen = self._kinds[phrases] == kind
            ranks = _ranks(scores[:, columns], images[chosen], np.searchsorted(columns, phrases[chosen]))
            found = ranks <= top
            for key in (f"recall_{kind.lower()}", "recall"):
                self._count(key, uses[chosen][found].sum(), uses[chosen].sum())
            self._count("recall_strict", found.sum(), len(found))

    def result(self) -> dict[str, float]:
        """`recall` and `recall_KIND` count every use of a phrase in the set.

        `recall_strict` counts such a phrase once an image, and every RARE phrase as a miss.
        """
        return {key: self._found[key] / wanted for key, wanted in sorted(self._wanted.items()) if wanted}

    def _count(self, key: str, found: int | np.integer, wanted: int | np.integer) -> None:
        self._found[key] += int(found)
        self._wanted[key] += int(wanted)


class PhraseRanking:
    """Precision and recall of the `top` best phrases, and average precision, as means over images.

    Each phrase in the set counts once an image. An image with none is left out.
    """

    def __init__(self, top: int = 10) -> None:
        self._top = top
        self._sums = np.zeros(3)
        self._images = 0

    def add(self, scores: Float[np.ndarray, "images phrases"], truth: Ragged) -> None:
        images, phrases, _ = _known_phrases(scores, truth)
        ranks = _ranks(scores, images, phrases)
        ranks = ranks[np.lexsort((ranks, images))]
        true_so_far = np.arange(1, len(images) + 1) - np.searchsorted(images, images)
        share = 1 / np.bincount(images)[images]
        found = ranks <= self._top
        retrieved = min(self._top, scores.shape[1])
        self._sums += [found.sum() / retrieved, share @ found, share @ (true_so_far / ranks)]
        self._images += len(np.unique(images))

    def result(self) -> dict[str, float]:
        keys = (f"precision_at_{self._top}", f"recall_at_{self._top}", "mean_average_precision")
        return dict(zip(keys, (self._sums / self._images).tolist(), strict=True)) if self._images else {}


def _known_phrases(
    scores: Float[np.ndarray, "images phrases"], truth: Ragged
) -> tuple[Int[np.ndarray, " pairs"], Int[np.ndarray, " pairs"], Int[np.ndarray, " pairs"]]:
    """The distinct pairs of an image and a phrase in the set, by image, and the uses of each."""
    if len(truth) != len(scores):
        raise ValueError(f"There are scores for {len(scores)} images but phrases for {len(truth)}.")
    phrases, uses = truth.distinct()
    return phrases.owners, phrases.values, uses


def _ranks(
    scores: Float[np.ndarray, "images phrases"],
    images: Int[np.ndarray, " pairs"],
    phrases: Int[np.ndarray, " pairs"],
) -> Int[np.ndarray, " pairs"]:
    """Each phrase's place in its image's ranking, from 1. Ties go to the lower id, and NaN comes last."""
    ranks = np.empty(len(images), int)
    bounds = np.searchsorted(images, np.arange(len(scores) + 1))
    for row, start, stop in zip(scores, bounds[:-1], bounds[1:], strict=True):
        costs, wanted = -row, phrases[start:stop]
        ascending = np.sort(costs)  # several times faster than argsort
        better = np.searchsorted(ascending, costs[wanted])
        equal = np.searchsorted(ascending, costs[wanted], side="right") - better
        for tied in np.flatnonzero(equal > 1).tolist():
            earlier, cost = costs[: wanted[tied]], costs[wanted[tied]]
            better[tied] += np.count_nonzero(np.isnan(earlier) if np.isnan(cost) else earlier == cost)
        ranks[start:stop] = better + 1
    return ranks
