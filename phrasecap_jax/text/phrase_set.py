"""From the phrases of each caption to a model's phrase set, and to each image's labels."""

from __future__ import annotations

import array
import collections
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from phrasecap_jax.phrases import RARE, Phrase, Ragged

BREAK = "O"  # the kind of words that belong to no phrase


class Extracted(NamedTuple):
    """Captions as sequences of phrases."""

    phrases: Sequence[Phrase]
    sentences: Ragged  # ids into `phrases`

    @classmethod
    def collect(cls, sentences: Iterable[Sequence[Phrase]]) -> Extracted:
        ids: dict[Phrase, int] = collections.defaultdict(itertools.count().__next__)
        values, offsets = array.array("i"), array.array("q", [0])
        for sentence in sentences:
            values.extend(map(ids.__getitem__, sentence))
            offsets.append(len(values))
        return cls(list(ids), Ragged(np.array(values), np.array(offsets)))

    def frequent(self, captions_per_image: Sequence[int], min_count: int, min_images: float) -> list[Phrase]:
        """The phrase set: by kind, and within a kind the commonest first."""
        labels, _ = by_image(self.sentences, captions_per_image).distinct()
        counts = np.bincount(self.sentences.values, minlength=len(self.phrases))
        images = np.bincount(labels.values, minlength=len(self.phrases))
        kept = np.flatnonzero((counts >= min_count) & (images >= min_images)).tolist()
        ranked = sorted((self.phrases[id_].kind, -counts[id_], self.phrases[id_]) for id_ in kept)
        return [phrase for kind, _, phrase in ranked if kind != BREAK]

    def within(self, phrase_set: Sequence[Phrase]) -> Ragged:
        """The sentences as ids into the phrase set, with RARE for what is outside it."""
        ids = {phrase: id_ for id_, phrase in enumerate(phrase_set)}
        renamed = np.array([ids.get(phrase, RARE) for phrase in self.phrases], np.int32)
        return Ragged(renamed[self.sentences.values], self.sentences.offsets)


def by_image(sentences: Ragged, captions_per_image: Sequence[int]) -> Ragged:
    """Joins the sentences of each image."""
    return Ragged(sentences.values, sentences.offsets[np.cumsum([0, *captions_per_image])])
