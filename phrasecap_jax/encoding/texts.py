"""From texts to vectors in the photo features' space, through the cache."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from phrasecap_jax import cache
from phrasecap_jax.encoding.compiling import keep_compiled_programs
from phrasecap_jax.encoding.photos import PhotoEncoder
from phrasecap_jax.encoding.progress import progress
from phrasecap_jax.row_store import RowStore
from phrasecap_jax.scoring import unit_length
from phrasecap_jax.vision import encoders

SAVED_TOGETHER = 256  # texts: the most work that a killed run loses


@dataclasses.dataclass(frozen=True)
class TextEncoder:
    photos: PhotoEncoder  # the other tower

    def encode(self, texts: Sequence[str]) -> Float[np.ndarray, "texts size"]:
        """Rows of unit length."""
        spec = self.photos.spec
        store = RowStore.open("texts", cache.key(self.photos.identity), spec.feature_size, np.float32)
        digests = [cache.key(text) for text in texts]
        absent = np.flatnonzero(~store.find(digests).found).tolist()
        lacking = list({digests[place]: texts[place] for place in absent}.items())
        title, is_one_step = "Learning what the captions mean", len(lacking) <= SAVED_TOGETHER
        with progress(None, title, len(lacking), unit="caption", disable=is_one_step) as bar:
            for start in range(0, len(lacking), SAVED_TOGETHER):
                names, batch = zip(*lacking[start : start + SAVED_TOGETHER], strict=True)
                store.add(names, self._tower(batch))
                bar.update(len(batch))
        return unit_length(store.find(digests)[np.arange(len(texts))])

    @functools.cached_property
    def _tower(self) -> encoders.TextNetwork:
        keep_compiled_programs()
        return encoders.load_text_encoder(self.photos.options)
