"""The scorers by name, and their settings. Loads no JAX."""

import dataclasses
import pkgutil
from collections.abc import Callable
from typing import Any

from phrasecap_jax.errors import UserError
from phrasecap_jax.scoring import Scorer


@dataclasses.dataclass(frozen=True)
class ModelOptions:
    """The config's `model.*` fields."""

    scorer: str = "bilinear"
    rank: int = 400
    scaling: str = "centred"  # of the features: "none", "unit" length, or "centred" with unit variance

    # The bilinear model.
    optimizer: str = "adam"  # by rows for U, with cosine decay; or the paper's plain "sgd"
    negatives: int = 15  # for each positive
    shared_negatives: int = 128  # of each kind, for a whole batch; 0 draws for each pair, as the paper does
    phrase_init: str = "word_vectors"  # or "random"
    tune_phrases: bool = True

    # CoSMoS. Its baselines each switch a part off.
    similarity: bool = True  # the class means of the features
    classifiers: bool = True  # the paper's "model": a weight vector for each phrase
    sharing: bool = True  # of classifiers between phrases that occur together
    subspace: bool = True  # without it, the scorer is linear at full rank
    selection_jitter: float = 0.1  # noise on the scores from which a batch picks its pairs; the margin is 1
    initial_size: int = 0  # the d in U's first deviation, 1/√(d + n_p); 0 means the features' own

    # The count model.
    own_share: float = 0.5  # of a phrase's own vector, beside its words'
    dropout: float = 0.25  # of the features
    weight_decay: float = 150.0  # for the whole run; each step has its share
    meanings: bool = False  # learn how near a whole sentence is to a photo; sentences alone always do
    encoded_captions: int = 5000  # by the encoder's text tower, if it has one; the rest are inferred


# A scorer is built from the `model` section, which a config file may add fields to, and the batch size.
# Ours are given by name, so that JAX is imported only for training.
SCORERS: dict[str, str | Callable[[Any, int], Scorer]] = {
    "bilinear": "phrasecap_jax.models.bilinear:Bilinear",
    "cosmos": "phrasecap_jax.models.cosmos:CoSMoS",
    "counts": "phrasecap_jax.models.counts:Counts",
}


def check(options: ModelOptions) -> None:
    if options.scorer == "cosmos" and not (options.similarity or options.classifiers):
        raise UserError(
            "model.similarity and model.classifiers are both off, which leaves nothing to score with."
        )


def build_scorer(options: Any, batch_size: int) -> Scorer:
    entry = SCORERS[options.scorer]
    return (pkgutil.resolve_name(entry) if isinstance(entry, str) else entry)(options, batch_size)
