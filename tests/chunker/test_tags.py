import itertools

import numpy as np
import pytest

from phrasecap_jax.chunker.tags import EDGE, may_follow, tags_of, viterbi

TAGS = [EDGE, "O", "B-NP", "I-NP", "E-NP", "S-NP", "B-VP", "E-VP"]


def test_tags_mark_each_place_in_a_chunk():
    spans = [("NP", 0, 3), ("VP", 4, 6), ("NP", 6, 7)]
    assert tags_of(spans, 8) == ["B-NP", "I-NP", "E-NP", "O", "B-VP", "E-VP", "S-NP", "O"]


@pytest.mark.parametrize(
    ("tag", "followers"),
    [
        *((tag, [EDGE, "O", "B-NP", "S-NP", "B-VP"]) for tag in (EDGE, "O", "E-NP", "S-NP", "E-VP")),
        ("B-NP", ["I-NP", "E-NP"]),
        ("I-NP", ["I-NP", "E-NP"]),
        ("B-VP", ["E-VP"]),
    ],
)
def test_only_an_open_chunk_goes_on(tag, followers):
    assert list(itertools.compress(TAGS, may_follow(TAGS)[TAGS.index(tag)])) == followers


@pytest.mark.parametrize("length", [1, 2, 4])
def test_viterbi_equals_exhaustive_search(length):
    rng = np.random.default_rng(length)
    scores = rng.normal(size=(length, len(TAGS), 20))
    transitions = np.where(may_follow(TAGS), rng.normal(size=(len(TAGS), len(TAGS))), -np.inf)
    paths = np.array(list(itertools.product(range(len(TAGS)), repeat=length)))
    edged = np.pad(paths, ((0, 0), (1, 1)))
    moves = transitions[edged[:, :-1], edged[:, 1:]].sum(axis=1, keepdims=True)
    totals = moves + scores[np.arange(length), paths].sum(axis=1)
    np.testing.assert_array_equal(viterbi(scores, transitions).T, paths[totals.argmax(axis=0)])
