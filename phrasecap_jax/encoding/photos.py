"""From photos to features, through the cache."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from phrasecap_jax import cache, files, interrupts
from phrasecap_jax.data.dataset import Photo
from phrasecap_jax.encoding.compiling import keep_compiled_programs
from phrasecap_jax.encoding.progress import progress
from phrasecap_jax.encoding.reading import Problems, opened, read_on_threads
from phrasecap_jax.errors import UserError
from phrasecap_jax.row_store import RowStore, RowWriter, StoredRows
from phrasecap_jax.vision import encoders

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class PhotoEncoder:
    options: Any  # the config's `features` section, which a config file's own encoder may add to
    fitted: files.Arrays = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def spec(self) -> encoders.EncoderSpec:
        return encoders.describe(self.options)

    @functools.cached_property
    def identity(self) -> dict[str, Any]:
        """All that the features depend on besides the photo."""
        weights = encoders.weights_file(self.options)
        return {
            "name": self.options.encoder,
            "settings": self.spec.settings,
            "weights_sha256": cache.file_digest(weights) if weights else None,
            "fitted": {name: cache.digest(array.tobytes()) for name, array in self.fitted.items()},
        }

    @property
    def store(self) -> RowStore:
        """The features of every photo that this encoder has seen, by the photo's digest."""
        return RowStore.open(
            "features", cache.key(self.identity), self.spec.feature_size, self.spec.stored_dtype
        )

    def fit(self, photos: Sequence[Photo], digests: Sequence[str]) -> PhotoEncoder:
        """Fits an encoder that needs it on a sample of these photos. The order of digests is a random one."""
        if not self.spec.fit_photos:
            return self
        order = sorted((place for place, digest in enumerate(digests) if digest), key=digests.__getitem__)

        def compute() -> files.Arrays:
            decoded = read_on_threads(self._decode, photos, order, {}, ahead=16)
            pixels = [pixels for _, (_, pixels) in itertools.islice(decoded, self.spec.fit_photos)]
            if not pixels:
                raise UserError("None of the training photos can be read. Check --config.data.path.")
            log.info("Fitting the %s encoder on %d training photos.", self.options.encoder, len(pixels))
            keep_compiled_programs()
            return encoders.fit_encoder(self.options, np.stack(pixels), seed=0)

        sample = [digests[place] for place in order[: 2 * self.spec.fit_photos]]  # some may be unreadable
        return PhotoEncoder(
            self.options, cache.remember("encoders", cache.key(self.identity, sample), compute)
        )

    def encode(
        self, photos: Sequence[Photo], digests: Sequence[str], problems: Problems, title: str = "photos"
    ) -> StoredRows:
        """Encodes the photos that the cache lacks, and returns a row for every photo that could be read."""
        stored = self.store.find(digests)
        absent = np.flatnonzero(~stored.found).tolist()
        lacking = {digests[place]: place for place in absent if digests[place]}  # one of each set of copies
        if not lacking:
            return stored
        self._extract(photos, list(lacking.values()), problems, title)
        stored = self.store.find(digests)
        for place in np.flatnonzero(~stored.found).tolist():
            copy = lacking.get(digests[place], place)
            problems.setdefault(place, problems.get(copy, "it changed while being read"))
        return stored

    @functools.cached_property
    def network(self) -> encoders.Encoder:
        keep_compiled_programs()
        return encoders.load_encoder(self.options, self.fitted)

    def features(self, pixels: encoders.Pixels) -> encoders.FeatureRows:
        """Checked before they are cached, as the encoder may be a config file's own."""
        features = np.asarray(self.network(pixels))
        wanted = len(pixels), self.spec.feature_size
        if features.shape != wanted or not np.isfinite(features).all():
            raise UserError(
                f"The {self.options.encoder} encoder must give finite features of shape {wanted}, but gave "
                f"shape {features.shape} with {np.count_nonzero(~np.isfinite(features))} NaNs or infinities."
            )
        return features

    def pixels(self, file: BinaryIO) -> np.ndarray:
        """Raises OSError, like a photo that cannot be read, if it is not one."""
        from phrasecap_jax.data.images import decode_photo

        return decode_photo(file, self.spec.image_size)

    def _decode(self, photo: Photo) -> tuple[str, np.ndarray]:
        """With the digest of the very file that is decoded, in case it has changed."""
        with opened(photo) as file:
            return cache.content_digest(file), self.pixels(file)

    def _extract(
        self, photos: Sequence[Photo], places: Sequence[int], problems: Problems, title: str
    ) -> None:
        decoded: Iterator[tuple[str, np.ndarray]] = (
            result for _, result in read_on_threads(self._decode, photos, places, problems, ahead=256)
        )
        if (first := next(decoded, None)) is None:
            return  # only photos known to be broken were left, so the network need not load
        decoded, batch_size = itertools.chain([first], decoded), self.network.batch_size
        bar = progress(None, f"Encoding {title}", len(places))
        with interrupts.deferred(), bar, RowWriter(self.store) as writer:
            while not interrupts.received() and (batch := dict(itertools.islice(decoded, batch_size))):
                writer.add(batch, self.features(np.stack(list(batch.values()))))
                bar.update(len(batch))
