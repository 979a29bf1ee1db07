import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasecap_jax.metrics.ngram_table import NgramTable, Text, _sort_pairs


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=8), min_size=1, max_size=5))
def test_counts_equal_counting_tuples(sentences):
    table = NgramTable(Text([" ".join(s) for s in sentences]), np.arange(len(sentences)), str.split, 3)
    assert table.words() == list(map(tuple, sentences))
    vocabulary, grams = list(table.vocabulary), [()]
    for n, counts in enumerate(table.orders, 1):
        grams = [(*grams[key // len(vocabulary)], vocabulary[key % len(vocabulary)]) for key in counts.keys]
        ours = {(grams[g], s): t for g, s, t in zip(counts.gram, counts.sentence, counts.times, strict=True)}
        assert ours == collections.Counter(
            (tuple(s[at : at + n]), i) for i, s in enumerate(sentences) for at in range(len(s) - n + 1)
        )


@pytest.mark.parametrize("key_bits", [3, 56, 57, 62])
def test_pairs_sort_whether_or_not_they_fit_one_integer(key_bits):
    keys, places = np.random.default_rng(0).integers(8, size=100) << key_bits - 3, np.arange(100)
    assert list(zip(*_sort_pairs(keys, places), strict=True)) == sorted(zip(keys, places, strict=True))
