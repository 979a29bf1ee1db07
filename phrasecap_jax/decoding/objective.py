"""What the agreement decoder maximises, added up one word at a time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasecap_jax.decoding.clashes import Clashes
from phrasecap_jax.decoding.expected_cider import ExpectedCider
from phrasecap_jax.decoding.grammar import Grammar
from phrasecap_jax.decoding.ngram_index import NgramIndex
from phrasecap_jax.decoding.options import DecoderOptions
from phrasecap_jax.decoding.seen_runs import SeenRuns
from phrasecap_jax.ngrams import ORDERS
from phrasecap_jax.phrases import RARE

ORDER_WEIGHTS = np.array([[2], [3], [4]], np.float32)  # of bigrams, trigrams and 4-grams in P(word | context)
SURE_COUNT = 0.2  # a word is in doubt if fewer of the image's captions are expected to use it
LOG_RANGE = 30  # scores are held within this of 0, so that single precision can divide their counts


class Beam(NamedTuple):
    """Sentences of one length, sorted by image. They lie along the last axis of every field."""

    image: Int[np.ndarray, " n"]
    words: Int[np.ndarray, "length_plus_one n"]  # from the start mark
    grams: Int[np.ndarray, "orders n"]  # the phrases that end at the last word, or RARE
    counts: Float[np.ndarray, "orders n"]  # their predicted counts
    state: Int[np.ndarray, " n"]  # of the grammar
    matches: Float[np.ndarray, "orders n"]  # with `squares`, the sums that agreement is made of
    squares: Float[np.ndarray, "orders n"]
    fluency: Float[np.ndarray, " n"]  # the weighted log-probabilities of the words and of their classes
    penalty: Float[np.ndarray, " n"]

    @classmethod
    def opening(cls, images: int, index: NgramIndex) -> Beam:
        zeros, grams = np.zeros((ORDERS, images), np.float32), np.full((ORDERS, images), RARE)
        grams[0] = index.start
        return cls(
            image=np.arange(images),
            words=grams[:1].astype(np.int16 if len(index.words) < 2**15 else np.int32),
            grams=grams,
            counts=(grams != RARE).astype(np.float32),  # every caption starts once
            state=np.zeros(images, np.int32),
            matches=zeros,
            squares=zeros,
            fluency=zeros[0],
            penalty=zeros[0],
        )

    def take(self, places: Int[np.ndarray, " kept"]) -> Beam:
        return Beam(*(field.take(places, axis=-1) for field in self))


def word_probability(
    counts: Float[np.ndarray, "orders n"], before: Float[np.ndarray, "orders n"]
) -> Float[np.ndarray, " n"]:
    """count(context + word) / count(context), averaged over the contexts that are phrases."""
    weights = ORDER_WEIGHTS * (before[:-1] > 0)
    ratios = np.minimum(counts[1:], before[:-1]) / np.maximum(before[:-1], np.float32(1e-30))
    return (weights * ratios).sum(axis=0) / weights.sum(axis=0)


def is_first_use(words: Int[np.ndarray, "length n"]) -> Bool[np.ndarray, "orders n"]:
    """Whether each n-gram that ends at the last word is new to its sentence."""
    is_first, is_same = np.ones((ORDERS, words.shape[1]), bool), words[:-1] == words[-1]
    for order in range(1, min(ORDERS + 1, len(words))):
        is_first[order - 1] = ~is_same.any(axis=0)  # row i: the n-gram also starts at word i
        is_same = is_same[1:] & (words[: -1 - order] == words[-1 - order])
    return is_first


class Objective:
    def __init__(
        self, index: NgramIndex, language_model: Mapping[str, np.ndarray], options: DecoderOptions
    ) -> None:
        self._index, self._options = index, options
        self._cider = ExpectedCider(*(language_model[name] for name in ExpectedCider._fields))
        self._clashes = Clashes(*(language_model[name] for name in Clashes._fields))
        self._seen_runs = SeenRuns(language_model)
        self.longest = len(self._cider.length_factors) - 1

    def so_far(self, beam: Beam) -> Float[np.ndarray, " n"]:
        return self._cider.agreement(beam.matches, beam.squares) + beam.fluency - beam.penalty

    def final(self, ended: Beam, is_length_given: bool) -> Float[np.ndarray, " n"]:
        """agreement · length factor + fluency · mean length / length - penalty"""
        cider, length = self._cider, len(ended.words) - 2
        factor = 1 if is_length_given else cider.length_factors[length]
        agreement = cider.agreement(ended.matches, ended.squares)
        return agreement * factor + ended.fluency * cider.mean_length / length - ended.penalty

    def extend(
        self,
        beam: Beam,
        pair: Int[np.ndarray, " n"],
        scores: Float[np.ndarray, "images phrases"],
        grammar: Grammar,
    ) -> Beam:
        """Each sentence with the second word of its pair added."""
        index, options, word = self._index, self._options, self._index.last.take(pair)
        words, grams = np.vstack([beam.words, word], dtype=beam.words.dtype), index.ending(beam.grams, pair)
        is_known, log_counts = grams != RARE, scores.take(beam.image * scores.shape[1] + grams)
        counts = np.exp(log_counts.clip(-LOG_RANGE, LOG_RANGE)) * is_known

        # An n-gram weighs on the norm each time, but matches only the first time. Marks do neither.
        squares = self._cider.idf_squared.take(grams) * (word != index.end)
        squares[len(words) - 1 :] = 0
        evened = np.exp(options.count_power * log_counts.clip(-LOG_RANGE, 0))  # min(c, 1)^p
        matches = squares * evened * (is_known & is_first_use(words))

        edge = grammar.edge(beam.state, word)
        fluency = options.language_weight * np.log(word_probability(counts, beam.counts))
        fluency += options.grammar_weight * grammar.log_probability.take(edge)
        penalty = self._penalty(words, counts[0])
        penalty[(is_known & (log_counts == -np.inf)).any(axis=0)] = np.inf
        return Beam(
            beam.image,
            words,
            grams,
            counts,
            grammar.target.take(edge),
            beam.matches + matches,
            beam.squares + squares,
            beam.fluency + fluency,
            beam.penalty + penalty,
        )

    def _penalty(
        self, words: Int[np.ndarray, "length n"], count: Float[np.ndarray, " n"]
    ) -> Float[np.ndarray, " n"]:
        """What the last word costs for being doubtful in this image, or out of place in this sentence."""
        options, (skips, rivals) = self._options, self._clashes.of(words)
        doubt = np.log(SURE_COUNT / count).clip(min=0)
        penalty = options.doubt_weight * doubt + options.skip_weight * skips + options.rival_weight * rivals
        return penalty + options.unseen_weight * self._seen_runs.surprise(words)
