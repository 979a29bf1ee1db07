"""The phrase extractors by name, each joined to its settings in the config's `phrases` section."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ml_collections import ConfigDict

from phrasecap_jax import cache
from phrasecap_jax.chunker.tagger import WEIGHTS, Tagger
from phrasecap_jax.phrases import Phrase, Ragged
from phrasecap_jax.text.chunks import chunk_phrases
from phrasecap_jax.text.ngram_phrases import all_ngrams, common_ngrams, ngrams_within
from phrasecap_jax.text.phrase_set import BREAK, Extracted
from phrasecap_jax.text.word_pairs import word_pairs

Sentences = Sequence[Sequence[str]]


class Extractor:
    is_whole_vocabulary = True  # whether captions are made of the phrases' words alone

    def __init__(self, settings: ConfigDict) -> None:
        self.settings = settings

    def key(self) -> str | None:
        """What the phrases depend on besides the captions and the settings."""
        return None

    def phrases(self, sentences: Sentences) -> Iterator[Sequence[Phrase]]:
        raise NotImplementedError

    def candidates(self, sentences: Sentences, per_image: Sequence[int], min_images: float) -> Extracted:
        """Every phrase that may be common enough for the phrase set."""
        return Extracted.collect(self.phrases(sentences))

    def within(self, sentences: Sentences, phrase_set: Sequence[Phrase]) -> Ragged:
        """Each sentence's phrases as ids into the phrase set, with RARE for the others."""
        found = ([phrase for phrase in listed if phrase.kind != BREAK] for listed in self.phrases(sentences))
        return Extracted.collect(found).within(phrase_set)


class ChunkExtractor(Extractor):
    def key(self) -> str:
        return cache.file_digest(WEIGHTS)

    def phrases(self, sentences: Sentences) -> Iterator[Sequence[Phrase]]:
        return map(chunk_phrases, sentences, Tagger.load().chunk(sentences))


class PairExtractor(Extractor):
    is_whole_vocabulary = False

    def phrases(self, sentences: Sentences) -> Iterator[Sequence[Phrase]]:
        stop_word_filter = self.settings.stop_word_filter
        return (word_pairs(sentence, stop_word_filter) for sentence in sentences)


class NgramExtractor(Extractor):
    def phrases(self, sentences: Sentences) -> Iterator[Sequence[Phrase]]:
        return map(all_ngrams, sentences)

    def candidates(self, sentences: Sentences, per_image: Sequence[int], min_images: float) -> Extracted:
        """There are too many to list before they are filtered."""
        return common_ngrams(sentences, per_image, min_images, self.settings.max_ngrams)

    def within(self, sentences: Sentences, phrase_set: Sequence[Phrase]) -> Ragged:
        return ngrams_within(sentences, phrase_set)


EXTRACTORS: dict[str, type[Extractor]] = {
    "chunks": ChunkExtractor,
    "pairs": PairExtractor,
    "ngrams": NgramExtractor,
}
