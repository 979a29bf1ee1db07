import collections
import itertools
import math

import numpy as np
import pytest

from phrasecap_jax.decoding.contract import Corpus
from phrasecap_jax.decoding.multistack import MultiStack
from phrasecap_jax.decoding.options import DecoderOptions
from phrasecap_jax.phrases import Phrase, Ragged, Wishes


def decoder(sentences, pairs, **options):
    phrases = [Phrase(tuple(pair), "pair") for pair in pairs]
    model = MultiStack.count(Corpus(phrases, sentences, Ragged.from_lists([]), []))
    return MultiStack(phrases, model, DecoderOptions(name="multistack", **options))


def random_case(seed, vocabulary, count):
    rng = np.random.default_rng(seed)
    odds = 1 / np.arange(1, len(vocabulary) + 1)
    sentences = [
        rng.choice(list(vocabulary), rng.integers(1, 6), p=odds / odds.sum()).tolist() for _ in range(count)
    ]
    pairs = sorted({pair for words in sentences for pair in itertools.pairwise([*words, "EOS"])})
    return sentences, pairs, rng.normal(size=(3, len(pairs)))


class Plain:
    """Equation 12, one sentence at a time."""

    def __init__(self, sentences, pairs, scores, options):
        self.options, self.counts = options, collections.Counter()
        self.estimated = {pairs[i] for i in np.argsort(-scores)[: options.estimated_phrases]}
        for words in sentences:
            padded = ["<", "<", *words, "EOS"]
            for a, b, c in zip(padded, padded[1:], padded[2:], strict=False):
                self.counts.update([(a, b, c), (a, b, "*"), (b, c), (b, "*")])

    def phrase_costs(self, words):
        total, unused, n, mu = 0, set(self.estimated), self.counts, self.options.trigram_weight
        padded = ["<", "<", *words]
        for a, b, c in zip(padded, padded[1:], padded[2:], strict=False):
            if not n[b, c]:
                return math.inf
            ngram_cost = -math.log(mu * n[a, b, c] / n[a, b, "*"] + (1 - mu) * n[b, c] / n[b, "*"])
            total += 1e-7 * ngram_cost if (b, c) in unused else ngram_cost
            unused.discard((b, c))
        return total

    def __call__(self, words):
        z = (len(words) - self.options.target_length) / self.options.length_deviation
        return z**2 / 2 + self.options.phrase_weight * self.phrase_costs([*words, "EOS"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "settings",
    [
        {"estimated_phrases": 3},
        {"estimated_phrases": 100},
        {"estimated_phrases": 6, "length_deviation": 5.0, "trigram_weight": 0.0},
        {"estimated_phrases": 2, "phrase_weight": 8.0, "trigram_weight": 0.5},
    ],
    ids=str,
)
def test_a_wide_beam_equals_exhaustive_search(seed, settings):
    sentences, pairs, scores = random_case(seed, "abc", 8)
    settings = settings | {"stack_size": 1000, "target_length": 3}
    everything = [words for length in range(1, 7) for words in itertools.product("abc", repeat=length)]
    for caption, row in zip(decoder(sentences, pairs, **settings).decode(scores), scores, strict=True):
        cost = Plain(sentences, pairs, row, DecoderOptions(**settings))
        assert cost(caption.words) == pytest.approx(min(map(cost, everything)), abs=1e-11)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("width", [1, 2, 5])
def test_a_narrow_beam_equals_one_that_tries_every_word(seed, width):
    sentences, pairs, scores = random_case(seed, "abcdefghij", 400)
    settings = {"stack_size": width, "target_length": 5, "estimated_phrases": 12, "length_deviation": 0.7}
    for caption, row in zip(decoder(sentences, pairs, **settings).decode(scores), scores, strict=True):
        cost = Plain(sentences, pairs, row, DecoderOptions(**settings))
        stack, seen = [()], []
        for _ in range(10):
            stack = sorted(((*s, w) for s in stack for w in "abcdefghij"), key=cost.phrase_costs)[:width]
            seen += stack
        assert cost(caption.words) == pytest.approx(min(map(cost, seen)), abs=1e-11)


def test_a_phrase_is_free_only_once():
    sentences = [text.split() for text in ["a group of a kind", "a group of people near a , tree ."]]
    pairs = [("a", "group"), ("group", "of"), ("of", "a"), ("tree", "EOS")]
    (caption,) = decoder(sentences, pairs, target_length=8, length_deviation=2.0).decode(np.zeros((1, 4)))
    assert " ".join(caption.words) == "a group of people near a tree"  # not "a group of a group of a kind"
    assert caption.phrases == (0, 1, 3)


def test_oracle_scores_free_only_the_marked_phrases():
    sentences = [["a", "dog", "runs"]] * 3 + [["a", "cat", "runs"]]
    pairs = [("a", "dog"), ("a", "cat"), ("never", "seen")]
    scores = np.array([[-np.inf, 0, 0], [-np.inf] * 3])
    cat, dog = decoder(sentences, pairs, target_length=3).decode(scores)
    assert cat[:3] == (("a", "cat", "runs"), (1,), "")
    assert dog[:3] == (("a", "dog", "runs"), (), "")


def test_a_caption_depends_on_neither_its_block_nor_the_scale_of_scores():
    sentences, pairs, _ = random_case(0, "abcdefg", 40)
    search = decoder(sentences, pairs, stack_size=3, target_length=4, estimated_phrases=5)
    scores = np.random.default_rng(0).integers(3, size=(20, len(pairs))).astype(np.float32)  # many ties
    together = search.decode(scores)
    assert together == [search.decode(row[None])[0] for row in scores]
    assert together == search.decode(scores * 4 - 64)
    assert search.decode(scores[:0]) == []


def test_a_sentence_that_cannot_end_stops_at_the_target_length():
    (caption,) = decoder([list("abcdefgh")], [("a", "b")], target_length=2).decode(np.zeros((1, 1)))
    assert caption[:3] == (("a", "b"), (0,), "sentence_end")


def test_an_empty_training_sentence_never_gives_an_empty_caption():
    (caption,) = decoder([["."]] * 99 + [["dog"]], [("dog", "EOS")]).decode(np.zeros((1, 1)))
    assert caption[:3] == (("dog",), (0,), "")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("banned", ["", "a", "c"])
def test_alternatives_are_the_cheapest_sentences_without_the_banned_word(seed, banned):
    sentences, pairs, scores = random_case(seed, "abc", 12)
    settings = {"stack_size": 1000, "target_length": 3, "estimated_phrases": 3}
    allowed = "abc".replace(banned, "")
    everything = [words for length in range(1, 7) for words in itertools.product(allowed, repeat=length)]
    ranked = decoder(sentences, pairs, **settings).ranked(scores, Wishes(4, tuple(banned)))
    for captions, row in zip(ranked, scores, strict=True):
        row = np.where([banned in pair for pair in pairs], -np.inf, row)
        cost = Plain(sentences, pairs, row, DecoderOptions(**settings))
        cheapest = [total for total in sorted(map(cost, everything))[:4] if total < math.inf]
        assert [cost(caption.words) for caption in captions] == pytest.approx(cheapest, abs=1e-11)
        assert len({caption.words for caption in captions} & set(everything)) == len(captions)


def test_a_ban_holds_where_a_sentence_cannot_end():
    search = decoder([list("abx"), list("abx"), list("acx")], [("a", "b")], target_length=2)
    assert search.ranked(np.zeros((1, 1)), Wishes(3, ("b", "x"))) == [[(("a", "c"), (), "sentence_end", 0)]]
