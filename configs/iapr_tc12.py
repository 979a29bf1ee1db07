"""IAPR TC-12, as in Table 5 of Ushiku et al. Set --config.data.path."""

from ml_collections import ConfigDict

from phrasecap_jax import default_config


def get_config(recipe: str = "cosmos") -> ConfigDict:
    config = default_config("iapr_tc12", recipe)
    config.features.encoder = "fisher"
    if config.phrases.extractor == "pairs":
        config.phrases.min_image_share = 0.01
    return config
