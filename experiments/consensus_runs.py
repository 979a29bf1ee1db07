"""What the experiments on the consensus recipe share."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from experiments.cells import percent
from experiments.runs import Output, Run
from experiments.setting import Setting
from phrasecap_jax import files
from phrasecap_jax.config import fields
from phrasecap_jax.pipeline.evaluation import Benchmark
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.pipeline.training import train
from phrasecap_jax.workdir import Workdir

QUICK = {"eval.meteor": False, "eval.resamples": 0}


def columns(scores: Mapping[str, Any]) -> dict[str, str]:
    names = {"BLEU-4": "bleu4", "CIDEr": "cider", "Distinct": "distinct"}
    shares = {column: percent(scores, name) for column, name in names.items()}
    return shares | {"Words": f"{scores['mean_length']:.1f}"}


def from_sentences(
    setting: Setting, paired: Run, split: str, changes: Mapping[str, Any] | None = None
) -> Output:
    """A model of `paired`'s training captions alone, sorted so that nothing tells which share a photo."""
    folder = paired.model.workdir.path.with_name(f"{paired.model.workdir.path.name}-sentences")
    captions = sorted(
        caption for example in paired.prepared.splits["train"].examples for caption in example.captions
    )
    files.write_text(folder / "sentences.txt", "\n".join(captions))
    data = {"data.name": "custom", "data.path": str(folder / "sentences.txt"), "features.path": ""}
    train(config := setting.config("consensus_best", data), workdir := Workdir(folder / "model"))
    model = dataclasses.replace(Model.load(workdir), config=fields.overridden(config, changes or {}))
    return Output.of(model, Benchmark.of(paired.prepared, split))
