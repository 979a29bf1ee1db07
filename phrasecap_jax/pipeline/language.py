"""From training captions to phrases, labels and a language model, through the cache."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import logging
from collections.abc import Sequence

from ml_collections import ConfigDict

from phrasecap_jax import cache, files, tokens
from phrasecap_jax.data.dataset import Example
from phrasecap_jax.decoding.decoders import DECODERS, Corpus
from phrasecap_jax.errors import UserError
from phrasecap_jax.phrases import Phrase, Ragged
from phrasecap_jax.pipeline.extractors import EXTRACTORS, Extractor
from phrasecap_jax.pipeline.splits import caption_counts, captions_key, captions_of
from phrasecap_jax.text.phrase_set import by_image
from phrasecap_jax.text.spelling import Spelling

log = logging.getLogger(__name__)

VERSION = 4  # raise it when code changes what a Language holds
_MODEL = "language_model."  # its arrays' prefix in an archive


@dataclasses.dataclass(frozen=True)
class Language:
    """What a model knows of the captions, as the arrays that the cache and a workdir both store."""

    arrays: files.Arrays

    @classmethod
    def of(cls, phrases: Sequence[Phrase], spelling: Spelling, language_model: files.Arrays) -> Language:
        """Without the training images' labels."""
        arrays = {"phrases": files.pack_json(phrases), "spelling": files.pack_json(vars(spelling))}
        return cls(arrays).revised(language_model)

    def revised(self, language_model: files.Arrays) -> Language:
        """With these arrays of the language model added or replaced."""
        return Language(self.arrays | {_MODEL + name: array for name, array in language_model.items()})

    @functools.cached_property
    def phrases(self) -> list[Phrase]:
        return [Phrase(tuple(words), kind) for words, kind in files.unpack_json(self.arrays["phrases"])]

    @functools.cached_property
    def spelling(self) -> Spelling:
        return Spelling(**files.unpack_json(self.arrays["spelling"]))

    @property
    def language_model(self) -> files.Arrays:
        return {
            name.removeprefix(_MODEL): array for name, array in self.arrays.items() if name.startswith(_MODEL)
        }

    @property
    def image_phrases(self) -> Ragged:
        """Each training image's phrases, once for each use."""
        return Ragged(self.arrays["values"], self.arrays["offsets"])


def language_key(config: ConfigDict, examples: Sequence[Example]) -> str:
    settings = config.phrases.to_dict(), _extractor(config).key(), config.decoder.name
    return cache.key(VERSION, captions_key(examples), settings)


def learn_language(config: ConfigDict, examples: Sequence[Example]) -> Language:
    def compute() -> files.Arrays:
        captions, wanted = training_captions(config, examples), config.phrases
        sentences, per_image = tokens.tokenize(captions), caption_counts(examples)
        min_images = max(wanted.min_images, wanted.min_image_share * len(examples))
        extractor = _extractor(config)
        extracted = extractor.candidates(sentences, per_image, min_images)
        frequent = extracted.frequent(per_image, wanted.min_count, min_images)
        phrases = [phrase for phrase in frequent if tokens.HIDDEN not in phrase.words]
        if len(phrases) < 2:
            raise UserError(
                f"Too little data to form phrases: of {len(sentences):,} training captions, fewer than two "
                f"phrases occur {wanted.min_count} times (phrases.min_count) and with {min_images:g} images "
                "(phrases.min_images). Add captions, or lower these."
            )
        log.info("Found %d phrases in %d training captions.", len(phrases), len(sentences))
        ids = extracted.within(phrases)
        model = DECODERS[config.decoder.name].count(Corpus(phrases, sentences, ids, per_image))
        said = (phrase.words for phrase in phrases) if extractor.is_whole_vocabulary else sentences
        spelling = Spelling.learn(captions, set(itertools.chain.from_iterable(said)) - {tokens.HIDDEN})
        return Language.of(phrases, spelling, model).arrays | vars(by_image(ids, per_image))

    return Language(cache.remember("language", language_key(config, examples), compute))


def training_captions(config: ConfigDict, examples: Sequence[Example]) -> list[str]:
    """With `tokens.HIDDEN` for each name and year, unless the config keeps them."""
    if config.phrases.keep_names:
        return captions_of(examples)
    return files.unpack_json(_without_names(config, examples)["captions"])


def names_left_out(config: ConfigDict, examples: Sequence[Example]) -> dict[str, int]:
    """Each with its number of uses, the commonest first. No model stores them."""
    return {} if config.phrases.keep_names else files.unpack_json(_without_names(config, examples)["names"])


def _without_names(config: ConfigDict, examples: Sequence[Example]) -> files.Arrays:
    def compute() -> files.Arrays:
        from phrasecap_jax.text.names import hide_names

        hidden = hide_names(captions_of(examples), config.phrases.allowed_names.split(","))
        if hidden.is_blind:
            log.warning("No capitals mark the names in these captions, so only years are left out.")
        names = dict(hidden.names.most_common())
        return {"captions": files.pack_json(hidden.captions), "names": files.pack_json(names)}

    return cache.remember(
        "names", cache.key(VERSION, captions_key(examples), config.phrases.allowed_names), compute
    )


def reference_phrases(config: ConfigDict, examples: Sequence[Example], phrases: Sequence[Phrase]) -> Ragged:
    """The phrases of each image's captions, as ids into `phrases`, to measure a scorer by."""

    def compute() -> files.Arrays:
        found = _extractor(config).within(tokens.tokenize(captions_of(examples)), phrases)
        return vars(by_image(found, caption_counts(examples)))

    return Ragged(**cache.remember("references", cache.key(language_key(config, examples), phrases), compute))


def _extractor(config: ConfigDict) -> Extractor:
    return EXTRACTORS[config.phrases.extractor](config.phrases)
