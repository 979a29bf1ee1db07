"""Flickr30k, with its official split. Set --config.data.path."""

from ml_collections import ConfigDict

from phrasecap_jax import default_config


def get_config(recipe: str = "lebret") -> ConfigDict:
    return default_config("flickr30k", recipe)
