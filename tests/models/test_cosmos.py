import dataclasses

import jax
import numpy as np
import pytest

from experiments.cosmos_reference import PlainCoSMoS, greedy_g
from phrasecap_jax.models import cosmos
from phrasecap_jax.models.class_means import PhraseMeans, largest_variance
from phrasecap_jax.models.options import ModelOptions
from phrasecap_jax.scoring import Sample
from phrasecap_jax.training.loop import Run, Trainer
from phrasecap_jax.training.options import TrainOptions
from phrasecap_jax.workdir import Workdir
from tests import toy

DATA = toy.training_set(images=20)
X = DATA.features.read(slice(None))
Y = np.array([np.isin(np.arange(len(DATA.phrases)), DATA.labels[i]) for i in range(len(X))], np.float32)
X_MEANS, Y_MEANS = (np.array([a[Y[:, p] > 0].mean(0) for p in range(Y.shape[1])]).T for a in (X, Y))


def example(positives, slots=4):
    counts = (np.arange(slots) < len(positives)).astype(np.float32)
    return Sample(X[0], np.pad(positives, (0, slots - len(positives))), counts, np.array(0))


def test_at_batch_size_one_training_equals_equations_9_to_11(tmp_path):
    options = TrainOptions(batch_size=1, epochs=3, min_steps=0, checkpoints=1)
    trainer = Trainer(cosmos.CoSMoS(ModelOptions(rank=3), 1), DATA, options, 0, lambda head: {})
    start = trainer.init(np.float32([0.125]), trainer.fixed).params
    plain = PlainCoSMoS(np.array(start.S[0]), np.array(start.M[0]).T, X_MEANS, Y_MEANS)
    for step in range(trainer.steps):
        (image,) = trainer.batches.images(step)
        plain.step(X[image], DATA.labels[image], 0.125)

    trainer.train([Run(Workdir(tmp_path), 0.125)])
    head, expected = Workdir(tmp_path).head(60), plain.head()
    for ours, theirs in zip(head[:3], expected[:3], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_the_plain_transcription_is_equation_9_with_the_matrices_written_out():
    rng = np.random.default_rng(0)
    U, means = rng.normal(size=(3, 15)).astype(np.float32), np.vstack([X_MEANS, Y_MEANS])
    plain = PlainCoSMoS(U[:, :6].copy(), U[:, 6:].copy(), X_MEANS, Y_MEANS)
    plain.step(X[0], DATA.labels[0], 0.5)
    x = np.concatenate([X[0], np.zeros(9)])
    g = greedy_g(means.T @ U.T @ U @ x, DATA.labels[0])
    assert g.any()
    expected = U + 0.5 * U @ (np.outer(x, g) @ means.T + means @ np.outer(g, x))
    np.testing.assert_allclose(np.hstack([plain.S, plain.M]), expected, atol=1e-5)
    np.testing.assert_allclose(plain.b, -0.5 * g)


def test_sorting_picks_the_pairs_of_the_greedy_procedure():
    rng = np.random.default_rng(0)
    value_and_gradient, silent = jax.jit(jax.value_and_grad(cosmos.averaged_hinge)), 0
    for _ in range(300):
        positives = rng.choice(6, rng.integers(1, 5), replace=False)  # at times more than the negatives
        theta = rng.normal(size=6).astype(np.float32) + 2 * np.isin(np.arange(6), positives)
        g = greedy_g(theta, positives)
        loss, gradient = value_and_gradient(theta, example(positives))
        np.testing.assert_allclose(gradient, -g, atol=1e-6)
        assert loss == pytest.approx(1 - g @ theta if g.any() else 0, abs=1e-5)
        silent += not g.any()
    assert 10 < silent < 290


def test_scores_that_are_not_numbers_reach_the_loss():
    assert np.isnan(cosmos.averaged_hinge(jax.numpy.full(6, np.nan), example([1, 2])))


@pytest.mark.parametrize(
    ("settings", "phrase_vectors"),
    [
        ({}, lambda S, M: S @ X_MEANS + M @ Y_MEANS),
        ({"classifiers": False}, lambda S, M: S @ X_MEANS),
        ({"similarity": False}, lambda S, M: M @ Y_MEANS),
        ({"similarity": False, "sharing": False}, lambda S, M: M),
        ({"sharing": False}, lambda S, M: S @ X_MEANS + M),
        ({"similarity": False, "sharing": False, "subspace": False}, lambda S, M: M),
    ],
)
def test_each_baseline_scores_by_its_own_equation(settings, phrase_vectors):
    scorer = cosmos.CoSMoS(ModelOptions(rank=3, **settings), 1)
    constants = jax.device_put(scorer.constants(DATA))
    params = scorer.init(jax.random.key(0), constants)._replace(b=np.arange(9.0))
    S = np.eye(6) if params.S is None else np.asarray(params.S)
    expected = phrase_vectors(S, None if params.M is None else np.asarray(params.M).T).T @ S @ X[0] - params.b
    head = scorer.export(None, [cosmos.Average(1, params)], constants)
    np.testing.assert_allclose(head.scores(X[:1])[0], expected, atol=1e-5)
    for scores in (cosmos.scores, cosmos.scores_for_few):
        np.testing.assert_allclose(scores(params, constants, X[0]), expected, atol=1e-5)


def test_the_largest_variance_of_the_class_means_is_the_top_eigenvalue():
    covariance = X_MEANS @ np.diag(Y.sum(0) / Y.sum()) @ X_MEANS.T
    assert largest_variance(DATA, X_MEANS.T) == pytest.approx(np.linalg.eigvalsh(covariance)[-1], rel=0.05)


def test_memory_does_not_grow_with_the_square_of_the_phrases():
    def bytes_for(phrases):
        means = PhraseMeans.of(toy.training_set(images=phrases, kinds=(phrases,)))
        step = jax.jit(jax.vmap(jax.grad(lambda M, means: (means.times(M) ** 2).sum()), (0, None)))
        memory = step.lower(np.ones((2, phrases, 8), np.float32), means).compile().memory_analysis()
        return memory.argument_size_in_bytes + memory.temp_size_in_bytes

    assert bytes_for(3000) < 12 * bytes_for(300)


@pytest.mark.parametrize(
    ("variance", "settings", "pace"),
    [
        (0.02, {}, (1, 1, 1)),  # VGG-16
        (0.05, {}, (1 / 2, 1 / 2, 1 / 2)),
        (0.05, {"similarity": False}, (1, 1, 1)),
        (0.002, {}, (9, 1 / 3, 1 / 9)),  # Fisher vectors
        (0.002, {"similarity": False, "subspace": False}, (9, 9, 1 / 9)),
        (0, {}, (16, 1 / 4, 1 / 16)),
    ],
)
def test_the_pace_follows_the_variance(variance, settings, pace):
    assert cosmos.batch_pace(variance, ModelOptions(**settings)) == pytest.approx(pace)


def test_close_class_means_change_each_gradient_by_its_pace_but_not_at_batch_size_one():
    close = dataclasses.replace(DATA, scaling=dataclasses.replace(DATA.scaling, factor=0.15))
    options = ModelOptions(rank=3, selection_jitter=0)
    single, batched = (cosmos.CoSMoS(options, size) for size in (1, 4))
    plain, paced = (jax.device_put(scorer.constants(close)) for scorer in (single, batched))
    assert plain.pace == (1, 1, 1)
    assert paced.pace.S > 2

    key = jax.random.key(0)
    params = single.init(key, plain)
    np.testing.assert_allclose(batched.init(key, paced).S, paced.pace.S**0.5 * params.S, rtol=1e-5)
    expected = jax.grad(single.loss)(params, plain, example([1, 2]), key)
    gradients = jax.grad(batched.loss)(params, paced, example([1, 2]), key)
    for ours, theirs, factor in zip(gradients, expected, paced.pace, strict=True):
        np.testing.assert_allclose(ours, factor * theirs, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize(("initial_size", "columns"), [(0, 6 + 9), (991, 991 + 9)])
def test_the_first_deviation_is_the_papers(initial_size, columns):
    scorer = cosmos.CoSMoS(ModelOptions(rank=400, initial_size=initial_size), 1)
    params = scorer.init(jax.random.key(0), scorer.constants(DATA))
    assert [params.S.std(), params.M.std()] == pytest.approx([columns**-0.5] * 2, rel=0.05)
