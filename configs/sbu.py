"""SBU, as in Table 6 of Ushiku et al., with the photos already on disk. Set --config.data.path."""

from ml_collections import ConfigDict

from phrasecap_jax import default_config


def get_config(recipe: str = "cosmos") -> ConfigDict:
    config = default_config("sbu", recipe)
    config.features.encoder = "fisher"
    config.features.fisher_components = 16
    config.features.fisher_pyramid = ("1x1",)
    config.data.max_missing = 0.9  # many of its photos have left Flickr
    if config.phrases.extractor == "pairs":
        config.phrases.min_image_share = 0.01
    return config
