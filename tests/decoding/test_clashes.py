import collections
import itertools
import math

import numpy as np
import pytest

from phrasecap_jax.decoding import clashes
from phrasecap_jax.decoding.ngram_index import NgramIndex
from tests.decoding.corpus import extract, random_images


def learn(images):
    phrases, sentences, _, per_image = extract(images)
    index, image = NgramIndex(phrases), np.repeat(range(len(images)), per_image)
    return index, clashes.Clashes.learn(index.coded(sentences), index, image)


def shortfall(observed, expected):
    return max(math.log((expected / 2 + 1) / (observed + 1)), 0)


def test_rivals_are_words_that_share_images_but_not_captions():
    images = [[["a", "red", "bike"], ["a", "bicycle"], ["a", "red", "bicycle"]]] * 9
    images += [[["a", "bike", "bicycle"]], *random_images(0)]
    index, found = learn(images)
    within, across = collections.Counter(), collections.Counter()
    for captions in (captions for captions in images if len(captions) > 1):
        within.update(pair for words in captions for pair in itertools.permutations(words, 2))
        for one, other in itertools.permutations(captions, 2):
            for pair in itertools.product(one, other):
                across[pair] += 1 / (len(captions) - 1)
    wanted = [[shortfall(within[a, b], across[a, b]) for b in index.words] for a in index.words]
    np.testing.assert_allclose(found.rivals[:-1, :-1], wanted, atol=1e-5)
    bike, bicycle, red = map(index.words.index, ("bike", "bicycle", "red"))
    assert found.rivals[bike, bicycle] == pytest.approx(math.log(9 / 2 + 1))
    assert found.rivals[red, bike] == 0


def test_skips_are_pairs_that_a_bigram_chain_makes_and_people_do_not():
    images = [[["sits", "on", "the", "bench"], ["looks", "at", "the", "camera"]]] * 8 + random_images(1)
    index, found = learn(images)
    marked = [["BOS", *(w if w in index.words else "?" for w in s), "EOS"] for s in itertools.chain(*images)]
    apart = {
        d: collections.Counter(p for s in marked for p in zip(s, s[d:], strict=False)) for d in range(1, 5)
    }
    firsts, expected = collections.Counter(first for first, _ in apart[1].elements()), apart[1]
    for distance, table in zip(clashes.DISTANCES, found.skips, strict=True):
        before, expected = expected, collections.Counter()
        for ((a, b), paths), ((c, d), count) in itertools.product(before.items(), apart[1].items()):
            expected[a, d] += (b == c) * paths * count / firsts[c]
        wanted = [
            [shortfall(apart[distance][a, b], expected[a, b]) for b in index.words] for a in index.words
        ]
        np.testing.assert_allclose(table[:-1, :-1], wanted, atol=1e-5)
    said = [["BOS", "sits", "on", "the", last] for last in ("bench", "camera")]
    words = np.array([list(map(index.words.index, sentence)) for sentence in said]).T
    assert found.of(words)[0][0] == 0
    assert found.of(words)[0][1] > math.log(4 / 2 + 1)


def test_the_tables_are_bounded_and_rarer_words_clash_with_nothing(monkeypatch):
    monkeypatch.setattr(clashes, "COMMON_WORDS", 4)
    index, found = learn([[["a", "bike"], ["a", "bicycle"], ["a", "bicycle"]]] * 9)
    assert found.skips.shape == (3, 5, 5)
    words = np.array([[index.start], *([index.words.index(word)] for word in ("bicycle", "a", "bike"))])
    assert found.of(words) == (0, 0)
