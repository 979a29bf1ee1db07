"""The consensus recipe's phrases: runs of one to four words, with the sentence's start and end as words."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Int

from phrasecap_jax.ngrams import END_WORD, ORDERS, START_WORD
from phrasecap_jax.phrases import RARE, Phrase, Ragged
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
    image = np.repeat(np.arange(len(captions_per_image)), captions_per_image)[sentence]

    starting = np.full((len(words), ORDERS), RARE, np.int32)  # the n-grams that start at each place
    spans: list[np.ndarray] = []  # where in `words` each n-gram starts and stops, once
    images = np.zeros(0, np.int64)  # how many have each n-gram
    places, keys = np.arange(len(words)), words
    for order in range(1, ORDERS + 1):
        _, first, gram = np.unique(keys, return_index=True, return_inverse=True)
        starting[places, order - 1] = len(images) + gram
        spans.append(places[first, None] + [0, order])
        images = np.append(images, _images_with(gram, image[places]))
        if len(images) > most:
            min_images = max(min_images, np.partition(images, -most - 1)[-most - 1] + 1)
        # Only where two common n-grams overlap can a longer one be common.
        is_common = np.append(images >= min_images, False)[starting[:, order - 1]]
        places = np.flatnonzero(is_common[:-1] & is_common[1:] & (sentence[:-1] == sentence[1:]))
        keys = starting[places, order - 1].astype(np.int64) * len(vocabulary) + words[places + order]

    kept = np.flatnonzero(images >= min_images)
    renamed = np.full(len(images) + 1, RARE, np.int32)  # the extra last place serves RARE
    renamed[kept] = np.arange(len(kept))
    starting = renamed[starting]
    is_kept = starting != RARE
    offsets = np.append(0, is_kept.sum(axis=1).cumsum())[marked.offsets]
    phrases = [
        _phrase(tuple(vocabulary[word] for word in words[start:stop].tolist()))
        for start, stop in np.concatenate(spans)[kept].tolist()
    ]
    return Extracted(phrases, Ragged(starting[is_kept], offsets))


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
    ids = dict.fromkeys(tokens, RARE) | {word: id_ for id_, word in enumerate(vocabulary)}
    marked = Ragged.from_lists([(0, *map(ids.__getitem__, sentence), 1) for sentence in sentences])
    return vocabulary, marked.keeping(marked.values != RARE)


def _images_with(
    gram: Int[np.ndarray, " uses"], image: Int[np.ndarray, " uses"]
) -> Int[np.ndarray, " grams"]:
    bound = int(image.max(initial=0)) + 1
    pairs = np.sort(gram * bound + image)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] // bound)
