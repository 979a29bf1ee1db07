import hypothesis
import pytest
from hypothesis import strategies as st

from phrasecap_jax.text.chunks import KINDS, chunk_phrases
from phrasecap_jax.tokens import is_punctuation


def phrases_of(chunks):
    """Takes (kind, words) pairs, with "O" for unchunked words."""
    tokens, spans = [], []
    for kind, words in chunks:
        if kind != "O":
            spans.append((kind, len(tokens), len(tokens) + len(words)))
        tokens += words
    return chunk_phrases(tokens, spans)


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ("NP a dog|VP sits|PRT down|PP on|NP a mat|O .", "NP a dog|VP sits down on|NP a mat"),
        ("NP a dog|ADVP quickly|VP runs|ADVP away|O . .", "NP a dog|VP quickly runs away"),
        (
            "VP is|ADJP happy|SBAR while|VP running|O and|VP jumping",
            "VP is happy while running|O and|VP jumping",
        ),
        ("NP a cat|ADVP next|PP to|NP a dog|ADVP outside", "NP a cat|PP next to|NP a dog|PP outside"),
        ("NP a cat|ADVP outside|O ,|PP on|NP grass", "NP a cat|PP outside|O ,|PP on|NP grass"),
        (
            "PP from|PP behind|NP a cup|ADJP full|PP of|NP tea",
            "PP from|PP behind|NP a cup|O full|PP of|NP tea",
        ),
        (
            "NP a small , -lrb- wet -rrb- dog|VP sits|O .|NP 2 cats !",
            "NP a small wet dog|VP sits|O .|NP 2 cats",
        ),
        ("NP dogs|NP '|NP toys|NP .", "NP dogs|O '|NP toys"),
        ("O .", ""),
    ],
)
def test_merging_rules(chunks, expected):
    phrases = phrases_of((kind, words) for kind, *words in map(str.split, chunks.split("|")))
    assert "|".join(f"{phrase.kind} {phrase.text}" for phrase in phrases) == expected


@hypothesis.given(
    st.lists(
        st.tuples(
            st.sampled_from([*KINDS, "ADVP", "ADJP", "PRT", "O"]),
            st.lists(st.sampled_from(["a", "dog", "3", ",", ".", "''", "-lrb-"]), min_size=1, max_size=3),
        )
    )
)
def test_every_word_is_kept_in_order_and_punctuation_only_in_breaks(chunks):
    phrases = phrases_of(chunks)
    kept = [word for phrase in phrases for word in phrase.words if not is_punctuation(word)]
    assert kept == [word for _, words in chunks for word in words if not is_punctuation(word)]
    for words, kind in phrases:
        assert words
        assert kind == "O" or (kind in KINDS and not any(map(is_punctuation, words)))
