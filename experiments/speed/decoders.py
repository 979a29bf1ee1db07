"""The decoders beside an LSTM's beam search, on Flickr8k's validation photos.

python -m experiments.speed.decoders WORKDIR...
"""

import dataclasses
import pathlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Float

from experiments import measuring
from experiments.cells import ENCODER_NAMES
from experiments.lstm_peer import BLOCK, Lstm
from experiments.speed import figures
from phrasecap_jax.config import fields
from phrasecap_jax.metrics.scores import References, score_captions
from phrasecap_jax.phrases import Caption, Wishes
from phrasecap_jax.pipeline.evaluation import Benchmark
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.pipeline.preparing import prepare
from phrasecap_jax.workdir import Workdir

LSTM_STEPS = 120  # half an epoch: enough for captions of a realistic length, which is all that speed needs

LSTM = "LSTM, beam 3"
VARIANTS: dict[str, list[dict[str, Any]]] = {
    "phrase_beam": [{}, {"cut": "product"}, {"rerank": False}, {"min_noun_phrases": 3}, {"beam_width": 1000}],
    "multistack": [{}, {"estimated_phrases": 20}, {"length_deviation": 2.0}, {"stack_size": 100}],
    "agreement": [{}],
}

Search = Callable[[], list[Caption]]  # from features to every photo's caption


def lstm_search(model: Model) -> Search:
    """On the features that the model trained on."""
    splits = prepare(model.config).splits
    lstm = Lstm(splits["train"])
    lstm.epoch(LSTM_STEPS)
    images = lstm.images(splits["val"])
    return lambda: [Caption(tuple(text.split()), ()) for text in lstm.captions(images)]


def phrase_search(
    model: Model, features: Float[np.ndarray, "images size"], variant: dict[str, Any]
) -> Search:
    changes = {f"decoder.{field}": value for field, value in variant.items()}
    model = dataclasses.replace(model, config=fields.overridden(model.config, changes))
    blocks = np.split(features, range(BLOCK, len(features), BLOCK))
    return lambda: [own[0] for x in blocks for own in model.ranked(x, model.scores(x), Wishes())]


def main(*workdirs: str) -> None:
    models = [Model.load(Workdir(pathlib.Path(workdir))) for workdir in workdirs]
    searches, references = {LSTM: lstm_search(models[0])}, {}
    for model in models:
        val, name = Benchmark.read(model, "val"), model.config.decoder.name
        features = val.split.features.read(slice(None)).astype(np.float32)
        title = f"`{name}` on {ENCODER_NAMES[model.config.features.encoder]}"
        title += ", with meanings" if model.meanings else ""
        for variant in VARIANTS[name]:
            label = ", ".join([title, *(f"`{field}={value}`" for field, value in variant.items())])
            searches[label] = phrase_search(model, features, variant)
            references[label] = val.references

    said: dict[str, list[Caption]] = {}
    seconds = measuring.best_seconds(
        {label: lambda label=label: said.update({label: searches[label]()}) for label in searches}
    )
    rows = []
    for label, captions in said.items():
        row = {
            "Decoder": label,
            "Photos/s": f"{len(captions) / seconds[label]:,.0f}",
            "× LSTM": f"{seconds[LSTM] / seconds[label]:.1f}",
            "Words": f"{np.mean([len(caption.words) for caption in captions]):.1f}",
        }
        rows.append(row | quality(captions, references[label]) if label in references else row)
    lengths = np.reshape([len(caption.words) for caption in said[LSTM]], (-1, BLOCK))
    figures.write(
        "decoders",
        "Decoders",
        "Each recipe is trained on Flickr8k; the row with "
        "meanings is `consensus_best`. The 1,000 validation photos go from features to captions in blocks "
        f"of {BLOCK}, phrase scoring included; best of three. Settings are the recipe's but for those named. "
        f"The LSTM (PyTorch, 512 units) trained for only {LSTM_STEPS} steps, so its captions are not scored. "
        "Its time follows each block's longest caption; these had "
        f"{', '.join(map(str, lengths.max(axis=1)))} words.",
        rows,
    )


def quality(captions: list[Caption], references: References) -> dict[str, str]:
    scores = score_captions([caption.text for caption in captions], references)
    return {
        column: " / ".join(f"{100 * scores[f'bleu{n}{suffix}']:.1f}" for n in (1, 2, 3, 4))
        for column, suffix in (("BLEU 1 to 4", ""), ("Without brevity penalty", "_no_penalty"))
    } | {
        "CIDEr": f"{100 * scores['cider']:.1f}",
        "Relaxed": str(sum(bool(caption.relaxation) for caption in captions)),
    }


if __name__ == "__main__":
    main(*sys.argv[1:])
