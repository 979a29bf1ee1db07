from phrasecap_jax.phrases import Phrase
from phrasecap_jax.text.word_pairs import word_pairs

TOKENS = ["there", "is", "a", "big", ",", "dog", "on", "it", "."]


def texts(tokens, stop_word_filter):
    return [phrase.text for phrase in word_pairs(tokens, stop_word_filter)]


def test_the_filter_keeps_pairs_with_at_most_one_stop_word():
    assert texts(TOKENS, True) == ["a big", "big dog", "dog on"]


def test_without_the_filter_every_pair_stays():
    assert texts(TOKENS, False) == ["there is", "is a", "a big", "big dog", "dog on", "on it", "it EOS"]


def test_the_sentence_end_is_a_word():
    assert word_pairs(["sky", "."], True) == [Phrase(("sky", "EOS"), "pair")]


def test_punctuation_alone_gives_no_pair():
    assert texts(["."], False) == texts([], False) == []
