"""Word classes by the exchange algorithm, which fits a class bigram model one word at a time."""

import numpy as np
from jaxtyping import Float, Int

from phrasecap_jax.ngrams import Ngrams

MOST_PASSES = 10
SETTLED = 0.002  # the search ends once a pass moves no more than this share of the running words


def x_log_x(x: Float[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
    """For whole numbers, with 0 log 0 = 0."""
    return x * np.log(np.maximum(x, 1))


def gains(
    pairs: Float[np.ndarray, "classes classes"],
    before: Float[np.ndarray, " classes"],
    after: Float[np.ndarray, " classes"],
    doubled: float,
) -> Float[np.ndarray, " classes"]:
    """What a word adds in each class to the log-likelihood, Σ N(c, d) log N(c, d) - 2 Σ N(c) log N(c).

    `pairs` counts the class bigrams without the word, `before` and `after` the classes of its neighbours,
    and `doubled` the times that it follows itself.
    """
    now, own = x_log_x(pairs), pairs.diagonal()
    changed = (x_log_x(pairs + after) - now) + (x_log_x(pairs.T + before) - now.T)
    np.fill_diagonal(changed, x_log_x(own + before + after + doubled) - now.diagonal())
    sizes = pairs.sum(axis=1) + before
    return changed.sum(axis=1) - 2 * (x_log_x(sizes + after.sum() + doubled) - x_log_x(sizes))


def exchange(bigrams: Ngrams, classes: int) -> Int[np.ndarray, " symbols_and_marks"]:
    """Each symbol's class. The sentence's end and start share one more class, the last."""
    first, second, counts = bigrams.contexts, bigrams.last, bigrams.counts.astype(float)
    uses = np.bincount(first, counts, bigrams.base)[: bigrams.symbols]
    commonest = np.argsort(-uses, kind="stable")
    class_of = np.full(bigrams.base, classes)
    class_of[commonest] = np.minimum(np.arange(bigrams.symbols), classes - 1)
    pairs = np.zeros((classes + 1, classes + 1))
    np.add.at(pairs, (class_of[first], class_of[second]), counts)

    is_double = first == second
    doubled = np.bincount(first[is_double], counts[is_double], bigrams.base)
    first, second, counts = first[~is_double], second[~is_double], counts[~is_double]
    left = _neighbours(second, first, counts, bigrams.base)
    right = _neighbours(first, second, counts, bigrams.base)
    for _ in range(MOST_PASSES):
        moved = 0
        for word in commonest[uses[commonest] > 0].tolist():
            before, after = (np.bincount(class_of[w], n, classes + 1) for w, n in (left[word], right[word]))
            old = class_of[word]
            _add(pairs, old, -before, -after, -doubled[word])
            class_of[word] = new = int(gains(pairs, before, after, doubled[word])[:classes].argmax())
            _add(pairs, new, before, after, doubled[word])
            moved += uses[word] * (new != old)
        if moved <= SETTLED * uses.sum():
            break
    return class_of


def _add(pairs: np.ndarray, class_: int, before: np.ndarray, after: np.ndarray, doubled: float) -> None:
    pairs[:, class_] += before
    pairs[class_] += after
    pairs[class_, class_] += doubled


def _neighbours(
    word: Int[np.ndarray, " n"], other: Int[np.ndarray, " n"], counts: Float[np.ndarray, " n"], words: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each word, the others that it is paired with, and how often."""
    order = np.argsort(word, kind="stable")
    cuts = np.searchsorted(word[order], np.arange(1, words))
    return list(zip(np.split(other[order], cuts), np.split(counts[order], cuts), strict=True))
