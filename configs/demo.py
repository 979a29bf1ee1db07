"""Pictures and captions that the package draws itself, through the real encoder."""

from ml_collections import ConfigDict

from phrasecap_jax import default_config


def get_config(recipe: str = "lebret") -> ConfigDict:
    config = default_config("demo", recipe)
    config.eval.meteor = False
    return config
