import collections

import numpy as np
import pytest
import scipy.sparse

from phrasecap_jax.phrases import Phrase
from phrasecap_jax.text import word_vectors
from phrasecap_jax.text.word_vectors import hellinger_vectors, phrase_vectors, principal_components

WORDS = [a + b for a in "abcde" for b in "vwxyz"]


@pytest.fixture
def corpus():
    rng = np.random.default_rng(0)
    zipf = 1 / np.arange(1, 26)
    return [rng.choice(WORDS, rng.integers(12), p=zipf / zipf.sum()).tolist() for _ in range(200)]


def singles(words):
    return [Phrase((word,), "NP") for word in words]


@pytest.mark.parametrize("block_words", [50, 10**6])
def test_equals_a_dense_svd_of_plain_counts(corpus, block_words, monkeypatch):
    monkeypatch.setattr(word_vectors, "BLOCK_WORDS", block_words)
    context = [word for word, _ in collections.Counter(w for s in corpus for w in s).most_common(15)]
    counts = np.zeros((25, 15))
    for sentence in corpus:
        for i, word in enumerate(sentence):
            for j, other in enumerate(sentence):
                if 0 < abs(i - j) <= 3 and other in context:
                    counts[WORDS.index(word), context.index(other)] += 1
    u, s, _ = np.linalg.svd(np.sqrt(counts / counts.sum(axis=1, keepdims=True)))
    expected = u[:, :6] * s[:6]
    vectors = hellinger_vectors(corpus, WORDS, 6, window=3, context_words=15)
    np.testing.assert_allclose(vectors * np.sign((vectors * expected).sum(axis=0)), expected, atol=1e-4)


def test_the_randomised_svd_finds_the_leading_part_of_a_larger_matrix():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(150, 100)) / np.arange(1, 101) @ rng.normal(size=(100, 200))
    u, s, _ = np.linalg.svd(matrix)
    found = principal_components(scipy.sparse.csr_array(matrix), 10, seed=0)
    np.testing.assert_allclose(np.abs(found), np.abs(u[:, :10] * s[:10]), atol=0.01)


def test_numbers_share_a_vector_and_absent_words_get_zeros():
    vectors = hellinger_vectors([["2", "dogs"], ["15", "cats"]], ["2", "7", "dogs", "emu"], 400)
    assert vectors.shape == (4, 3)
    np.testing.assert_array_equal(vectors[0], vectors[1])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 1, 1, 0], atol=1e-5)


def test_a_phrase_is_the_mean_of_its_words_at_unit_scale():
    phrases = [Phrase(("a", "dog"), "NP"), Phrase(("a", "a", "dog"), "NP")]
    vectors = 30 * np.array([[1.0, -1], [1, 1]])
    np.testing.assert_allclose(
        phrase_vectors(phrases, ["dog", "a"], vectors, 2, 0), [[1, 0], [1, 1 / 3]], 1e-6
    )


def test_wider_hellinger_vectors_are_truncated(corpus):
    wide = hellinger_vectors(corpus, WORDS, 12)
    expected = wide[:, :4] / np.sqrt(np.mean(wide[:, :4] ** 2))
    np.testing.assert_allclose(phrase_vectors(singles(WORDS), WORDS, wide, 4, 0), expected, atol=1e-3)


def test_other_wide_vectors_keep_their_geometry():
    rng = np.random.default_rng(0)
    wide = np.c_[np.zeros((25, 3)), rng.normal(size=(25, 3)) @ rng.normal(size=(3, 7))]
    narrow = phrase_vectors(singles(WORDS), WORDS, wide, 3, 0)
    np.testing.assert_allclose(narrow @ narrow.T, wide @ wide.T * 75 / np.sum(wide**2), atol=1e-4)


def test_noise_fills_missing_columns_and_unknown_words():
    found = phrase_vectors(singles(["a", "zero", "absent"]), ["a", "zero"], np.array([[5.0], [0]]), 400, 0)
    assert found[0, 0] == 1
    np.testing.assert_allclose([found[0, 1:].std(), *found[1:].std(axis=1)], word_vectors.NOISE, rtol=0.15)


def test_an_empty_corpus_leaves_only_noise():
    found = phrase_vectors(singles(["a"]), ["a"], hellinger_vectors([], ["a"], 8), 8, 0)
    assert found.shape == (1, 8)
    assert 0 < np.abs(found).max() < 0.1
