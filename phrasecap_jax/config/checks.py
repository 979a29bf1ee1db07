"""Refuses settings that cannot work, before any work is done."""

import math
import pathlib
from collections.abc import Collection

from ml_collections import ConfigDict

from phrasecap_jax.config.defaults import options
from phrasecap_jax.config.fields import flatten
from phrasecap_jax.data.readers import READERS
from phrasecap_jax.decoding import decoders
from phrasecap_jax.errors import UserError
from phrasecap_jax.limits import check_limits
from phrasecap_jax.models import options as models
from phrasecap_jax.training.options import PRECISIONS
from phrasecap_jax.vision import encoders

_TRAINING_CHOICES: dict[str, Collection[str]] = {
    "data.name": READERS,
    "model.scorer": models.SCORERS,
    "model.scaling": ("none", "unit", "centred"),
    "model.optimizer": ("adam", "sgd"),
    "model.phrase_init": ("word_vectors", "random"),
}
_CHOICES: dict[str, Collection[str]] = {
    "phrases.extractor": ("chunks", "pairs", "ngrams"),
    "train.precision": PRECISIONS,
    "sweep.metric": (
        *(f"bleu{n}{penalty}" for penalty in ("", "_no_penalty") for n in range(1, 5)),
        *("cider", "meteor", "nist", "rouge_l", "phrase_mean_average_precision", "phrase_precision_at_10"),
    ),
}
_MANY = 2**31 - 1
_RANGES = {
    "seed": (0, _MANY),
    "data.max_missing": (0, 1),
    "data.held_out_share": (0.001, 0.4),
    "data.duplicate_similarity": (0.55, 1),
    "phrases.min_count": (1, _MANY),
    "phrases.min_images": (1, _MANY),
    "phrases.min_image_share": (0, 1),
    "phrases.max_ngrams": (10, 10_000_000),
    "word_vectors.width": (1, 8192),
    "word_vectors.window": (1, 1000),
    "word_vectors.context_words": (1, _MANY),
    "model.rank": (1, 8192),
    "model.negatives": (1, 10_000),
    "model.shared_negatives": (0, 10_000),
    "model.selection_jitter": (0, 1000),
    "model.initial_size": (0, _MANY),
    "model.encoded_captions": (0, 50_000),
    "model.own_share": (0, 1000),
    "model.dropout": (0, 0.99),
    "model.weight_decay": (0, 1000),
    "train.learning_rate": (1e-30, 1e30),
    "train.batch_size": (1, _MANY),
    "train.epochs": (1, 100_000),
    "train.min_steps": (0, _MANY),
    "train.checkpoints": (1, 10_000),
    "train.save_seconds": (0, math.inf),
    "train.resident_gigabytes": (0, math.inf),
    "eval.resamples": (0, 100_000),
    "eval.patience_seconds": (0, math.inf),
    "sweep.together": (0, 1000),
}


def check(config: ConfigDict, *, for_training: bool = True) -> None:
    """A trained model needs neither its scorer's code nor its word vectors, and its reader only for `eval`."""
    check_limits(flatten(config), _CHOICES | (_TRAINING_CHOICES if for_training else {}), _RANGES)

    decoders.check(options(config.decoder, decoders.DecoderOptions))
    if (needed := decoders.DECODERS[config.decoder.name].extractor) != config.phrases.extractor:
        suited = [
            name for name, kind in decoders.DECODERS.items() if kind.extractor == config.phrases.extractor
        ]
        raise UserError(
            f"The {config.decoder.name} decoder joins {needed}, but phrases.extractor is "
            f"{config.phrases.extractor!r}. Set --config.decoder.name={suited[0]}."
        )
    if not config.features.path:
        if not for_training and config.features.encoder not in encoders.ENCODERS:
            raise UserError(
                f"The model's encoder, {config.features.encoder!r}, is not built in. Give --config the file that "
                "registers it or, in Python, add it to ENCODERS first."
            )
        encoders.describe(config.features)  # whole, since a config file's own encoder may add fields
    if for_training:
        models.check(options(config.model, models.ModelOptions))
        _check_word_vectors(config.word_vectors)
        if config.model.meanings and not decoders.DECODERS[config.decoder.name].gives_values:
            raise UserError("model.meanings needs the agreement decoder, as in the consensus recipes.")


def _check_word_vectors(section: ConfigDict) -> None:
    if section.path and section.corpus:
        raise UserError("Set word_vectors.path or word_vectors.corpus, not both.")
    for name in ("path", "corpus"):
        if section[name] and not pathlib.Path(section[name]).is_file():
            raise UserError(f"word_vectors.{name} is {section[name]}, which is not a file.")
