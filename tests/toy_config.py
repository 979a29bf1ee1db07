"""A researcher's config file, as the tests use it: a small model, and an encoder of its own that needs no weights."""

import types

import numpy as np

from phrasecap_jax.config import default_config
from phrasecap_jax.vision.encoders import ENCODERS, EncoderSpec


class Thumbnail:
    batch_size = 8

    def __call__(self, pixels):
        colours = pixels.reshape(len(pixels), -1, 3) / 255
        places = colours.reshape(len(pixels), 4, 4, 4, 4, 3).mean((2, 4)).reshape(len(pixels), -1)
        hues = (colours > 0.5) @ np.array([1, 2, 4])
        return np.hstack([places / 8, np.sqrt((hues[..., None] == np.arange(8)).mean(1))]).astype(np.float32)


ENCODERS["thumbnail"] = types.SimpleNamespace(
    describe=lambda options: EncoderSpec(16, 56, {}),
    load=lambda options, fitted: Thumbnail(),
)


def get_config(recipe="lebret"):
    config = default_config("flickr8k", recipe)
    config.features.encoder = "thumbnail"
    config.model.rank = 16
    config.train.update({"batch_size": 16, "epochs": 6, "min_steps": 0, "checkpoints": 3})
    config.train.learning_rate = {"lebret": 0.03}.get(recipe, config.train.learning_rate)
    config.phrases.min_count = config.phrases.min_images = 4
    config.eval.update({"meteor": False, "resamples": 20})
    return config
