import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasecap_jax.errors import UserError
from phrasecap_jax.ngrams import MAX_SYMBOLS, Ngrams, find
from phrasecap_jax.phrases import RARE, Ragged


def as_counter(ngrams):
    digits = [ngrams.keys // ngrams.base**place % ngrams.base for place in reversed(range(ngrams.order))]
    return dict(zip(map(tuple, np.column_stack(digits).tolist()), ngrams.counts.tolist(), strict=True))


@given(st.lists(st.lists(st.integers(RARE, 3), max_size=6), max_size=8), st.sampled_from([2, 3]))
def test_counts_equal_a_plain_count(sentences, order):
    expected = collections.Counter()
    for sentence in sentences:
        padded = [5] * (order - 1) + sentence + [4]
        grams = (tuple(padded[i : i + order]) for i in range(len(sentence) + 1))
        expected.update(gram for gram in grams if RARE not in gram)
    ngrams = Ngrams.count(Ragged.from_lists(sentences), 4, order)
    assert as_counter(Ngrams.from_arrays(ngrams.to_arrays(), 4, order)) == expected
    assert ngrams.totals(ngrams.contexts).tolist() == [
        sum(count for other, count in expected.items() if other[:-1] == gram[:-1])
        for gram in sorted(expected)
    ]


def test_the_largest_vocabulary_fits_and_a_larger_one_is_refused():
    last, end, start = MAX_SYMBOLS - 1, MAX_SYMBOLS, MAX_SYMBOLS + 1
    sentences = Ragged.from_lists([[last]])
    assert as_counter(Ngrams.count(sentences, MAX_SYMBOLS, 3)) == {
        (start, start, last): 1,
        (start, last, end): 1,
    }
    with pytest.raises(UserError, match="distinct words"):
        Ngrams.count(sentences, MAX_SYMBOLS + 1, 3)


def test_find():
    assert find(np.array([2, 5]), np.array([1, 2, 3, 5, 9])).tolist() == [-1, 0, -1, 1, -1]
    assert find(np.array([], int), np.array([1])).tolist() == [-1]
