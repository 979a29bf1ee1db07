import collections
import itertools
import math
import statistics

import numpy as np
import pytest

from phrasecap_jax.decoding import beams
from phrasecap_jax.decoding.agreement import Agreement
from phrasecap_jax.decoding.options import DecoderOptions
from phrasecap_jax.errors import UserError
from phrasecap_jax.phrases import Wishes
from tests.decoding.corpus import extract, random_images, runs


def build(images, **settings):
    phrases = (corpus := extract(images)).phrases
    model, options = Agreement.count(corpus), DecoderOptions(name="agreement", **settings)
    return Agreement(phrases, model, options), phrases, model, options


def ngrams(words, n):
    return [tuple(words[at : at + n]) for at in range(len(words) - n + 1)]


class Plain:
    """The objective as docs/consensus.md gives it. Only the classes and two tables come from the model."""

    def __init__(self, images, phrases, model, options):
        self.model, self.options = model, options
        self.sentences = list(itertools.chain(*images))
        self.ids = {phrase.words: id_ for id_, phrase in enumerate(phrases)}
        held = [
            {g for s in each for n in range(1, 5) for g in ngrams(["BOS", *s, "EOS"], n)} for each in images
        ]
        self.idf = {g: math.log((len(images) + 1) / sum(g in own for own in held)) for g in self.ids}
        self.rarest = max(self.idf.values())
        self.norms = {n: statistics.mean(self.norm(s, n) for s in self.sentences) for n in range(1, 5)}
        self.seen, self.surprise = set(), {}
        for n in (4, 5):
            known = [r for s in self.sentences for r in runs(s, n) if all((word,) in self.ids for word in r)]
            self.seen.update(known)
            repeated = sum(known.count(run) > 1 for run in known)
            self.surprise[n] = -math.log(max(1 - repeated / sum(len(s) + 1 for s in self.sentences), 0.2))
            self.surprise[n] *= (30_000 / len(self.sentences)) ** 0.25
        self.shapes = collections.Counter(r for s in self.sentences for r in self.shape(s) if None not in r)
        self.contexts = collections.Counter(run[:-1] for run in self.shapes.elements())
        self.longest = int(np.quantile(list(map(len, self.sentences)), 0.9))

    def shape(self, words):
        class_of = {g[0]: self.model["class_bit"][i] for g, i in self.ids.items() if len(g) == 1} | {"BOS": 0}
        return [tuple(map(class_of.get, run)) for run in runs(words, 6)]

    def norm(self, words, n):
        return math.sqrt(30 + sum(self.idf.get(gram, self.rarest) ** 2 for gram in ngrams(words, n)))

    def closeness(self, length):
        return sum(math.exp(-((length - len(s)) ** 2) / 72) for s in self.sentences)

    def value(self, words, scores):
        options, marked = self.options, ("BOS", *words, "EOS")
        count = {gram: math.exp(scores[id_]) for gram, id_ in self.ids.items()} | {("BOS",): 1}
        top = sorted((g for g in count if len(g) == 2), key=count.get, reverse=True)[: options.top_pairs]
        shape = self.shape(words) if options.grammar else []
        if not (set(ngrams(marked, 2)) <= set(top) and all(run in self.shapes for run in shape)):
            return -math.inf
        agreement = 2.5 * sum(
            self.idf[gram] ** 2
            * min(count[gram], 1) ** options.count_power
            / self.norm(words, n)
            / self.norms[n]
            for n in range(1, 5)
            for gram in set(ngrams(words, n)) & count.keys()
        )
        fluency = options.grammar_weight * sum(
            math.log(self.shapes[r] / self.contexts[r[:-1]]) for r in shape
        )
        penalty = options.unseen_weight * sum(
            self.surprise[n] for n in (4, 5) for run in runs(words, n) if run not in self.seen
        )
        for at, word in enumerate(marked[1:], 1):
            contexts = [c for n in (1, 2, 3) if n <= at and (c := marked[at - n : at]) in count]
            ratios = [min(count.get((*c, word), 0) / count[c], 1) for c in contexts]
            fluency += options.language_weight * math.log(
                np.average(ratios, weights=[len(c) + 1 for c in contexts])
            )
            penalty += options.doubt_weight * max(math.log(0.2 / count[word,]), 0)
            for distance, earlier in enumerate(reversed(marked[:at]), 1):
                pair = self.ids[earlier,], self.ids[word,]
                penalty += options.rival_weight * self.model["rivals"][pair]
                penalty += (
                    options.skip_weight * self.model["skips"][distance - 2][pair] if 2 <= distance <= 4 else 0
                )
        factor = self.closeness(len(words)) / max(map(self.closeness, range(self.longest + 1)))
        return agreement * factor + fluency * statistics.mean(map(len, self.sentences)) / len(words) - penalty


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"grammar": False},
        {"top_pairs": 11, "count_power": 1.0},
        {"language_weight": 0.3, "grammar_weight": 0.2},
        {"skip_weight": 3.0, "rival_weight": 3.0, "unseen_weight": 1.0, "doubt_weight": 1.0},
    ],
    ids=str,
)
def test_a_wide_beam_finds_what_trying_every_sentence_does(settings):
    images = random_images(len(str(settings)), 30, "aabc") + [[list("abab"), list("cac"), list("bbb")]] * 3
    decoder, phrases, model, options = build(images, beam_width=1000, **settings)
    plain = Plain(images, phrases, model, options)
    everything = [s for n in range(1, plain.longest + 1) for s in itertools.product("abc", repeat=n)]
    scores = np.random.default_rng(0).normal(-1.5, 1.5, (10, len(phrases)))
    captions = decoder.decode(scores)
    for row, caption in zip(scores, captions, strict=True):
        best = max(plain.value(words, row) for words in everything)
        assert plain.value(caption.words, row) == pytest.approx(best, abs=1e-5)
        assert bool(caption.relaxation) == (best == -math.inf)
    assert len({caption.words for caption in captions}) > 2


@pytest.mark.parametrize(
    "wishes",
    [Wishes(4), Wishes(2, banned=("b", "unknown")), Wishes(2, required=("c", "b")), Wishes(3, length=4)],
    ids=str,
)
def test_wishes_get_the_best_of_all_sentences_that_meet_them(wishes):
    images = random_images(1, 30, "aabc") + [[list("abab"), list("cac"), list("bbb")]] * 3
    decoder, phrases, model, options = build(images, beam_width=1000, grammar=False)
    plain = Plain(images, phrases, model, options)
    if wishes.length:
        plain.closeness = lambda length: 1
    allowed = [
        s
        for n in ([wishes.length] if wishes.length else range(1, plain.longest + 1))
        for s in itertools.product("abc", repeat=n)
        if set(s) >= set(wishes.required) and set(s).isdisjoint(wishes.banned)
    ]
    scores = np.random.default_rng(0).normal(-1.5, 1.5, (4, len(phrases)))
    for row, captions in zip(scores, decoder.ranked(scores, wishes), strict=True):
        lifts = {word: max(-row[plain.ids[word,]], 0) for word in wishes.required}
        given = row + [sum(lifts.get(word, 0) for word in set(phrase.words)) for phrase in phrases]
        values = {words: plain.value(words, given) for words in allowed}
        best = sorted(values.values(), reverse=True)[: wishes.count]
        assert [values[caption.words] for caption in captions] == pytest.approx(best, abs=1e-5)
        assert [caption.value for caption in captions] == pytest.approx(best, abs=1e-5)


def test_a_judge_chooses_among_the_best_candidates_and_is_told_their_words_and_pairs(monkeypatch):
    monkeypatch.setattr(beams, "HYPOTHESES_AT_ONCE", 300)  # several blocks, on threads
    decoder, phrases, _, _ = build(random_images(2, 40), candidates=6, top_pairs=9)
    rng, ids = np.random.default_rng(0), {phrase.words: id_ for id_, phrase in enumerate(phrases)}
    scores, liking = rng.normal(-1.5, 1.5, (2, 30, len(phrases)))

    def judge(image, held):
        return np.array([liking[own, held[place]].sum() for place, own in enumerate(image)])

    def merit(image, caption):
        marked = ["BOS", *caption.words, "EOS"]
        return caption.value + sum(liking[image, ids[gram]] for n in (1, 2) for gram in ngrams(marked, n))

    candidates = [decoder.ranked(row[None], Wishes(6))[0] for row in scores]
    wanted = [sorted(own, key=lambda c: -merit(image, c))[:2] for image, own in enumerate(candidates)]
    assert decoder.ranked(scores, Wishes(2), judge) == wanted != [own[:2] for own in candidates]
    assert {own[0].relaxation for own in wanted} >= {"", "grammar"}


def test_banning_every_word_leaves_no_caption_and_impossible_wishes_are_refused():
    decoder, phrases, _, _ = build(random_images(1, 30, "abc"))
    scores = np.zeros((1, len(phrases)))
    assert decoder.ranked(scores, Wishes(banned=("a", "b", "c"))) == [[]]
    for wishes, message in [
        (Wishes(required=("z",)), "'z' is not one"),
        (Wishes(required=("a",), banned=("a",)), "both required and banned"),
        (Wishes(required=("a", "b"), length=1), "no more than the caption's length"),
        (Wishes(length=61), "between 1 and 60"),
    ]:
        with pytest.raises(UserError, match=message):
            decoder.ranked(scores, wishes)


@pytest.mark.parametrize("scale", [0, 2, 1000])
@pytest.mark.parametrize("images", [3, 40])
def test_any_scores_give_a_caption_of_scored_phrases_whatever_its_neighbours(images, scale):
    decoder, phrases, _, _ = build([*random_images(scale, images), [[","]], [[]]], beam_width=3, top_pairs=12)
    scores = np.random.default_rng(0).normal(0, scale, (12, len(phrases)))
    with np.errstate(all="raise", under="ignore"):
        captions = decoder.decode(scores)
    assert captions == [decoder.decode(row[None])[0] for row in scores]
    for caption in captions:
        used = [phrases[id_].text for id_ in caption.phrases]
        assert all(text in f"BOS {caption.text} EOS" for text in used)
        assert set(" ".join(used).split()) - {"BOS", "EOS"} == set(caption.words) != set()


def test_ruling_phrases_out_relaxes_the_grammar_and_then_the_sentence():
    said = ["a dog runs", "a cat sits", "cat sits", "one dog"]
    decoder, phrases, _, _ = build(
        [[sentence.split()] for sentence in said] * 2, top_pairs=4, unseen_weight=0.005
    )
    texts = [phrase.text for phrase in phrases]

    def decode(liked, ruled_out=()):
        scores = [0 if text in f"BOS {liked} EOS" else -9 for text in texts]
        caption = decoder.decode(np.where(np.isin(texts, ruled_out), -np.inf, scores)[None])[0]
        return caption.text, [texts[id_] for id_ in caption.phrases], caption.relaxation

    assert decode("a dog runs") == ("a dog runs", ["BOS a dog runs", "a dog runs EOS"], "")
    assert decode("a dog runs", ["a dog runs"])[::2] == ("a dog", "grammar")
    assert decode("runs", ["dog EOS", "runs EOS", "sits EOS"]) == ("runs", ["runs"], "sentence")


def test_captions_that_share_no_word_are_refused():
    with pytest.raises(UserError, match="no word is common enough"):
        build([[["dogs"]], [["cats"]]])


def test_long_captions_end_at_the_first_attempt_although_endings_are_rare_among_their_pairs():
    rng, odds = np.random.default_rng(0), 1 / np.arange(1, 31)
    images = [
        [rng.choice([f"w{n}" for n in range(30)], 50, p=odds / odds.sum()).tolist()] for _ in range(200)
    ]
    decoder, phrases, _, _ = build(images, top_pairs=25, grammar=False)
    counts = np.bincount(extract(images).phrase_ids.values + 1)[1:] / len(images)
    pairs = sorted((id_ for id_, p in enumerate(phrases) if len(p.words) == 2), key=lambda id_: -counts[id_])
    assert not any(phrases[id_].words[-1] == "EOS" for id_ in pairs[:25])
    (caption,) = decoder.decode(np.log(counts[None]).astype(np.float32))
    assert caption.relaxation == ""
