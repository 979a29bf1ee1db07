"""Learns a model's meanings and memory from the training captions, through the cache."""

from __future__ import annotations

import dataclasses
import functools
import logging

import numpy as np
from ml_collections import ConfigDict

from phrasecap_jax import cache, files, tokens
from phrasecap_jax.decoding.clashes import rivals_within
from phrasecap_jax.decoding.ngram_index import NgramIndex
from phrasecap_jax.encoding.photos import PhotoEncoder
from phrasecap_jax.encoding.texts import TextEncoder
from phrasecap_jax.meanings import Meanings, Memory, alike_groups
from phrasecap_jax.phrases import RARE, Ragged, owners
from phrasecap_jax.pipeline.language import Language, language_key, training_captions
from phrasecap_jax.pipeline.sketches import sketch_all, spread_out
from phrasecap_jax.pipeline.splits import Split, caption_counts
from phrasecap_jax.text.covering import covering_sample
from phrasecap_jax.vision import encoders

log = logging.getLogger(__name__)

VERSION = 3  # raise it when code changes what is learnt
MOST_CAPTIONS = 50_000  # spread evenly over the training set
FEW_CAPTIONS = 2000  # with more, their photos teach all that the text tower would
TRIAL = 64  # captions that show whether the text tower understands them
UNDERSTOOD = 0.7  # how often a caption must be nearer to its own photo than to another; chance is a half
PHOTO_GROUP, SENTENCE_GROUP = 4, 32  # a few like sentences would all use the same word for a thing


def learn_meanings(
    config: ConfigDict, train: Split, language: Language, features_key: str
) -> dict[str, files.Arrays]:
    """The workdir's parts "meanings" and "memory", and changes to the language model under "language_model"."""
    learner = _Learner(config, train, language)
    entry = cache.key(
        VERSION, features_key, language_key(config, train.examples), config.model.encoded_captions
    )
    parts = {"meanings": learner.meanings_part, "language_model": learner.rivals_part}
    if not train.has_photos:
        parts["memory"] = learner.memory_part
    return {name: cache.remember("meanings", cache.key(entry, name), part) for name, part in parts.items()}


@dataclasses.dataclass(frozen=True)
class _Learner:
    config: ConfigDict
    train: Split
    language: Language

    def meanings_part(self) -> files.Arrays:
        return self.meanings._asdict()

    def memory_part(self) -> files.Arrays:
        known = self.sentences.keeping(self.sentences.values != RARE)
        keys = self.meanings.of_sentences(self.sentences)
        return Memory(keys, known.values, known.offsets, np.ones(len(known), np.int32))._asdict()

    def rivals_part(self) -> files.Arrays:
        """Where photos have one caption each, captions of like meaning stand in for those of one photo."""
        if np.mean(caption_counts(self.train.examples)) >= 2:
            return {}
        if self.train.has_photos:
            group = alike_groups(self.meanings.of_photos(self.photos), PHOTO_GROUP)
        else:
            group = alike_groups(self.meanings.of_sentences(self.sentences), SENTENCE_GROUP)
        return {"rivals": rivals_within(self.words, self.index, group)}

    @functools.cached_property
    def meanings(self) -> Meanings:
        from phrasecap_jax.models import meaning_regression as learn

        weights, imitation = learn.phrase_weights(self.sentences, self.index.order), None
        if not self.train.has_photos or self._text_tower_helps():
            vectors = self.text_encoder.encode([self.texts[place] for place in self.sample])
            imitation = learn.from_texts(learn.Seen(self.sentences.take(self.sample), vectors), weights)
        if imitation and not self.train.has_photos:
            return imitation
        return learn.from_photos(learn.Seen(self.sentences, self.photos), weights, imitation)

    def _text_tower_helps(self) -> bool:
        options = self.config.features
        if len(self.chosen) > FEW_CAPTIONS or not encoders.reads_text(options):
            return False
        trial = self.sample[:TRIAL]
        if len(trial) < 2 or encoders.describe(options).feature_size != self.train.features.size:
            return False
        cosines = self.text_encoder.encode([self.texts[place] for place in trial]) @ self.photos[trial].T
        share = (cosines < cosines.diagonal()[:, None]).sum() / len(trial) / (len(trial) - 1)
        if share < UNDERSTOOD:
            log.info("The text tower cannot match these captions to their photos, so it is left out.")
        return share >= UNDERSTOOD

    @functools.cached_property
    def text_encoder(self) -> TextEncoder:
        return TextEncoder(PhotoEncoder(self.config.features))

    @functools.cached_property
    def index(self) -> NgramIndex:
        return NgramIndex(self.language.phrases)

    @functools.cached_property
    def chosen(self) -> np.ndarray:
        return spread_out(sum(caption_counts(self.train.examples)), MOST_CAPTIONS)

    @functools.cached_property
    def sample(self) -> np.ndarray:
        """Those of the chosen captions that the text tower encodes."""
        return covering_sample(self.texts, self.words, self.config.model.encoded_captions)

    @functools.cached_property
    def sentences(self) -> Ragged:
        return self.index.sentences(self.language.image_phrases).take(self.chosen)

    @functools.cached_property
    def words(self) -> Ragged:
        return self.index.words_of(self.sentences)

    @functools.cached_property
    def texts(self) -> list[str]:
        captions = training_captions(self.config, self.train.examples)
        split = tokens.tokenize([captions[place] for place in self.chosen])
        return [
            " ".join(t for t in own if not tokens.is_punctuation(t) and t != tokens.HIDDEN) for own in split
        ]

    @functools.cached_property
    def photos(self) -> np.ndarray:
        """Each chosen caption's."""
        images, own = np.unique(owners(caption_counts(self.train.examples))[self.chosen], return_inverse=True)
        return sketch_all(self.train.features.select(images))[own]
