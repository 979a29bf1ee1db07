"""A grammar learnt from the training captions: the runs of word classes that occur in them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasecap_jax.decoding.ngram_index import NgramIndex
from phrasecap_jax.decoding.word_classes import exchange
from phrasecap_jax.ngrams import Ngrams, key_of
from phrasecap_jax.phrases import RARE, Ragged

RUN = 6  # classes; a sentence is allowed if training has each of its runs of this length
MOST_CLASSES = 62  # with the sentence's end, those that may come next are the bits of one integer
_BASE = MOST_CLASSES + 2


def class_count(sentences: int) -> int:
    """More captions can fill a finer grammar: 15 classes for 300, 28 for 30,000, 37 for a million."""
    return min(max(round(2.7 * math.log(sentences)), 2), MOST_CLASSES)


class Grammar(NamedTuple):
    """An automaton. A state is the last few classes, and state 0 the start; a run is an edge."""

    class_bit: Int[np.ndarray, " words"]  # 1 << the word's class
    branches: Int[np.ndarray, " states"]  # the bits of the classes that may come next
    first_edge: Int[np.ndarray, " states"]  # a state's edges stand together, in the order of their classes
    target: Int[np.ndarray, " edges"]
    log_probability: Float[np.ndarray, " edges"]

    @classmethod
    def learn(cls, sentences: Ragged, index: NgramIndex, classes: int) -> Grammar:
        """A rare word has no class, so the runs that hold one are left out."""
        class_of = exchange(Ngrams.count(sentences, len(index.words), 2), classes)[: len(index.words)]
        class_of[index.end] = classes
        digit = (class_of + 1).astype(np.int8)
        digit[index.start] = 0
        windows = index.windows(sentences, RUN)
        runs, counts = np.unique(
            key_of(digit[windows], _BASE)[(windows != RARE).all(axis=0)], return_counts=True
        )

        before, after = runs // _BASE, runs % _BASE ** (RUN - 1)
        states = np.unique(np.concatenate([[0], before, after]))
        source, branches = np.searchsorted(states, before), np.zeros(len(states), np.int64)
        np.add.at(branches, source, 1 << (runs % _BASE - 1))
        return cls(
            1 << class_of,
            branches,
            np.searchsorted(before, states).astype(np.int32),
            np.searchsorted(states, after).astype(np.int32),
            np.log(counts / np.bincount(source, counts)[source]).astype(np.float32),
        )

    @classmethod
    def free(cls, words: int) -> Grammar:
        """One class, one state and one edge: any words in any order."""
        zero = np.zeros(1, np.int32)
        return cls(np.ones(words, np.int64), np.ones(1, np.int64), zero, zero, np.zeros(1, np.float32))

    def allows(self, state: Int[np.ndarray, " n"], word: Int[np.ndarray, " n"]) -> Bool[np.ndarray, " n"]:
        return (self.branches.take(state) & self.class_bit.take(word)) != 0

    def edge(self, state: Int[np.ndarray, " n"], word: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        """For a word that the state allows."""
        earlier = self.branches.take(state) & (self.class_bit.take(word) - 1)
        return self.first_edge.take(state) + np.bitwise_count(earlier).astype(int)
