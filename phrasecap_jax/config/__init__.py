"""Settings. A config file calls `default_config` and changes what it needs."""

from phrasecap_jax.config.defaults import RECIPES, default_config

__all__ = ["RECIPES", "default_config"]
