"""Ushiku et al.'s multi-stack beam search (section 4.2): one stack of hypotheses for each length."""

import itertools
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from phrasecap_jax.decoding.beams import Finished, Sentences, best_per_image, in_blocks, spread, top_mask
from phrasecap_jax.decoding.contract import Corpus, Decoder, Judge, refuse_required_words_and_length
from phrasecap_jax.decoding.options import DecoderOptions
from phrasecap_jax.decoding.word_model import WordModel, count_words
from phrasecap_jax.ngrams import END_WORD
from phrasecap_jax.phrases import Caption, Phrase, Ragged, Wishes

TIE_BREAK = 1e-7  # a free phrase keeps this share of its n-gram cost, which only decides ties
UNSEEN_END = 1e15  # stopping at a word that ends no training sentence is the last resort


Stack = Sentences  # paths of word pairs, from the opening one, whose value is -Σ φ_p


class Steps(NamedTuple):
    """Hypotheses of a stack, each with one more word pair."""

    parent: Int[np.ndarray, " steps"]
    pair: Int[np.ndarray, " steps"]
    cost: Float[np.ndarray, " steps"]


def length_cost(length: int, options: DecoderOptions) -> float:
    """φ_l(l) = -log N(l; l_0, σ_0), less its constant."""
    return (length - options.target_length) ** 2 / (2 * options.length_deviation**2)


class MultiStack(Decoder):
    """Minimises equation 12, φ_l(l) + λ_p Σ_i φ_p(w_{i-1}, w_i), over sentences of up to 2 l_0 words.

    φ_p is zero the first time that a sentence uses an estimated phrase, and the n-gram cost otherwise.
    If no hypothesis reaches a word that can end a sentence, the caption's relaxation is "sentence_end".
    """

    extractor: ClassVar[str] = "pairs"

    @staticmethod
    def count(corpus: Corpus) -> dict[str, np.ndarray]:
        return count_words(corpus.sentences)

    def __init__(
        self, phrases: Sequence[Phrase], language_model: Mapping[str, np.ndarray], options: DecoderOptions
    ) -> None:
        self._options = options
        self._phrases = phrases
        self._model = WordModel(language_model, options.trigram_weight)
        self._pair_of = self._model.pairs_of(phrases)
        self.words = self._model.words[:-1]

    def ranked(
        self, scores: Float[np.ndarray, "images phrases"], wishes: Wishes, judge: Judge | None = None
    ) -> list[list[Caption]]:
        refuse_required_words_and_length(wishes)
        model = self._model.without(wishes.banned)
        width = self._options.stack_size
        return in_blocks(lambda rows: self._ranked(model, scores[rows], wishes.count), len(scores), width)

    def _ranked(
        self, model: WordModel, scores: Float[np.ndarray, "images phrases"], count: int
    ) -> list[list[Caption]]:
        is_known = self._pair_of >= 0
        if (is_banned := is_known & model.is_banned[self._pair_of]).any():
            scores = np.where(is_banned, -np.inf, scores)
        top = top_mask(scores, self._options.estimated_phrases) & is_known
        image, phrase = np.divmod(np.flatnonzero(top), top.shape[1])
        finished = Finished(len(scores), count, 2 * self._options.target_length)
        self._search(model, np.sort(image * model.pairs + self._pair_of[phrase]), finished)
        estimated = Ragged(phrase, np.searchsorted(image, np.arange(len(scores) + 1)))
        return [
            [
                self._caption(path, estimated[index].tolist())
                for place, (path, value) in enumerate(paths)
                if not place or value > -UNSEEN_END
            ]
            for index, paths in enumerate(finished.sentences.by_image(len(scores)))
        ]

    def _search(self, model: WordModel, estimated: Int[np.ndarray, " estimates"], finished: Finished) -> None:
        """Finds each image's cheapest chains of pairs. `estimated` holds image * pairs + pair, sorted."""
        options, images = self._options, len(finished.bar)
        stack = Stack(np.arange(images), np.full((images, 1), model.opening, np.int32), np.zeros(images))
        for length in range(2 * options.target_length + 1):
            parent, pair = self._unused_phrases(stack, estimated)
            ends = model.ends[pair]
            if length:
                phi_p = model.cost_to_end[stack.path[:, -1]]
                phi_p[parent[ends]] *= TIE_BREAK
                total = length_cost(length, options) / options.phrase_weight - stack.value + phi_p
                total[np.isinf(total)] = UNSEEN_END + abs(length - options.target_length)
                finished.add(Sentences(stack.image, stack.path[:, 1:], -total))
            # Costs only grow, so a hypothesis above this can never displace a finished sentence.
            limit = (
                -finished.bar
                - length_cost(max(length + 1, options.target_length), options) / options.phrase_weight
            )
            stack = self._next_stack(model, stack, parent[~ends] * model.pairs + pair[~ends], limit)
            if not len(stack.image):
                break

    def _unused_phrases(
        self, stack: Stack, estimated: Int[np.ndarray, " estimates"]
    ) -> tuple[Int[np.ndarray, " steps"], Int[np.ndarray, " steps"]]:
        """The estimated phrases that can come next and are still free, as (hypothesis, pair)."""
        base = stack.image * self._model.pairs
        first, last = self._model.followers(stack.path[:, -1])
        parent, place = spread(
            np.searchsorted(estimated, base + first), np.searchsorted(estimated, base + last)
        )
        pair = estimated[place] - base[parent]
        unused = (stack.path.take(parent, axis=0) != pair[:, None]).all(axis=1)
        return parent[unused], pair[unused]

    def _next_stack(
        self,
        model: WordModel,
        stack: Stack,
        free: Int[np.ndarray, " steps"],
        limit: Float[np.ndarray, " images"],
    ) -> Stack:
        """Each image's cheapest extensions by one word, without trying the whole vocabulary.

        A few likely extensions fill the stack first. The dearest of them bounds what else can enter.
        """
        width, before = self._options.stack_size, stack.path[:, -1]
        likely = self._best_steps(stack, free, model.cheapest(before, 1, None), limit)
        image = stack.image[likely.parent]
        dearest = np.zeros(len(limit))
        np.maximum.at(dearest, image, likely.cost)
        bound = np.where(np.bincount(image, minlength=len(limit)) == width, dearest, limit)

        paid = model.cheapest(before, width, bound[stack.image] + stack.value)
        steps = self._best_steps(stack, free, paid, limit)
        stack = stack.take(steps.parent)
        return Stack(stack.image, np.column_stack([stack.path, steps.pair.astype(np.int32)]), -steps.cost)

    def _best_steps(
        self,
        stack: Stack,
        free: Int[np.ndarray, " free"],
        paid: Int[np.ndarray, " paid"],
        limit: Float[np.ndarray, " images"],
    ) -> Steps:
        """Each image's cheapest steps among those given, as hypothesis * pairs + pair."""
        codes = np.sort(np.concatenate([2 * free, 2 * paid + 1]))  # of two copies, the free one comes first
        codes = codes[np.diff(codes >> 1, prepend=-1) > 0]
        parent, pair = np.divmod(codes >> 1, self._model.pairs)
        phi_p = self._model.cost(stack.path[parent, -1], pair) * np.where(codes & 1, 1, TIE_BREAK)
        image, cost = stack.image[parent], phi_p - stack.value[parent]
        kept = np.flatnonzero(cost < limit[image])
        kept = kept[best_per_image(image[kept], -cost[kept], self._options.stack_size)]
        return Steps(parent[kept], pair[kept], cost[kept])

    def _caption(self, path: Sequence[int], estimated: Sequence[int]) -> Caption:
        model = self._model
        words = tuple(model.words[word] for word in model.last_word[path].tolist())
        phrase_of = {self._phrases[phrase].words: phrase for phrase in estimated}
        pairs = dict.fromkeys(itertools.pairwise([*words, END_WORD]))
        used = tuple(phrase_of[pair] for pair in pairs if pair in phrase_of)
        return Caption(words, used, "sentence_end" if np.isinf(model.cost_to_end[path[-1]]) else "")
