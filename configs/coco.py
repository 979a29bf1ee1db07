"""COCO with Karpathy's splits, downloaded through TFDS unless --config.data.path names local files."""

from ml_collections import ConfigDict

from phrasecap_jax import default_config


def get_config(recipe: str = "lebret") -> ConfigDict:
    return default_config("coco", recipe)
