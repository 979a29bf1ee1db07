"""Language models without the runs of words that would give a single photo's captions away."""

import dataclasses
import itertools
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from phrasecap_jax.decoding.ngram_index import NgramIndex
from phrasecap_jax.decoding.seen_runs import RUNS, SeenRuns, run_keys
from phrasecap_jax.decoding.word_model import pack_words, unpack_words
from phrasecap_jax.files import Arrays
from phrasecap_jax.ngrams import END_WORD, START_WORD, Ngrams, distinct_keys, find, key_of
from phrasecap_jax.phrases import Phrase, owners
from phrasecap_jax.tokens import is_punctuation

Run = tuple[str, ...]  # words in a row, perhaps with the marks of a sentence's start and end


class SharedText:
    """The training captions, and the runs of words in them that have been found with two or more photos."""

    def __init__(self, sentences: Sequence[Sequence[str]], captions_per_image: Sequence[int]) -> None:
        self.sentences = [tuple(itertools.filterfalse(is_punctuation, tokens)) for tokens in sentences]
        self.photos = owners(captions_per_image)
        self.found: set[Run] = set()

    def among(self, runs: Collection[Run]) -> set[Run]:
        first_photo = {run[:stop]: -1 for run in runs for stop in range(1, len(run) + 1)}
        shared = set()
        for photo, sentence in zip(self.photos.tolist(), self.sentences, strict=True):
            words = (START_WORD, *sentence, END_WORD)
            for start in range(len(words)):
                for stop in range(start + 1, len(words) + 1):
                    if (first := first_photo.get(run := words[start:stop])) is None:
                        break
                    if first < 0:
                        first_photo[run] = photo
                    elif first != photo:
                        shared.add(run)
        self.found |= (shared := shared.intersection(runs))
        return shared


def _prune_phrase_ngrams(
    model: Mapping[str, np.ndarray], phrases: Sequence[Phrase], shared: SharedText
) -> Arrays:
    bigrams, trigrams = _shared_ngrams(model, [phrase.words for phrase in phrases], shared)
    return bigrams.to_arrays() | trigrams.to_arrays()


def _prune_word_ngrams(
    model: Mapping[str, np.ndarray], phrases: Sequence[Phrase], shared: SharedText
) -> Arrays:
    """The words that are left are numbered anew, in the same order, so the keys stay sorted."""
    words = unpack_words(model["vocabulary"])
    orders = _shared_ngrams(model, [(word,) for word in words], shared)
    left = np.union1d(_symbols(orders[0]), [orders[0].end, orders[0].start])
    arrays = {"vocabulary": pack_words([words[word] for word in left[:-2]])}
    for ngrams in orders:
        keys = key_of(np.searchsorted(left, _symbols(ngrams)), len(left))
        arrays |= dataclasses.replace(ngrams, keys=keys).to_arrays()
    return arrays


def _prune_seen_runs(
    model: Mapping[str, np.ndarray], phrases: Sequence[Phrase], shared: SharedText
) -> Arrays:
    """The rest of the model is about word classes and pairs of common words, and stays."""
    index = NgramIndex(phrases)
    coded, seen, new_shares = index.coded(shared.sentences), [], []
    for windows in (index.windows(coded, size) for size in RUNS):
        keys, first, run = np.unique(run_keys(windows), return_index=True, return_inverse=True)
        uses = distinct_keys(np.repeat(shared.photos, coded.lengths + 1) * len(keys) + run)
        photos = np.bincount(uses % len(keys)) * (find(model["seen"], keys) >= 0)
        shared.found.update(
            tuple(index.words[w] for w in words) for words in windows.T[first[photos > 1]].tolist()
        )
        seen.append(keys[photos > 1])
        # With its own photo left out, a run of two photos would not be kept.
        new_shares.append(float(np.mean(photos[run] <= 2)))
    return {**model, **SeenRuns.arrays(seen, new_shares, len(coded))}


PRUNERS = {
    "phrase_beam": _prune_phrase_ngrams,
    "multistack": _prune_word_ngrams,
    "agreement": _prune_seen_runs,
}


def _symbols(ngrams: Ngrams) -> np.ndarray:
    return np.stack(np.unravel_index(ngrams.keys, (ngrams.base,) * ngrams.order))


def _shared_ngrams(
    model: Mapping[str, np.ndarray], symbols: Sequence[Run], shared: SharedText
) -> list[Ngrams]:
    spelt, kept = [*symbols, (END_WORD,), (START_WORD,)], []
    for ngrams in (Ngrams.from_arrays(model, len(symbols), order) for order in (2, 3)):
        # A trigram that opens a sentence has two start symbols, and its run has one mark.
        rows = (row[1:] if row[1] == ngrams.start else row for row in _symbols(ngrams).T.tolist())
        runs = [sum(map(spelt.__getitem__, row), ()) for row in rows]
        is_kept = np.fromiter(map(shared.among(runs).__contains__, runs), bool, len(runs))
        kept.append(dataclasses.replace(ngrams, keys=ngrams.keys[is_kept], counts=ngrams.counts[is_kept]))
    return kept
