"""Which images each step sees, and how they reach the devices."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from phrasecap_jax.scoring import TrainingSet
from phrasecap_jax.training import devices
from phrasecap_jax.training.options import TrainOptions

NO_IMAGE = -1  # fills the last batch of an epoch, and rounds a batch up to the number of devices
STREAMED_BYTES = 256 << 20  # at most, for one call to the devices


class Rows(NamedTuple):
    features: Float[Any, "... size"]
    phrases: Int[Any, "... slots"]
    counts: Float[Any, "... slots"]


class Stretch(NamedTuple):
    """The batches of consecutive steps. It has their rows only when the training set is not resident."""

    images: Int[Array, "steps batch"]
    rows: Rows | None


class Batches:
    def __init__(self, data: TrainingSet, options: TrainOptions, seed: int) -> None:
        self.data, self.seed = data, seed
        self.size = min(options.batch_size, len(data.features))
        self.per_epoch = -(-len(data.features) // self.size)
        self.steps = self.per_epoch * max(options.epochs, -(-options.min_steps // self.per_epoch))
        self.slots = int(data.labels.lengths.max())
        self.row_bytes = data.features.row_bytes + 8 * self.slots
        is_resident = len(data.features) * self.row_bytes <= options.resident_gigabytes * 1e9
        self.resident = devices.replicate(self._rows(np.arange(len(data.features)))) if is_resident else None
        self._epoch = functools.lru_cache(2)(self._shuffle)

    @property
    def longest_stretch(self) -> int:
        return self.steps if self.resident else max(STREAMED_BYTES // (self.size * self.row_bytes), 1)

    def images(self, step: int) -> Int[np.ndarray, " batch"]:
        """A function of the seed and the step alone, so a resumed run sees what an unbroken one would."""
        epoch, batch = divmod(step, self.per_epoch)
        return self._epoch(epoch)[batch * self.size : (batch + 1) * self.size]

    def stretch(self, steps: range, length: int) -> Stretch:
        """Padded to `length` steps, so that one compiled program serves every stretch."""
        width = self.size + -self.size % jax.device_count()
        images = np.full((length, width), NO_IMAGE, np.int32)
        for row, step in enumerate(steps):
            batch = self.images(step)
            images[row, : len(batch)] = batch
        is_local = [device.process_index == jax.process_index() for device in jax.devices()]
        local = images[:, np.repeat(is_local, width // len(is_local))]  # a host reads only its devices' rows
        stretch = Stretch(local, None if self.resident else self._rows(local.clip(0)))  # type: ignore[arg-type]
        return jax.make_array_from_process_local_data(devices.sharding(None, "batch"), stretch)

    def _shuffle(self, epoch: int) -> Int[np.ndarray, " images"]:
        return np.random.default_rng([self.seed, epoch]).permutation(len(self.data.features))

    def _rows(self, images: Int[np.ndarray, "..."]) -> Rows:
        labels, slots = self.data.labels, np.arange(self.slots)
        is_label = slots < labels.lengths[images][..., None]
        places = (labels.offsets[images][..., None] + slots) * is_label
        features = self.data.features.read(images.ravel()).reshape(*images.shape, -1)
        counts = (self.data.counts[places] * is_label).astype(np.float32)
        return Rows(features, labels.values[places] * is_label, counts)
