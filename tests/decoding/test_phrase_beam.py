import collections
import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from phrasecap_jax.decoding.contract import Corpus
from phrasecap_jax.decoding.options import DecoderOptions
from phrasecap_jax.decoding.phrase_beam import PhraseBeam
from phrasecap_jax.phrases import RARE, Phrase, Ragged, Wishes

KINDS = ["NP"] * 5 + ["VP"] * 3 + ["PP"] * 2
PHRASES = [Phrase((f"{kind}{i}",), kind) for i, kind in enumerate(KINDS)]
SMALL = {"top_noun_phrases": 4, "top_verb_phrases": 2, "top_prepositional_phrases": 1}


def decoder(sentences, phrases=PHRASES, **options):
    model = PhraseBeam.count(Corpus(phrases, [], Ragged.from_lists(sentences), []))
    return PhraseBeam(phrases, model, DecoderOptions(**options))


def random_sentences(rng, count=300):
    """Mostly well-formed, with some rare phrases and some phrases out of place."""
    return [
        [
            int(rng.integers(RARE, 10) if rng.random() < 0.1 else rng.integers(5) + 5 * (place % 2))
            for place in range(rng.choice([1, 3, 5, 7, 9]))
        ]
        for _ in range(count)
    ]


def all_sentences(training, scores, options):
    """Section 5.2 by brute force, in exact fractions: {sentence: equation 6}."""
    following = collections.defaultdict(list)
    for sentence in training:
        padded = ["<", "<", *sentence, "."]
        for trigram in zip(padded, padded[1:], padded[2:], strict=False):
            if RARE not in trigram:
                following[trigram[:2]].append(trigram[2])

    def tag(phrase):
        return "." if phrase == "." else KINDS[phrase]

    def transition(a, b, c):
        if c not in following[a, b]:
            return 0
        same_tag = sum(tag(other) == tag(c) for other in following[a, b])
        factors = Fraction(following[a, b].count(c), same_tag), Fraction(same_tag, len(following[a, b]))
        tested = math.prod(factors) if options.cut == "product" else min(factors)
        return math.prod(factors) if tested >= Fraction(str(options.min_transition)) else 0

    def top(kind, count):
        return sorted((c for c in range(10) if KINDS[c] == kind), key=lambda c: -scores[c])[:count]

    links = top("VP", options.top_verb_phrases) + top("PP", options.top_prepositional_phrases)
    found = {}
    for count in range(options.min_noun_phrases, options.max_noun_phrases + 1):
        for nouns in itertools.permutations(top("NP", options.top_noun_phrases), count):
            for joins in itertools.permutations(links, count - 1):
                padded = ["<", "<", *itertools.chain(*zip(nouns, [*joins, "."], strict=True))]
                found[tuple(padded[2:-1])] = math.prod(map(transition, padded, padded[1:], padded[2:]))
    return {sentence: probability for sentence, probability in found.items() if probability}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"rerank": False},
        {"min_transition": 0.1, "cut": "product"},
        {"min_transition": 0.15, "cut": "factors"},
        {"min_noun_phrases": 4},
        {"min_noun_phrases": 1, "max_noun_phrases": 2},
        {"rerank_sentences": 3},
    ],
    ids=str,
)
def test_a_wide_beam_equals_exhaustive_search(seed, settings):
    rng = np.random.default_rng(seed)
    training, scores = random_sentences(rng), rng.normal(size=(4, 10)).astype(np.float32)
    settings = (
        {"beam_width": 1000, "rerank_sentences": 1000, "cut": "product", "min_noun_phrases": 2}
        | SMALL
        | settings
    )
    options = DecoderOptions(**settings)
    for caption, row in zip(decoder(training, **settings).decode(scores), scores.tolist(), strict=True):
        found = all_sentences(training, row, options)
        assert bool(caption.relaxation) == (not found)
        if found:
            likeliest = sorted(found, key=found.get, reverse=True)[: options.rerank_sentences]
            merit = {s: (sum(row[c] for c in s) / len(s) * options.rerank, found[s]) for s in likeliest}
            assert merit[caption.phrases] == max(merit.values())


def test_a_beam_of_one_follows_the_likeliest_phrase():
    training = [[0, 5, 1]] * 2 + [[2, 5, 1]]
    scores = np.eye(10)[[2]]
    assert decoder(training, beam_width=1).decode(scores)[0].phrases == (0, 5, 1)
    assert decoder(training, beam_width=2).decode(scores)[0].phrases == (2, 5, 1)


def test_a_caption_depends_on_neither_its_block_nor_the_scale_of_scores():
    rng = np.random.default_rng(0)
    search = decoder(random_sentences(rng), beam_width=3, **SMALL)
    scores = rng.integers(3, size=(30, 10)).astype(np.float32)  # many ties
    together = search.decode(scores)
    assert together == [search.decode(row[None])[0] for row in scores]
    assert together == search.decode(scores * 4 - 64)
    assert search.decode(scores[:0]) == []


@pytest.mark.parametrize(
    ("training", "phrases", "relaxation"),
    [
        ([[0, 5, 1]] + [[4]] * 99, (0, 5, 1), ""),
        ([[0, 5, 1]] + [[4]] * 100, (0, 5, 1), "threshold"),
        ([[0, 5, RARE], [RARE, 5, 1]], (0, 5, 1), "trigrams"),
        ([[0, RARE, 1]], (3,), "syntax"),
        ([], (3,), "syntax"),
    ],
)
def test_constraints_go_in_order(training, phrases, relaxation):
    (caption,) = decoder(training, cut="product").decode(np.eye(10)[[3]])
    assert caption[:3] == (tuple(PHRASES[c].text for c in phrases), phrases, relaxation)


@pytest.mark.parametrize(
    ("kinds", "expected"), [("NP PP NP", (0, 1, 2)), ("NP NP NP", (1,)), ("PP VP PP", (1,))]
)
def test_a_missing_type_of_phrase_still_gives_a_caption(kinds, expected):
    phrases = [Phrase((str(i),), kind) for i, kind in enumerate(kinds.split())]
    assert decoder([[0, 1, 2]], phrases).decode(np.array([[0.0, 2, 1]]))[0].phrases == expected


@pytest.mark.parametrize("absent", [-np.inf, np.nan])
def test_a_phrase_without_a_score_is_not_used(absent):
    scores = np.zeros((2, 10))
    scores[0, 0] = scores[1] = absent
    some, none = decoder([[0, 5, 1], [0, 5, 1], [2, 5, 1]]).decode(scores)
    assert some.phrases == (2, 5, 1)
    assert (none.phrases, none.relaxation) == ((0,), "syntax")


@pytest.mark.parametrize("seed", range(3))
def test_alternatives_are_the_best_sentences_without_the_banned_word(seed):
    rng = np.random.default_rng(seed)
    training, scores = random_sentences(rng), rng.normal(size=(4, 10))
    settings = {"beam_width": 1000, "cut": "product"} | SMALL
    ranked = decoder(training, **settings).ranked(scores, Wishes(5, PHRASES[0].words))
    scores[:, 0] = -np.inf
    for captions, row in zip(ranked, scores.tolist(), strict=True):
        found = all_sentences(training, row, DecoderOptions(**settings))
        means = {sentence: np.mean([row[c] for c in sentence]) for sentence in found}
        assert [means[c.phrases] for c in captions] == pytest.approx(sorted(means.values())[::-1][:5])


@pytest.mark.parametrize("score", [0, -np.inf])
def test_a_ban_holds_in_the_last_fallback(score):
    (captions,) = decoder([]).ranked(np.full((1, 10), score), Wishes(2, ("NP0", "NP2")))
    assert [(caption.phrases, caption.relaxation) for caption in captions] == [
        ((1,), "syntax"),
        ((3,), "syntax"),
    ]
