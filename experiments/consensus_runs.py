"""The consensus recipe on Flickr8k's stored features, for the experiments that measure it."""

import pathlib
from collections.abc import Mapping
from typing import Any

from ml_collections import ConfigDict

from experiments.flickr8k import config_for, percent
from experiments.measuring import data_folder
from phrasecap_jax import cache, files
from phrasecap_jax.config import fields
from phrasecap_jax.pipeline.evaluation import CAPTIONS, Benchmark
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.pipeline.training import train
from phrasecap_jax.workdir import Workdir

ENCODERS = {"siglip": "SigLIP", "vgg16": "VGG-16"}


def features_file(encoder: str) -> pathlib.Path:
    return data_folder() / "flickr8k" / "features" / f"{encoder}.npz"


def consensus_config(encoder: str, settings: Mapping[str, Any] | None = None) -> ConfigDict:
    return config_for("consensus", {"features.path": str(features_file(encoder)), **(settings or {})})


def trained(config: ConfigDict, split: str) -> tuple[Model, Benchmark]:
    key = cache.key(fields.training_settings(config), config.data.path, config.features.path)
    workdir = Workdir(pathlib.Path("workdirs", "experiments", f"consensus-{key[:8]}"))
    prepared = train(config, workdir)
    return Model.load(workdir), Benchmark(prepared.splits[split], prepared.dataset)


def evaluated(model: Model, benchmark: Benchmark) -> tuple[dict[str, str], dict[str, Any]]:
    """Each image's caption, and the scores."""
    variant = cache.key(model.config.decoder.to_dict())[:8]
    scores = benchmark.evaluate_once(model, variant)
    return read_captions(benchmark.folder(model, variant) / CAPTIONS), scores


def read_captions(path: pathlib.Path) -> dict[str, str]:
    return {row["image_id"]: row["caption"] for row in files.read_json(path)}


def columns(scores: Mapping[str, Any]) -> dict[str, str]:
    names = {"BLEU-4": "bleu4", "CIDEr": "cider", "Distinct": "distinct"}
    shares = {column: percent(scores, name) for column, name in names.items()}
    return shares | {"Words": f"{scores['mean_length']:.1f}"}
