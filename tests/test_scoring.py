import numpy as np
import pytest

from phrasecap_jax.scoring import Head, Scaling


@pytest.mark.parametrize("has_projection", [False, True])
@pytest.mark.parametrize("to_unit_length", [False, True])
def test_a_folded_head_scores_raw_features_as_the_head_scores_scaled_ones(has_projection, to_unit_length):
    normal = np.random.default_rng(0).normal
    head = Head(normal(size=(4, 4)) if has_projection else None, normal(size=(5, 4)), normal(size=5))
    scaling, x = Scaling(to_unit_length, normal(size=4), 1.7), normal(size=(3, 4))
    scaled = 1.7 * ((x / np.linalg.norm(x, axis=1, keepdims=True) if to_unit_length else x) - scaling.mean)
    np.testing.assert_allclose(scaling(x), scaled)
    np.testing.assert_allclose(scaling.fold_into(head).scores(x), head.scores(scaled))
