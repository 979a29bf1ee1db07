"""Finds the n-gram phrases that a word completes."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Int

from phrasecap_jax.decoding.beams import NOTHING
from phrasecap_jax.decoding.key_index import KeyIndex
from phrasecap_jax.errors import UserError
from phrasecap_jax.ngrams import END_WORD, ORDERS, START_WORD, coded, windows
from phrasecap_jax.phrases import RARE, Caption, Phrase, Ragged


class NgramIndex:
    """For a phrase set in order of length that holds every part of its phrases. A word's id is its 1-gram's."""

    def __init__(self, phrases: Sequence[Phrase]) -> None:
        self._ids = ids = {phrase.words: id_ for id_, phrase in enumerate(phrases)}
        self.order = np.array([len(phrase.words) for phrase in phrases])
        self.words = [phrase.words[0] for phrase in phrases if len(phrase.words) == 1]
        if not set(self.words) > {START_WORD, END_WORD}:
            raise UserError(
                "Too little data to form phrases: no word is common enough in the training captions. "
                "Add captions, or lower phrases.min_images and phrases.min_count."
            )
        self.start, self.end = ids[START_WORD,], ids[END_WORD,]
        self.context = np.array([ids.get(phrase.words[:-1], RARE) for phrase in phrases])
        self.last = np.array([ids[phrase.words[-1:]] for phrase in phrases])
        self.has_mark = np.array([p.words[0] == START_WORD or p.words[-1] == END_WORD for p in phrases])
        self.real_words = np.flatnonzero(~self.has_mark[: len(self.words)])

        pairs = np.flatnonzero(self.order == 2)
        self.pairs = pairs[np.lexsort((self.last[pairs], self.context[pairs]))]  # by their first word
        keys = self.context * len(self.words) + self.last
        by_key = np.argsort(keys)[len(self.words) :]  # the words come first, having no context
        self._keys, self._by_key = KeyIndex(keys[by_key]), np.append(by_key, RARE)

    def _extend(self, context: Int[np.ndarray, " n"], word: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        """The phrase that is `context` and then `word`, or RARE."""
        return self._by_key.take(self._keys.find(context * len(self.words) + word))

    def ending(
        self, before: Int[np.ndarray, "orders n"], pair: Int[np.ndarray, " n"]
    ) -> Int[np.ndarray, "orders n"]:
        """The phrases that end in each pair, or RARE, given those that end at its first word."""
        grams = np.full(before.shape, RARE)
        grams[0], grams[1] = self.last.take(pair), pair
        for order in range(2, ORDERS):  # only where both of its shorter parts are phrases can one be
            maybe = np.flatnonzero((before[order - 1] != RARE) & (grams[order - 1] != RARE))
            grams[order, maybe] = self._extend(before[order - 1].take(maybe), grams[0].take(maybe))
        return grams

    def holding(self, words: Sequence[int]) -> Bool[np.ndarray, " phrases"]:
        """The phrases with any of these words."""
        holds = np.isin(self.last, words)
        for _ in range(ORDERS - 1):
            holds |= holds[self.context] & (self.context != RARE)
        return holds

    def caption(self, words: Sequence[int]) -> Caption:
        """With the phrases that it holds, but for those inside a longer one. They cover every word."""
        marked = (START_WORD, *(self.words[word] for word in words), END_WORD)
        phrases, covered = [], 0
        for start in range(len(marked)):
            for stop in range(min(start + ORDERS, len(marked)), max(covered, start), -1):
                if marked[start:stop] in self._ids:
                    phrases.append(self._ids[marked[start:stop]])
                    covered = stop
                    break
        return Caption(marked[1:-1], tuple(phrases))

    def short_phrases(self, paths: Int[np.ndarray, "sentences longest"]) -> Ragged:
        """The words and word pairs of the decoder's sentences, marks included."""
        is_word = paths != NOTHING
        sentences = Ragged(paths[is_word], np.append(0, is_word.sum(axis=1).cumsum()))
        before, word = self.windows(sentences, 2).astype(int)
        # Each place gives the word before it and a pair; the end mark, which stands before none, is added.
        grams = np.column_stack([before, self._extend(before, word)]).ravel()
        offsets = np.append(0, (2 * sentences.lengths + 2).cumsum())
        return Ragged(np.insert(grams, offsets[1:], self.end), offsets + np.arange(len(offsets)))

    def sentences(self, image_phrases: Ragged) -> Ragged:
        """Each image's phrases, parted into its captions at the start marks."""
        values = image_phrases.values
        return Ragged(values, np.append(np.flatnonzero(values == self.start), len(values)))

    def words_of(self, sentences: Ragged) -> Ragged:
        return sentences.keeping(np.isin(sentences.values, self.real_words))

    def coded(self, sentences: Sequence[Sequence[str]]) -> Ragged:
        return coded(sentences, self.words)

    def windows(self, sentences: Ragged, size: int) -> Int[np.ndarray, "size places"]:
        return windows(sentences, size, self.start, self.end)
