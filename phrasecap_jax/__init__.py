"""Image captions from predicted phrases. These are the public names, which load on first use."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phrasecap_jax.captioner import Captioner, train
    from phrasecap_jax.config import default_config
    from phrasecap_jax.data.dataset import Example, PhotoFile, build_dataset, randomly_split_dataset
    from phrasecap_jax.data.readers import READERS
    from phrasecap_jax.described import Description, Failure, Match, ScoredPhrase
    from phrasecap_jax.errors import UserError
    from phrasecap_jax.metrics.scores import References, compare_captions, score_captions
    from phrasecap_jax.models.options import SCORERS
    from phrasecap_jax.scoring import Head
    from phrasecap_jax.serving.inputs import Precomputed
    from phrasecap_jax.vision.encoders import ENCODERS, EncoderSpec

__all__ = [
    "ENCODERS",
    "READERS",
    "SCORERS",
    "Captioner",
    "Description",
    "EncoderSpec",
    "Example",
    "Failure",
    "Head",
    "Match",
    "PhotoFile",
    "Precomputed",
    "References",
    "ScoredPhrase",
    "UserError",
    "build_dataset",
    "compare_captions",
    "default_config",
    "randomly_split_dataset",
    "score_captions",
    "train",
]
_NAMES_BY_MODULE = {
    "captioner": ("Captioner", "train"),
    "config": ("default_config",),
    "data.dataset": ("Example", "PhotoFile", "build_dataset", "randomly_split_dataset"),
    "data.readers": ("READERS",),
    "described": ("Description", "Failure", "Match", "ScoredPhrase"),
    "errors": ("UserError",),
    "metrics.scores": ("References", "compare_captions", "score_captions"),
    "models.options": ("SCORERS",),
    "scoring": ("Head",),
    "serving.inputs": ("Precomputed",),
    "vision.encoders": ("ENCODERS", "EncoderSpec"),
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
