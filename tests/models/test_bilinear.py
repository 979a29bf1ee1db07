import dataclasses

import jax
import numpy as np
import pytest

from phrasecap_jax.models.bilinear import Bilinear, spread_sample
from phrasecap_jax.models.options import ModelOptions
from phrasecap_jax.scoring import Sample
from tests import toy

DATA = toy.training_set()
KINDS = np.array([phrase.kind for phrase in DATA.phrases])
Z = DATA.features.read([0])[0]
# Two phrases of the first kind, one of the second, the only one of the third, and padding.
EXAMPLE = Sample(Z, np.array([0, 3, 6, 8, 0]), np.array([2.0, 1, 3, 1, 0]), np.array(0))


def set_up(scaling="none", **settings):
    scorer = Bilinear(ModelOptions(rank=4, scaling=scaling, **settings), batch_size=1)
    constants = dataclasses.replace(scorer.constants(DATA), most_occurrences=9)
    return scorer, constants, scorer.init(jax.random.key(0), constants)


def expected_gradient(U, V, negatives=15):
    """Equation 3 differentiated by hand, averaged over every negative that could be drawn."""
    f = U @ (V @ Z)
    slopes = np.zeros(len(U))
    for positive, count in zip(EXAMPLE.phrases, EXAMPLE.counts, strict=True):
        slopes[positive] -= count / (1 + np.exp(f[positive]))
        others = [c for c in range(len(U)) if KINDS[c] == KINDS[positive] and c != positive]
        for negative in others:
            slopes[negative] += count * negatives / len(others) / (1 + np.exp(-f[negative]))
    return np.outer(slopes, V @ Z), np.outer(slopes @ U, Z)


@pytest.mark.parametrize("shared_negatives", [0, 1, 2, 128])
def test_every_way_to_draw_negatives_has_the_expected_gradient_of_equation_3(shared_negatives):
    scorer, constants, params = set_up(shared_negatives=shared_negatives)
    keys = jax.random.split(jax.random.key(1), 20_000)
    gradients = jax.jit(jax.vmap(lambda key: jax.grad(scorer.loss)(params, constants, EXAMPLE, key)))(keys)
    for samples, expected in zip(gradients[:2], expected_gradient(*map(np.asarray, params[:2])), strict=True):
        samples = np.asarray(samples, np.float64)
        error = 4.5 * samples.std(0) / len(keys) ** 0.5 + 1e-4
        assert error.max() < 0.05 * np.abs(expected).max()  # or the test could not fail
        assert (np.abs(samples.mean(0) - expected) < error).all()


@pytest.mark.parametrize(("size", "count"), [(7, 3), (10, 10), (1, 1), (100_000, 128)])
def test_a_spread_sample_stays_in_its_kind_and_has_no_repeats(size, count):
    keys = jax.random.split(jax.random.key(0), 200)
    samples = np.asarray(jax.vmap(lambda key: spread_sample(range(5, 5 + size), count, key))(keys))
    assert (np.diff(samples) > 0).all()
    assert samples.min() >= 5
    assert samples.max() < 5 + size


def test_parameters_start_as_the_authors_did():
    _, _, params = set_up()
    np.testing.assert_allclose(params.U, DATA.phrase_vectors(4) / 2)
    assert 0.8 < np.abs(params.V).max() * len(Z) ** 0.5 <= 1


def test_the_head_scores_by_equation_1():
    scorer, constants, params = set_up("centred")
    params = params._replace(origin=np.arange(4.0))
    expected = [u @ (np.asarray(params.V) @ Z + np.arange(4)) for u in np.asarray(params.U)]
    np.testing.assert_allclose(scorer.export(params, (), constants).scores(Z[None])[0], expected, atol=1e-6)


BATCH = jax.tree.map(
    lambda *parts: np.stack(parts),
    EXAMPLE,
    Sample(-Z[::-1], np.array([3, 4, 5, 0, 0]), np.array([1.0, 2, 1, 0, 0]), np.array(1)),
    EXAMPLE._replace(image=np.array(-1)),  # padding
)
SHARES = np.array([0.5, 0.5, 0], np.float32)


def step(scorer, constants, params):
    """The loss, and the update at a learning rate of 0.1."""
    loss, gradient = scorer.gradient(params, constants, BATCH, SHARES, jax.random.key(0))
    optimizer = scorer.optimizer(0.1, 10)
    return loss, optimizer.update(gradient, optimizer.init(params), params)[0]


@pytest.mark.parametrize(("shared_negatives", "scaling"), [(0, "none"), (2, "centred")])
def test_a_step_by_rows_is_plain_descent_on_the_loss(shared_negatives, scaling):
    scorer, constants, params = set_up(scaling, shared_negatives=shared_negatives, optimizer="sgd")

    def mean_loss(params):
        return SHARES @ jax.vmap(scorer.loss, (None, None, 0, None))(
            params, constants, BATCH, jax.random.key(0)
        )

    loss, gradient = jax.jit(jax.value_and_grad(mean_loss))(params)
    expected = loss, jax.tree.map(lambda leaf: -0.1 * leaf, gradient)
    found = jax.jit(lambda params: step(scorer, constants, params))(params)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-6), found, expected)


def test_frozen_phrase_vectors_do_not_move():
    scorer, constants, params = set_up(tune_phrases=False)
    _, update = jax.jit(lambda params: step(scorer, constants, params))(params)
    assert not update.U.any()
    assert update.V.all()
