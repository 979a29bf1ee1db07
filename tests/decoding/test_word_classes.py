import collections
import math

import numpy as np
import pytest

from phrasecap_jax.decoding import word_classes
from phrasecap_jax.ngrams import Ngrams
from phrasecap_jax.phrases import Ragged


def log_likelihood(sentences, class_of):
    """Σ log P(class | the class before) + log P(word | class), with "." for both ends of a sentence."""
    class_of = {**dict(enumerate(class_of)), ".": "."}
    steps = [pair for s in sentences for pair in zip([".", *s], [*s, "."], strict=True)]
    pairs = collections.Counter((class_of[a], class_of[b]) for a, b in steps)
    words, classes = (
        collections.Counter(b for _, b in steps),
        collections.Counter(class_of[b] for _, b in steps),
    )
    return sum(
        math.log(pairs[class_of[a], class_of[b]] / classes[class_of[a]] * words[b] / classes[class_of[b]])
        for a, b in steps
    )


def classes_of(sentences, words, classes):
    return word_classes.exchange(Ngrams.count(Ragged.from_lists(sentences), words, 2), classes)[
        :words
    ].tolist()


@pytest.mark.parametrize("seed", range(6))
def test_no_move_of_one_word_makes_the_sentences_likelier(seed):
    rng = np.random.default_rng(seed)
    sentences = [rng.integers(9, size=rng.integers(1, 6)).tolist() for _ in range(25)]
    found = classes_of(sentences, 9, 3)
    moved = ([*found[:word], class_, *found[word + 1 :]] for word in range(9) for class_ in range(3))
    assert max(log_likelihood(sentences, other) for other in moved) == pytest.approx(
        log_likelihood(sentences, found)
    )


def test_it_finds_the_best_of_all_clusterings_of_a_tiny_language():
    sentences = [[article, noun, verb] for article in (0, 1) for noun in (2, 3) for verb in (4, 5)]
    found = classes_of(sentences, 6, 3)
    best = max(log_likelihood(sentences, other) for other in np.ndindex(*[3] * 6))
    assert log_likelihood(sentences, found) == pytest.approx(best)
    assert found[::2] == found[1::2]
