"""Everything that training starts from."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import logging
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from phrasecap_jax import cache, files, tokens
from phrasecap_jax.data.dataset import SENTENCES, Dataset, first_few
from phrasecap_jax.decoding.decoders import DECODERS
from phrasecap_jax.encoding.photos import PhotoEncoder
from phrasecap_jax.errors import UserError
from phrasecap_jax.features import Features
from phrasecap_jax.phrases import Ragged
from phrasecap_jax.pipeline import language
from phrasecap_jax.pipeline.content_split import read_split_data
from phrasecap_jax.pipeline.leaks import copies_of_held_out
from phrasecap_jax.pipeline.meaning_parts import learn_meanings
from phrasecap_jax.pipeline.phrase_vectors import initial_phrase_vectors
from phrasecap_jax.pipeline.splits import FoundPhotos, Split, join_precomputed, read_data
from phrasecap_jax.scoring import Head, Scaling, TrainingSet, unit_length
from phrasecap_jax.text.word_pairs import STOP_WORDS
from phrasecap_jax.vision import encoders

log = logging.getLogger(__name__)

LEAST_STOP_WORDS = 0.15  # a third or more of English words are


@dataclasses.dataclass(frozen=True)
class Prepared:
    dataset: Dataset
    splits: dict[str, Split]
    encoder: PhotoEncoder | None  # None with precomputed features
    language: language.Language
    held_out_copies: int  # training photos left out because val or test has the same one
    parts: dict[str, files.Arrays] = dataclasses.field(default_factory=dict)  # more for the workdir to store

    @property
    def features_key(self) -> str:
        return cache.key(self.encoder and self.encoder.identity, self.splits["train"].key)

    @functools.cached_property
    def labels(self) -> tuple[Ragged, np.ndarray]:
        return self.language.image_phrases.distinct()

    def summary(self) -> dict[str, Any]:
        return self.dataset.provenance | {
            "images": {name: len(split.examples) for name, split in self.splits.items()},
            "skipped_photos": {name: split.skipped for name, split in self.splits.items()},
            "empty_captions": self.dataset.empty_captions,
            "uncaptioned_images": self.dataset.uncaptioned_images,
            "training_copies_of_held_out_photos": self.held_out_copies,
            "training_images_without_phrases": int((self.labels[0].lengths == 0).sum()),
            "phrases": len(self.language.phrases),
        }

    def head_of_mean_counts(self) -> Head:
        """The same scores for every photo: all that sentences alone can teach a scorer."""
        (labels, counts), phrases = self.labels, len(self.language.phrases)
        bias = np.log(np.bincount(labels.values, counts, phrases) / len(labels)).astype(np.float32)
        size = self.splits["train"].features.size
        return Head(np.zeros((1, size), np.float32), np.zeros((phrases, 1), np.float32), bias)

    def training_set(self, config: ConfigDict) -> TrainingSet:
        """Without the images that have no phrase of the set."""
        train, phrases, (labels, counts) = self.splits["train"], self.language.phrases, self.labels
        features = train.features.select(labels.lengths > 0)
        return TrainingSet(
            features,
            self._scaling(config, features),
            phrases,
            labels.without_empty_lists(),
            counts,
            functools.partial(initial_phrase_vectors, config, train.examples, phrases),
        )

    def _scaling(self, config: ConfigDict, features: Features) -> Scaling:
        if config.model.scaling != "centred":
            return Scaling(config.model.scaling == "unit", np.zeros(features.size, np.float32), 1.0)

        def compute() -> files.Arrays:
            total = sum(unit_length(block).sum(0, dtype=np.float64) for _, block in features.blocks())
            return {"mean": np.float32(total / len(features))}  # type: ignore[dict-item]

        labelled = cache.digest(np.packbits(self.labels[0].lengths > 0).tobytes())
        mean = cache.remember("means", cache.key(self.features_key, labelled), compute)["mean"]
        return Scaling(True, mean, max(1 - float(mean @ mean), 1e-6) ** -0.5)  # the variance of unit vectors


def prepare(config: ConfigDict) -> Prepared:
    dataset = read_split_data(config)
    has_photos = dataset.provenance["name"] != SENTENCES
    prepared = (_with_photos if has_photos else _without_photos)(config, dataset)
    if has_photos and not config.model.meanings:
        return prepared
    parts = learn_meanings(config, prepared.splits["train"], prepared.language, prepared.features_key)
    revised = prepared.language.revised(parts.pop("language_model"))
    return dataclasses.replace(prepared, language=revised, parts=parts)


def _without_photos(config: ConfigDict, dataset: Dataset) -> Prepared:
    if not (DECODERS[config.decoder.name].gives_values and encoders.reads_text(config.features)):
        raise UserError(
            f"{config.data.path} holds sentences and no photos, which takes a consensus recipe and an encoder "
            "with a text tower, such as siglip."
        )
    if config.features.path or not config.model.encoded_captions:
        raise UserError("Sentences alone take no features.path, and need model.encoded_captions above 0.")
    encoder = PhotoEncoder(config.features)
    splits = {
        name: Split.of_sentences(name, examples, encoder.spec.feature_size)
        for name, examples in dataset.splits.items()
    }
    sample = tokens.words([example.captions[0] for example in splits["train"].examples[:2000]])
    if np.mean([word in STOP_WORDS for words in sample for word in words]) < LEAST_STOP_WORDS:
        log.warning("These do not look like English sentences. SigLIP matches no others well to photos.")
    return Prepared(dataset, splits, encoder, language.learn_language(config, splits["train"].examples), 0)


def _with_photos(config: ConfigDict, dataset: Dataset) -> Prepared:
    if config.features.path:
        encoder, splits = None, join_precomputed(config, dataset.splits)
    else:
        found, encoder = _find_photos(config, dataset)
        splits = {name: photos.encoded(encoder) for name, photos in found.items()}
    train = splits["train"].without(copies := copies_of_held_out(splits, config))
    if any(copies):
        names = [example.id for example in itertools.compress(splits["train"].examples, copies)]
        log.warning("Left out of training, as copies of photos in val or test: %s.", first_few(names))
    learnt = language.learn_language(config, train.examples)
    return Prepared(dataset, splits | {"train": train}, encoder, learnt, sum(copies))


def prepare_shard(config: ConfigDict, shard: slice) -> None:
    """Encodes a share of the photos into the cache."""
    if not config.features.path:
        found, encoder = _find_photos(config, read_data(config))
        for name, photos in found.items():
            share = [example.photo for example in photos.examples[shard]]
            encoder.encode(share, photos.digests[shard], {}, f"{name} photos")


def _find_photos(config: ConfigDict, dataset: Dataset) -> tuple[dict[str, FoundPhotos], PhotoEncoder]:
    """All that can be found wrong before the long work is found here."""
    found = {
        name: FoundPhotos.of(name, examples, config.data.max_missing)
        for name, examples in dataset.splits.items()
    }
    train = found["train"]
    pairs = zip(train.examples, train.digests, copies_of_held_out(found, config), strict=True)
    usable = [(example, digest) for example, digest, is_copy in pairs if digest and not is_copy]
    language.learn_language(config, [example for example, _ in usable])
    encoder = PhotoEncoder(config.features)
    return found, encoder.fit([example.photo for example, _ in usable], [digest for _, digest in usable])
