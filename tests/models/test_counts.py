import dataclasses

import jax
import numpy as np
import pytest
import scipy.stats

from phrasecap_jax.models.counts import Counts, Params
from phrasecap_jax.models.options import ModelOptions
from phrasecap_jax.phrases import Phrase, Ragged
from phrasecap_jax.scoring import Sample
from tests import toy

TEXTS = ["BOS", "a", "dog", "a dog", "BOS a dog", "a dog a"]
DATA = dataclasses.replace(
    toy.training_set(images=2),
    phrases=[Phrase(tuple(text.split()), "") for text in TEXTS],
    labels=Ragged.from_lists([[0, 1, 3], [0, 1, 2, 4, 5]]),
    counts=np.array([3, 6, 2, 1, 1, 1, 1, 1]),  # the first image has three captions, the second one
)


def build(**settings):
    scorer = Counts(ModelOptions(rank=4, **settings), 2)
    constants = scorer.constants(DATA)
    start, rng = scorer.init(jax.random.key(0), constants), np.random.default_rng(0)
    return scorer, constants, start, Params(*(rng.normal(0, 0.5, p.shape).astype("f4") for p in start))


def example(image=0):
    return Sample(DATA.features.read(0), np.array([0, 1, 3, 0]), np.array([3.0, 6, 2, 0]), np.array(image))


def test_the_loss_is_a_captions_poisson_log_likelihood_under_the_exported_head():
    scorer, constants, _, params = build(dropout=0.0)
    word = dict(zip(["BOS", "a", "dog"], params.words, strict=True))
    vectors = [sum(map(word.get, p.words)) / len(p.words) ** 0.5 for p in DATA.phrases] + params.own / 2
    scores = vectors @ params.V @ example().features + params.bias
    counts = np.array([3, 6, 0, 2, 0, 0])
    log_ratio = scipy.stats.poisson.logpmf(counts, 3 * np.exp(scores)) - scipy.stats.poisson.logpmf(counts, 3)
    loss = scorer.loss(params, constants, example(), jax.random.key(0))
    loss_at_rates_of_one = len(TEXTS)
    assert loss == pytest.approx(loss_at_rates_of_one - log_ratio.sum() / 3, rel=1e-5)
    head = scorer.export(params, None, constants)
    np.testing.assert_allclose(head.scores(example().features[None])[0], scores, atol=1e-5)


def test_training_starts_from_the_mean_counts_of_a_caption():
    scorer, constants, start, _ = build()
    scores = scorer.export(start, None, constants).scores(example().features[None])[0]
    np.testing.assert_allclose(np.exp(scores), np.array([4, 7, 1, 2, 1, 1]) / 4, rtol=1e-5)


def test_each_image_of_a_batch_drops_other_features():
    scorer, constants, _, params = build(dropout=0.5)
    assert len({float(scorer.loss(params, constants, example(i), jax.random.key(0))) for i in range(4)}) > 2


@pytest.mark.parametrize(("steps", "peak"), [(1, 0.1), (100, 0.1), (50_000, 0.01)])
def test_a_long_run_takes_smaller_steps(steps, peak):
    scorer, _, start, _ = build()
    optimizer, ones = scorer.optimizer(0.1, steps), jax.tree.map(np.ones_like, start)
    first = optimizer.update(ones, optimizer.init(start), start)[0].bias
    warming_up = 0.1 if steps >= 10 else 1
    np.testing.assert_allclose(first, -peak * warming_up, rtol=1e-4)
