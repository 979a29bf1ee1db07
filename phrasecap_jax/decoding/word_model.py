"""The bigram and trigram costs of Ushiku et al.'s equation 12."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasecap_jax.decoding.beams import spread
from phrasecap_jax.decoding.key_index import KeyIndex
from phrasecap_jax.ngrams import END_WORD, Ngrams, coded, find
from phrasecap_jax.phrases import Phrase
from phrasecap_jax.tokens import HIDDEN, is_punctuation

COST_SPAN = 64  # above any cost: no count reaches e^50


def count_words(sentences: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
    """The words of the sentences, without punctuation, and their bigram and trigram counts."""
    said = set(itertools.chain.from_iterable(sentences)) - {HIDDEN}
    vocabulary = sorted(itertools.filterfalse(is_punctuation, said))
    counts = Ngrams.bigrams_and_trigrams(coded(sentences, vocabulary), len(vocabulary))
    return {"vocabulary": pack_words(vocabulary)} | counts


def pack_words(words: Sequence[str]) -> np.ndarray:
    return np.frombuffer("".join(f"{word}\n" for word in words).encode(), np.uint8)


def unpack_words(packed: np.ndarray) -> list[str]:
    return packed.tobytes().decode().split("\n")[:-1]


class Ranking:
    """Each context's next pairs, cheapest first."""

    def __init__(
        self,
        context: Int[np.ndarray, " n"],
        pair: Int[np.ndarray, " n"],
        cost: Float[np.ndarray, " n"],
        size: int,
    ) -> None:
        keys = context * COST_SPAN + cost
        order = np.argsort(keys, kind="stable")
        self._keys, self._pairs = keys[order], pair[order]
        self._offsets = np.searchsorted(context, np.arange(size + 1))

    def without(self, is_banned: Bool[np.ndarray, " pairs"]) -> Ranking:
        kept, ranking = np.flatnonzero(~is_banned[self._pairs]), copy.copy(self)
        ranking._keys, ranking._pairs = self._keys[kept], self._pairs[kept]
        ranking._offsets = np.searchsorted(kept, self._offsets)
        return ranking

    def cheapest(
        self, context: Int[np.ndarray, " rows"], most: int, budget: Float[np.ndarray, " rows"] | None
    ) -> tuple[Int[np.ndarray, " found"], Int[np.ndarray, " found"]]:
        """Up to `most` pairs for each context that cost no more than its budget, as (row, pair)."""
        starts = self._offsets[context]
        stops = np.minimum(self._offsets[context + 1], starts + most)
        if budget is not None:
            stops = np.searchsorted(self._keys, context * COST_SPAN + budget + 1e-6).clip(starts, stops)
        row, place = spread(starts, stops)
        return row, self._pairs[place]


class WordModel:
    """-log(μ P(w_i | w_{i-2}, w_{i-1}) + (1 - μ) P(w_i | w_{i-1})), over the word pairs seen in training.

    A sentence is a chain of overlapping pairs, each known by its place among the sorted bigrams.
    The chain starts at `opening`, a pair of two start symbols.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray], trigram_weight: float) -> None:
        self.words = [*unpack_words(arrays["vocabulary"]), END_WORD]
        bigrams, trigrams = (Ngrams.from_arrays(arrays, len(self.words) - 1, order) for order in (2, 3))
        self._base = bigrams.base
        self._keys = np.append(bigrams.keys, bigrams.start * bigrams.base + bigrams.start)
        self.pairs, self.opening = len(self._keys), len(self._keys) - 1
        self.last_word = self._keys % self._base
        self._offsets = np.searchsorted(bigrams.contexts, np.arange(self._base + 1))

        before, pair = find(self._keys, trigrams.contexts), KeyIndex(self._keys).find(trigrams.tails)
        from_bigram = (1 - trigram_weight) * bigrams.counts / bigrams.totals(bigrams.contexts)
        from_trigram = trigram_weight * trigrams.counts / trigrams.totals(trigrams.contexts)
        self._bigram_cost = -np.log(from_bigram)
        self._trigram_cost = -np.log(from_trigram + from_bigram[pair])
        self._trigrams = KeyIndex(before * self.pairs + pair)

        self.is_banned = np.zeros(self.pairs, bool)
        self.ends = self.last_word == bigrams.end
        inner = np.flatnonzero(~self.ends[:-1])
        self._after_word = Ranking(bigrams.contexts[inner], inner, self._bigram_cost[inner], self._base)
        inner = np.flatnonzero(~self.ends[pair])
        self._after_pair = Ranking(before[inner], pair[inner], self._trigram_cost[inner], self.pairs)

        closing = find(self._keys, self.last_word * self._base + bigrams.end)
        can_end = np.flatnonzero(closing >= 0)
        self.cost_to_end = np.full(self.pairs, np.inf)
        self.cost_to_end[can_end] = self.cost(can_end, closing[can_end])

    def without(self, words: Collection[str]) -> WordModel:
        """The same costs, but `cheapest` never offers a pair that holds one of these words."""
        if not words:
            return self
        banned, model = [id_ for id_, word in enumerate(self.words[:-1]) if word in words], copy.copy(self)
        model.is_banned = np.isin(self._keys // self._base, banned) | np.isin(self.last_word, banned)
        model._after_word = self._after_word.without(model.is_banned)
        model._after_pair = self._after_pair.without(model.is_banned)
        return model

    def pairs_of(self, phrases: Sequence[Phrase]) -> Int[np.ndarray, " phrases"]:
        """Each phrase's pair, or -1 if training has none such."""
        ids = {word: index for index, word in enumerate(self.words)}
        keys = [
            ids[first] * self._base + ids[second] if first in ids and second in ids else -1
            for first, second in (phrase.words for phrase in phrases)
        ]
        return find(self._keys, np.array(keys, np.int64))

    def cost(self, before: Int[np.ndarray, " n"], pair: Int[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
        trigram = self._trigrams.find(before * self.pairs + pair)
        return np.where(trigram >= 0, self._trigram_cost[trigram], self._bigram_cost[pair])

    def followers(self, before: Int[np.ndarray, " n"]) -> tuple[Int[np.ndarray, " n"], Int[np.ndarray, " n"]]:
        """The range of the pairs that can come next."""
        word = self.last_word[before]
        return self._offsets[word], self._offsets[word + 1]

    def cheapest(
        self, before: Int[np.ndarray, " rows"], most: int, budget: Float[np.ndarray, " rows"] | None
    ) -> Int[np.ndarray, " found"]:
        """Includes each row's `most` cheapest next pairs within budget, as row * `pairs` + pair. May repeat.

        A pair costs what the trigram ranking says if it is there, and what the bigram ranking says if not,
        so the heads of the two rankings hold the cheapest.
        """
        heads = (
            self._after_pair.cheapest(before, most, budget),
            self._after_word.cheapest(self.last_word[before], most, budget),
        )
        return np.concatenate([row * self.pairs + pair for row, pair in heads])
