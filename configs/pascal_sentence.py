"""PASCAL Sentence, as in Table 2 of Ushiku et al. Set --config.data.path."""

from ml_collections import ConfigDict

from phrasecap_jax import default_config


def get_config(recipe: str = "cosmos") -> ConfigDict:
    config = default_config("pascal_sentence", recipe)
    config.features.encoder = "fisher"
    return config
