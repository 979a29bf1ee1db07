import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phrasecap_jax.decoding.beams import best_per_image, spread, top_mask

SCORES = st.sampled_from([np.nan, -np.inf, -1.0, 0.0, 2.0, np.inf])


@given(st.lists(st.lists(SCORES, min_size=6, max_size=6), min_size=1, max_size=4), st.integers(0, 7))
def test_top_mask_equals_a_stable_sort(rows, count):
    for row, mask in zip(rows, top_mask(np.array(rows), count), strict=True):
        best = sorted((i for i in range(6) if row[i] > -np.inf), key=lambda i: -row[i])[:count]
        assert np.flatnonzero(mask).tolist() == sorted(best)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2))), st.integers(1, 4))
def test_best_per_image_equals_a_stable_sort(entries, count):
    image, values = np.array(sorted(entries, key=lambda entry: entry[0]), int).reshape(-1, 2).T
    best = [sorted(np.flatnonzero(image == i), key=lambda j: -values[j])[:count] for i in range(4)]
    assert best_per_image(image, values, count).tolist() == sorted(j for places in best for j in places)


def test_spread():
    owner, value = spread(np.array([5, 2, 0]), np.array([7, 2, 1]))
    assert (owner.tolist(), value.tolist()) == ([0, 0, 2], [5, 6, 0])
