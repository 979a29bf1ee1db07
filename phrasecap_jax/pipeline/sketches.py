"""Features of bounded size, for measuring how alike photos are."""

import hashlib

import numpy as np
from jaxtyping import Float

from phrasecap_jax.features import Features
from phrasecap_jax.scoring import unit_length

WIDTH = 1024


def sketch(x: Float[np.ndarray, "images size"]) -> Float[np.ndarray, "images width"]:
    """Rows of unit length. Wider features are folded with random signs, which keeps cosines to about 0.03."""
    if (size := x.shape[1]) > WIDTH:
        signs = np.frombuffer(hashlib.shake_128().digest(size), np.int8) >> 7 | 1  # the same in any version
        padded = np.pad(x * signs, [(0, 0), (0, -size % WIDTH)])
        x = padded.reshape(len(x), -(-size // WIDTH), WIDTH).sum(axis=1)
    return unit_length(x)


def sketch_all(features: Features) -> Float[np.ndarray, "images width"]:
    return np.concatenate([sketch(block) for _, block in features.blocks()])


def spread_out(count: int, most: int) -> np.ndarray:
    """At most so many of `count` places, evenly apart."""
    return np.arange(min(count, most)) * count // min(count, most)
