import subprocess
import sys

import hypothesis
import pytest
from hypothesis import strategies as st

from phrasecap_jax.chunker import tagger as module
from phrasecap_jax.chunker.features import UNKNOWN_WORD, features
from phrasecap_jax.chunker.tagger import WEIGHTS, Tagger

WORDS = st.sampled_from(["a", "the", "dog", "runs", "in", "red", "and", ",", ".", "2"]) | st.text(max_size=6)


@pytest.fixture(scope="module")
def tagger():
    return Tagger.load()


@pytest.mark.parametrize("ending", [[], ["."]])
@pytest.mark.parametrize(
    "expected",
    [
        "NP a dog | VP running | PP on | NP grass",
        "NP a man | VP surfs",
        "NP a black and white dog | VP jumps | PP over | NP a log",
        "NP two girls | PP in | NP pink dresses | VP dance | PP on | NP a stage",
        "NP a smiling woman | VP is holding | NP 27 balloons",
        "NP a stop sign | PP near | NP a tall building",
        "NP a man | PP in | NP a wetsuit | VP rides | NP a wave",
        "NP a glorpish zibbet | VP sits | PP on | NP a bench",
    ],
)
def test_chunks_captions_that_trip_newswire_taggers(tagger, expected, ending):
    words = [word for chunk in expected.split(" | ") for word in chunk.split()[1:]] + ending
    [spans] = tagger.chunk([words])
    assert " | ".join(" ".join([kind, *words[start:stop]]) for kind, start, stop in spans) == expected


@hypothesis.given(st.lists(st.lists(WORDS, max_size=6), max_size=12))
def test_batching_changes_nothing_and_spans_are_in_order(tagger, sentences):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "BLOCK_SENTENCES", 7)
        patch.setattr(module, "BATCH_WORDS", 5)
        together = list(tagger.chunk(sentences))
    assert together == [next(tagger.chunk([words])) for words in sentences]
    for words, spans in zip(sentences, together, strict=True):
        bounds = [0, *(bound for span in spans for bound in span[1:]), len(words)]
        assert bounds == sorted(bounds)
        assert all(start < stop for _, start, stop in spans)


def test_a_very_long_caption_is_chunked_like_its_parts(tagger):
    [spans] = tagger.chunk([["a", "dog", "chases", "a", "ball", "."] * 1000])
    assert [kind for kind, _, _ in spans] == ["NP", "VP", "NP"] * 1000


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("Dog", ("word dog", "last1 g", "last2 og", "last3 dog", "shape C")),
        ("sled-dogs", ("word dog", "last1 s", "last2 gs", "last3 ogs", "shape x-x")),
        ("1984", ("word 0", "last1 0", "last2 0", "last3 0", "shape 0")),
        ("BMX", (UNKNOWN_WORD, "last1 x", "last2 mx", "last3 bmx", "shape X")),
    ],
)
def test_features(word, expected):
    assert features(word, {"word dog", "word 0"}) == expected


def test_the_weights_are_small_and_need_no_jax():
    assert WEIGHTS.stat().st_size < 5_000_000
    program = "import sys, phrasecap_jax.chunker.tagger as t; t.Tagger.load(); sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
