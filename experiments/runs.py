"""Trained models and their scored captions, kept on disk so that no experiment makes one twice."""

from __future__ import annotations

import contextlib
import dataclasses
import pathlib
from collections.abc import Mapping
from typing import Any

from ml_collections import ConfigDict

from phrasecap_jax import cache, files
from phrasecap_jax.config import fields
from phrasecap_jax.metrics.scores import compare_captions
from phrasecap_jax.pipeline.evaluation import CAPTIONS, Benchmark
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.pipeline.preparing import Prepared
from phrasecap_jax.pipeline.splits import read_data
from phrasecap_jax.pipeline.training import train
from phrasecap_jax.workdir import Workdir


class Skip(Exception):
    """The data or the tools at hand do not allow an experiment. The message says what is missing."""


@dataclasses.dataclass(frozen=True)
class Output:
    """A model's captions for a split, in the split's order, and all that scores.json holds."""

    benchmark: Benchmark
    captions: list[str]
    scores: dict[str, Any]

    @classmethod
    def of(cls, model: Model, benchmark: Benchmark) -> Output:
        tag = benchmark.key(model)[:8]
        scores = benchmark.evaluate_once(model, tag)
        rows = files.read_json(benchmark.folder(model, tag) / CAPTIONS)
        return cls(benchmark, [row["caption"] for row in rows], scores)

    def against(self, baseline: Output) -> dict[str, Any]:
        """A paired bootstrap over the images: each metric's `difference`, `interval` and `p_value`."""
        return compare_captions(self.captions, baseline.captions, self.benchmark.references)


@dataclasses.dataclass(frozen=True)
class Run:
    model: Model
    prepared: Prepared

    @classmethod
    def of(cls, config: ConfigDict, folder: pathlib.Path) -> Run:
        skip_without_photos(config)
        workdir = Workdir(folder / folder_name(config))
        prepared = train(config, workdir)
        return cls(Model.load(workdir, config=config), prepared)

    def on(self, split: str, changes: Mapping[str, Any] | None = None) -> Output:
        """`changes` are to `decoder.*` and `eval.*` fields."""
        config = fields.overridden(self.model.config, changes or {})
        benchmark = Benchmark.of(self.prepared, split)
        return Output.of(dataclasses.replace(self.model, config=config), benchmark)


def folder_name(config: ConfigDict) -> str:
    """The same for two configs that train the same model on the same files."""
    paths = [value for name, value in fields.flatten(config).items() if name in fields.PATHS]
    key = cache.key(fields.training_settings(config), config.data.to_dict(), paths, config.decoder.name)
    return f"{config.data.name}-{config.model.scorer}-{config.features.encoder}-{key[:8]}"


def skip_without_photos(config: ConfigDict) -> None:
    """Many copies of a data set hold its captions and at most a few of its photos."""
    if config.features.path:
        return
    train = read_data(config).splits["train"]
    sample, found = train[:: max(len(train) // 20, 1)], 0
    for example in sample:
        with contextlib.suppress(OSError):
            found += bool(example.photo.stamp())
    if 2 * found < len(sample):
        raise Skip(
            f"It needs the photos of {config.data.name} (--config.data.images), or their features as "
            f"features/{config.features.encoder}.npz in {config.data.path}."
        )
