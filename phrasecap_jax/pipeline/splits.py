"""A data set's splits, joined to their features, without the images that cannot be used."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import logging
from collections.abc import Mapping, Sequence

import numpy as np
from ml_collections import ConfigDict

from phrasecap_jax import cache, files
from phrasecap_jax.config.defaults import options
from phrasecap_jax.data.dataset import Dataset, Example, first_few
from phrasecap_jax.data.feature_files import read_features, rows_of
from phrasecap_jax.data.readers import ReadOptions, read_dataset
from phrasecap_jax.encoding.digests import digest_photos
from phrasecap_jax.encoding.photos import PhotoEncoder
from phrasecap_jax.encoding.reading import Problems
from phrasecap_jax.errors import UserError
from phrasecap_jax.features import Features

log = logging.getLogger(__name__)

MOST_NAMED = 50  # skipped images that the log names, for each split


@dataclasses.dataclass(frozen=True)
class Split:
    name: str
    examples: Sequence[Example]
    digests: Sequence[str]  # of each photo, or of its precomputed features
    features: Features
    skipped: int  # images whose photo or features are missing or unreadable

    @classmethod
    def of_sentences(cls, name: str, examples: Sequence[Example], feature_size: int) -> Split:
        return cls(name, examples, [], Features(np.zeros((0, feature_size), np.float32), np.arange(0)), 0)

    @property
    def has_photos(self) -> bool:
        return len(self.features) > 0

    def without(self, unwanted: Sequence[bool]) -> Split:
        kept = np.flatnonzero(np.logical_not(unwanted)).tolist()
        examples, digests = [self.examples[i] for i in kept], [self.digests[i] for i in kept]
        return Split(self.name, examples, digests, self.features.select(kept), self.skipped)

    @functools.cached_property
    def key(self) -> str:
        return cache.key([example.id for example in self.examples], self.digests, captions_key(self.examples))


def captions_of(examples: Sequence[Example]) -> list[str]:
    return [caption for example in examples for caption in example.captions]


def caption_counts(examples: Sequence[Example]) -> list[int]:
    return [len(example.captions) for example in examples]


def captions_key(examples: Sequence[Example]) -> str:
    hashed = hashlib.sha256()
    for example in examples:
        hashed.update(("\t".join(example.captions) + "\n").encode(errors="surrogatepass"))
    return hashed.hexdigest()


def read_data(config: ConfigDict) -> Dataset:
    chosen = options(config.data, ReadOptions)
    download_dir = chosen.download_dir or str(cache.folder() / "downloads")
    return read_dataset(config.data.name, dataclasses.replace(chosen, download_dir=download_dir))


@dataclasses.dataclass(frozen=True)
class FoundPhotos:
    """A split's photos, looked for and hashed, which is quick beside encoding them."""

    name: str
    examples: Sequence[Example]
    digests: Sequence[str]
    problems: Problems
    max_missing: float

    @classmethod
    def of(cls, name: str, examples: Sequence[Example], max_missing: float) -> FoundPhotos:
        problems: Problems = {}
        digests = digest_photos([example.photo for example in examples], problems)
        _refuse_if_many(name, examples, problems, max_missing, "data.path and --config.data.images")
        return cls(name, examples, digests, problems, max_missing)

    def encoded(self, encoder: PhotoEncoder) -> Split:
        photos = [example.photo for example in self.examples]
        rows = encoder.encode(photos, self.digests, self.problems, f"{self.name} photos")
        _refuse_if_many(self.name, self.examples, self.problems, self.max_missing, "data.path")
        whole = Split(self.name, self.examples, self.digests, Features(rows, np.arange(len(photos))), 0)
        return _skipping(whole, self.problems)


def join_precomputed(config: ConfigDict, splits: Mapping[str, Sequence[Example]]) -> dict[str, Split]:
    path = config.features.path
    ids, table = read_features(path, config.features.ids_path)
    joined = {}
    for name, examples in splits.items():
        rows = rows_of(examples, ids)
        problems = dict.fromkeys(np.flatnonzero(rows < 0).tolist(), f"not in {path}")
        _refuse_if_many(name, examples, problems, config.data.max_missing, "features.path and its ids")
        split = _skipping(Split(name, examples, [""] * len(rows), Features(table, rows), 0), problems)
        entry = cache.key(cache.file_digest(path), cache.digest(split.features.rows.tobytes()))
        digests = cache.remember("checked", entry, functools.partial(_digest_rows, split, path))["digests"]
        joined[name] = dataclasses.replace(split, digests=[digest.decode() for digest in digests.tolist()])
    return joined


def _digest_rows(split: Split, path: str) -> files.Arrays:
    digests: list[str] = []
    for images, block in split.features.blocks():
        largest = np.abs(block).max(1)
        is_usable = (largest == 0) | ((largest > 1e-12) & (largest < 1e12))  # squares must fit
        if not is_usable.all():
            image = split.examples[images.start + int(is_usable.argmin())].id
            raise UserError(
                f"{path}: the features of image {image} hold NaN or infinity, or their largest is outside "
                "1e-12 to 1e12."
            )
        digests += (cache.digest(row.tobytes()) for row in block)
    return {"digests": np.array(digests, f"S{cache.DIGEST_LENGTH}")}


def _skipping(split: Split, problems: Problems) -> Split:
    if not problems:
        return split
    for place in sorted(problems)[:MOST_NAMED]:
        log.warning("Skipped %s: %s.", split.examples[place].photo.name, problems[place])
    if len(problems) > MOST_NAMED:
        rest = [split.examples[place].id for place in sorted(problems)[MOST_NAMED:]]
        log.warning("Skipped %d more in %s: %s.", len(rest), split.name, first_few(rest))
    kept = split.without([place in problems for place in range(len(split.examples))])
    return dataclasses.replace(kept, skipped=len(problems))


def _refuse_if_many(
    name: str, examples: Sequence[Example], problems: Problems, share: float, check: str
) -> None:
    """One bad photo never stops a run, however small its split, unless it is the only one."""
    if len(problems) > max(share * len(examples), 1) or 0 < len(problems) == len(examples):
        first = min(problems)
        raise UserError(
            f"{len(problems):,} of the {len(examples):,} images in {name} cannot be used; the first is "
            f"{examples[first].photo.name} ({problems[first]}). Check --config.{check}, or raise "
            "--config.data.max_missing to go on without them."
        )
