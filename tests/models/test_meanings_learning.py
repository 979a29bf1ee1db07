import numpy as np
import pytest
import scipy.sparse

from phrasecap_jax.models.meaning_regression import Seen, from_photos, from_texts, phrase_weights, ridge
from phrasecap_jax.phrases import Ragged

WORDS, SIZE = 60, 24


def world(sentences, seed, truth=0):
    """Sentences of three words, each with the sum of its words' true vectors."""
    vectors = np.random.default_rng(truth).normal(size=(WORDS, SIZE))
    rng = np.random.default_rng(seed)
    words = np.array([rng.choice(WORDS, 3, replace=False) for _ in range(sentences)])
    return Seen(Ragged.from_lists(words), vectors[words].sum(axis=1).astype(np.float32))


def matched(learnt):
    """The share of new photos whose own sentence, of 200, is the nearest."""
    new = world(200, seed=99)
    return np.mean(
        (learnt.of_photos(new.vectors) @ learnt.of_sentences(new.sentences).T).argmax(1) == range(200)
    )


@pytest.fixture(scope="module")
def weights():
    return phrase_weights(world(500, 1).sentences, np.ones(WORDS, int))


def test_ridge_equals_its_closed_form():
    rng = np.random.default_rng(0)
    a, y = np.float32(rng.random((40, 9)) < 0.3), np.float32(rng.normal(size=(40, 3)))
    wanted = np.linalg.solve(a.T @ a + 2 * np.eye(9), a.T @ y)
    np.testing.assert_allclose(ridge(scipy.sparse.csr_array(a), y, 2), wanted, atol=2e-3)


def test_meanings_from_either_source_match_new_sentences_to_their_photos(weights):
    assert matched(from_texts(world(500, 1), weights)) > 0.95
    assert matched(from_photos(world(500, 1), weights, None)) > 0.95


def test_a_text_tower_helps_few_photos_and_a_wrong_one_does_no_harm(weights):
    few = world(40, 2)
    alone = matched(from_photos(few, weights, None))
    assert matched(from_photos(few, weights, from_texts(world(500, 1), weights))) > 0.95 > 0.85 > alone
    assert matched(from_photos(few, weights, from_texts(world(500, 1, truth=5), weights))) > alone - 0.1
