import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasecap_jax.decoding.beams import Finished, Sentences, best_per_image, in_blocks, spread, top_mask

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


@given(st.lists(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3))), max_size=3), st.integers(1, 3))
def test_finished_sentences_equal_a_stable_sort(steps, count):
    finished, everything = Finished(3, count, longest=3), [[], [], []]
    for length, entries in enumerate(steps, 1):
        image, value = np.array(entries, int).reshape(-1, 2).T
        finished.add(Sentences(image, np.arange(len(image)).repeat(length).reshape(-1, length), value))
        for place, (own, worth) in enumerate(entries):
            everything[own].append(([place] * length, worth))
    best = [sorted(own, key=lambda entry: -entry[1])[:count] for own in everything]
    assert finished.sentences.by_image(3) == best
    assert finished.bar.tolist() == [own[-1][1] if len(own) == count else -np.inf for own in best]


@pytest.mark.parametrize("images", [0, 1, 3, 1001])
@pytest.mark.parametrize("width", [1, 150, 10**6])
def test_blocks_take_every_image_once_and_in_order(images, width):
    assert in_blocks(lambda block: list(range(images))[block], images, width) == list(range(images))


def test_spread():
    owner, value = spread(np.array([5, 2, 0]), np.array([7, 2, 1]))
    assert (owner.tolist(), value.tolist()) == ([0, 0, 2], [5, 6, 0])
