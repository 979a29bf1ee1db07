"""The n-grams of many sentences as sorted integer arrays, counted once for every metric that needs them."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasecap_jax import tokens
from phrasecap_jax.limits import check_caption
from phrasecap_jax.phrases import Ragged, owners, ranges

ABSENT = -1


class Text:
    """Sentences as runs of non-space characters, so that a tokenizer need see each distinct run only once."""

    def __init__(self, sentences: Sequence[str]) -> None:
        check_caption(max(sentences, key=len))
        # pycocoevalcap tokenizes all captions as one text, so "Wii U." loses its full stop only if the next
        # one opens with a word such as "A". Matching its scores takes the same.
        text = "\n".join([sentence.replace("\n", " ") for sentence in sentences])
        lines = tokens.respace(text + "\n.").split("\n")[:-1]
        ids = _numbering()
        end = ids[""]
        runs = itertools.chain.from_iterable([*line.split(), ""] for line in lines)
        self.run_ids = np.fromiter(map(ids.__getitem__, runs), np.int64)
        self.ends = np.flatnonzero(self.run_ids == end)
        self.runs = list(ids)

    def encode(self, split_run: Callable[[str], Iterable[str]]) -> tuple[Ragged, dict[str, int]]:
        """Each sentence's word ids, and the id of each word."""
        ids = _numbering()
        pieces = Ragged.from_lists([tuple(map(ids.__getitem__, split_run(run))) for run in self.runs])
        words = pieces.take(self.run_ids)
        return Ragged(words.values, np.append(0, words.offsets[self.ends])), dict(ids)


class GramCounts(NamedTuple):
    """How often each n-gram of one order is in each sentence: entries sorted by n-gram, then sentence."""

    keys: Int[np.ndarray, " grams"]  # ascending: id of the first n - 1 words × vocabulary size + last word
    gram: Int[np.ndarray, " entries"]
    sentence: Int[np.ndarray, " entries"]
    times: Int[np.ndarray, " entries"]


class NgramTable:
    """`orders[n - 1]` counts the n-grams of sentences, of which sentence s describes `images[s]`."""

    def __init__(
        self,
        text: Text,
        images: Int[np.ndarray, " sentences"],
        split_run: Callable[[str], Iterable[str]],
        longest: int,
    ) -> None:
        self.sentences, self.vocabulary = text.encode(split_run)
        self.images = images
        self.lengths = self.sentences.lengths
        self.orders: list[GramCounts] = []
        words, sentence_of = self.sentences.values, self.sentences.owners
        words_left = self.sentences.offsets[1:][sentence_of] - np.arange(len(words))
        prefixes = np.zeros(len(words), np.int64)
        self.word_entries = np.empty(len(words), np.int64)  # each word's entry among the unigrams
        for n in range(longest):
            starts = np.flatnonzero(words_left > n)
            keys, starts = _sort_pairs(prefixes[starts] * len(self.vocabulary) + words[starts + n], starts)
            new_gram, sentence = changes(keys), sentence_of[starts]
            prefixes[starts] = gram = np.cumsum(new_gram) - 1
            entries = np.flatnonzero(new_gram | changes(sentence))
            times = np.diff(entries, append=len(keys))
            if n == 0:
                self.word_entries[starts] = np.repeat(np.arange(len(entries)), times)
            self.orders.append(GramCounts(keys[new_gram], gram[entries], sentence[entries], times))
        self.image_count = int(images[-1]) + 1
        self.gram_images = [o.gram * self.image_count + images[o.sentence] for o in self.orders]

    def words(self) -> list[tuple[str, ...]]:
        spelt = np.array(list(self.vocabulary), object)[self.sentences.values].tolist()
        return [tuple(spelt[a:b]) for a, b in itertools.pairwise(self.sentences.offsets.tolist())]


class Matches(NamedTuple):
    """For one order, every pair of a caption's entry and the same n-gram's in a reference of that image."""

    gram: Int[np.ndarray, " caption_entries"]  # its id among the references, or ABSENT
    clipped: Int[np.ndarray, " caption_entries"]  # its count, but at most that in any one reference
    caption_entry: Int[np.ndarray, " pairs"]
    reference_entry: Int[np.ndarray, " pairs"]


class Overlap:
    """What one caption an image shares with its references."""

    def __init__(self, captions: NgramTable, references: NgramTable) -> None:
        self.captions, self.references = captions, references
        word_ids = np.array([references.vocabulary.get(w, ABSENT) for w in captions.vocabulary], int)
        self.matches: list[Matches] = []
        gram_ids = np.zeros(1, np.int64)
        for ours, theirs, places in zip(
            captions.orders, references.orders, references.gram_images, strict=True
        ):
            prefix, word = np.divmod(ours.keys, len(captions.vocabulary))
            prefix, word = gram_ids[prefix], word_ids[word]
            keys = np.where(word == ABSENT, ABSENT, prefix * len(references.vocabulary) + word)
            first, found = _locate(theirs.keys, keys)  # an absent prefix makes a negative key
            gram_ids = np.where(found, first, ABSENT)

            gram = gram_ids[ours.gram]
            first, found = _locate(places, gram * references.image_count + ours.sentence)
            caption_entry, reference_entry = owners(found), ranges(first, found)
            most = np.zeros_like(ours.times)
            np.maximum.at(most, caption_entry, theirs.times[reference_entry])
            self.matches.append(Matches(gram, np.minimum(ours.times, most), caption_entry, reference_entry))

    def counts(self, weights: Sequence[Float[np.ndarray, " _"]] = ()) -> list[np.ndarray]:
        """Each caption's matched n-grams, order by order and perhaps weighted by their ids, then all of them."""
        matched = []
        for n, (ours, matches) in enumerate(zip(self.captions.orders, self.matches, strict=True)):
            worth = matches.clipped * weights[n][matches.gram] if weights else matches.clipped
            matched.append(np.bincount(ours.sentence, worth, self.captions.image_count))
        return [*matched, *(np.maximum(self.captions.lengths - n, 0) for n in range(len(matched)))]

    def per_image(self, combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Reduces one value a reference to one an image."""
        return combine.reduceat(values, np.flatnonzero(changes(self.references.images)))


def changes(values: Int[np.ndarray, " n"]) -> Bool[np.ndarray, " n"]:
    """Where each stretch of equal values starts."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def _numbering() -> dict[str, int]:
    return collections.defaultdict(itertools.count().__next__)


def _locate(
    ascending: Int[np.ndarray, " n"], wanted: Int[np.ndarray, " m"]
) -> tuple[Int[np.ndarray, " m"], Int[np.ndarray, " m"]]:
    """Where each wanted value first occurs, and how often."""
    first = np.searchsorted(ascending, wanted)
    return first, np.searchsorted(ascending, wanted, side="right") - first


def _sort_pairs(
    keys: Int[np.ndarray, " n"], places: Int[np.ndarray, " n"]
) -> tuple[Int[np.ndarray, " n"], Int[np.ndarray, " n"]]:
    """Sorts by key, then place. Packed into one integer they sort several times faster than by argsort."""
    bits = int(places.max(initial=0)).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.lexsort((places, keys))
        return keys[order], places[order]
    packed = keys << bits | places
    packed.sort()
    return packed >> bits, packed & ((1 << bits) - 1)
