"""Your own photos and captions. Set --config.data.path; docs/own-photos.md lists the formats."""

from ml_collections import ConfigDict

from phrasecap_jax import default_config


def get_config(recipe: str = "consensus_best") -> ConfigDict:
    config = default_config("custom", recipe)
    config.phrases.keep_names = False
    config.eval.meteor = False  # it is for English only
    return config
