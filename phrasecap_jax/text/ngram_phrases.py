"""The consensus recipe's phrases: runs of one to four words, with the sentence's start and end as words."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Int

from phrasecap_jax.ngrams import END_WORD, ORDERS, START_WORD, coded, distinct_keys, find
from phrasecap_jax.phrases import RARE, Phrase, Ragged, owners
from phrasecap_jax.text.phrase_set import Extracted
from phrasecap_jax.tokens import is_punctuation


def all_ngrams(tokens: Sequence[str]) -> list[Phrase]:
    """The sentence's n-grams, without punctuation: by where they start, and then the shortest first."""
    return list(map(_phrase, _runs(tokens)))


def ngrams_within(sentences: Sequence[Sequence[str]], phrase_set: Sequence[Phrase]) -> Ragged:
    """`all_ngrams` of each sentence as ids into the phrase set, with RARE for what is outside it."""
    ids = {phrase.words: id_ for id_, phrase in enumerate(phrase_set)}
    return Ragged.from_lists([list(map(ids.get, _runs(s), itertools.repeat(RARE))) for s in sentences])


def common_ngrams(
    sentences: Sequence[Sequence[str]], captions_per_image: Sequence[int], min_images: float, most: int
) -> Extracted:
    """`all_ngrams` of each sentence, less those of too few images, without ever listing the rare ones.

    The threshold rises above `min_images` until at most `most` n-grams are left. It is the same for every
    order, so each part of a kept n-gram is kept too.
    """
    vocabulary, marked = _marked(sentences)
    words, sentence = marked.values, marked.owners
    image = owners(captions_per_image)[sentence]

    starting = np.full((len(words), ORDERS), RARE, np.int32)  # the n-grams that start at each place
    grams: list[tuple[str, ...]] = []  # those that have passed the threshold so far
    images = np.zeros(0, np.int64)  # how many have each of them
    places = np.arange(len(words))
    keys = words.astype(np.int64)  # a key holds a shorter n-gram and a last word
    for order in range(1, ORDERS + 1):
        distinct, counts = _images_with(keys, image[places])
        if len(known := np.append(images, counts)) > most:
            min_images = max(min_images, np.partition(known, -most - 1)[-most - 1] + 1)
        common = distinct[counts >= min_images]
        found = find(common, keys)
        starting[places, order - 1] = np.where(found < 0, RARE, len(grams) + found)
        for shorter, last in np.column_stack(np.divmod(common, len(vocabulary))).tolist():
            grams.append((*(grams[shorter] if order > 1 else ()), vocabulary[last]))
        images = np.append(images, counts[counts >= min_images])
        # Only where two common n-grams overlap can a longer one be common.
        is_common = starting[:, order - 1] != RARE
        places = np.flatnonzero(is_common[:-1] & is_common[1:] & (sentence[:-1] == sentence[1:]))
        keys = starting[places, order - 1].astype(np.int64) * len(vocabulary) + words[places + order]

    kept = np.flatnonzero(images >= min_images)
    renamed = np.full(len(images) + 1, RARE, np.int32)  # the extra last place serves RARE
    renamed[kept] = np.arange(len(kept))
    starting = renamed[starting]
    is_kept = starting != RARE
    offsets = np.append(0, is_kept.sum(axis=1).cumsum())[marked.offsets]
    return Extracted([_phrase(grams[id_]) for id_ in kept.tolist()], Ragged(starting[is_kept], offsets))


def _phrase(words: tuple[str, ...]) -> Phrase:
    return Phrase(words, f"{len(words)}-gram")


def _runs(tokens: Sequence[str]) -> Iterator[tuple[str, ...]]:
    words = (START_WORD, *itertools.filterfalse(is_punctuation, tokens), END_WORD)
    return map(words.__getitem__, _slices(len(words)))


@functools.lru_cache(maxsize=128)
def _slices(length: int) -> list[slice]:
    orders = range(1, ORDERS + 1)
    return [slice(start, start + n) for start in range(length) for n in orders if start + n <= length]


def _marked(sentences: Sequence[Sequence[str]]) -> tuple[list[str], Ragged]:
    """The words, and each sentence as their ids between its two marks."""
    tokens = set(itertools.chain.from_iterable(sentences))
    vocabulary = [START_WORD, END_WORD, *sorted(itertools.filterfalse(is_punctuation, tokens))]
    return vocabulary, coded([(START_WORD, *sentence, END_WORD) for sentence in sentences], vocabulary)


def _images_with(
    keys: Int[np.ndarray, " uses"], image: Int[np.ndarray, " uses"]
) -> tuple[Int[np.ndarray, " distinct"], Int[np.ndarray, " distinct"]]:
    """The distinct keys in order, and the number of images that have each."""
    bound = int(image.max(initial=0)) + 1
    return np.unique(distinct_keys(keys * bound + image) // bound, return_counts=True)
