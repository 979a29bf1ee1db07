"""From photos to features, through the cache."""

from __future__ import annotations

import collections
import concurrent.futures
import dataclasses
import functools
import itertools
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import tqdm

from phrasecap_jax import cache, files, interrupts
from phrasecap_jax.data.dataset import Photo
from phrasecap_jax.errors import UserError
from phrasecap_jax.pipeline.compiling import keep_compiled_programs
from phrasecap_jax.vision import encoders

log = logging.getLogger(__name__)
Result = TypeVar("Result")

Problems = dict[int, str]  # why a photo, named by its place in a list, cannot be used

SAVE_SECONDS = 10.0  # the most work that a killed extraction loses
SAVE_BYTES = 128 << 20
DIGESTS_AT_ONCE = 4096


def digest_photos(photos: Sequence[Photo], problems: Problems) -> list[str]:
    """A hash of each photo's content, or "" for one that cannot be read. Known files are not read."""
    stamps, digests = [""] * len(photos), [""] * len(photos)
    for place, photo in enumerate(photos):
        try:
            stamps[place] = cache.digest(os.fsencode(photo.stamp()))
        except (OSError, ValueError) as error:
            problems[place] = _reason(error)
    store = cache.RowStore.open("digests", "", cache.DIGEST_LENGTH, np.uint8)
    stored = store.find(stamps)
    known = np.flatnonzero(stored.found)
    for place, digest in zip(
        known.tolist(), stored[known].view(f"S{store.width}").ravel().tolist(), strict=True
    ):
        digests[place] = digest.decode()

    unknown = [place for place in np.flatnonzero(~stored.found).tolist() if stamps[place]]
    fresh = _on_threads(lambda photo: cache.digest(photo.read()), photos, unknown, problems, ahead=64)
    progress = iter(tqdm.tqdm(fresh, "Reading photos", len(unknown), leave=False, unit="photo", delay=2))
    while block := dict(itertools.islice(progress, DIGESTS_AT_ONCE)):
        rows = np.frombuffer("".join(block.values()).encode(), np.uint8).reshape(len(block), -1)
        store.add([stamps[place] for place in block], rows)
        for place, digest in block.items():
            digests[place] = digest
    return digests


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

    def fit(self, photos: Sequence[Photo], digests: Sequence[str]) -> PhotoEncoder:
        """Fits an encoder that needs it on a sample of these photos. The order of digests is a random one."""
        if not self.spec.fit_photos:
            return self
        order = sorted((place for place, digest in enumerate(digests) if digest), key=digests.__getitem__)

        def compute() -> files.Arrays:
            decoded = _on_threads(self._decode, photos, order, {}, ahead=16)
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
    ) -> cache.StoredRows:
        """Encodes the photos that the cache lacks, and returns a row for every photo that could be read."""
        store = cache.RowStore.open(
            "features", cache.key(self.identity), self.spec.feature_size, self.spec.stored_dtype
        )
        stored = store.find(digests)
        lacking = {
            digests[place]: place for place in np.flatnonzero(~stored.found).tolist() if digests[place]
        }
        if not lacking:
            return stored
        self._extract(photos, list(lacking.values()), problems, store, title)
        stored = store.find(digests)
        for place in np.flatnonzero(~stored.found).tolist():
            problems.setdefault(
                place, problems.get(lacking.get(digests[place], -1), "it changed while being read")
            )
        return stored

    @functools.cached_property
    def _network(self) -> encoders.Encoder:
        keep_compiled_programs()
        return encoders.load_encoder(self.options, self.fitted)

    def _features(self, pixels: encoders.Pixels) -> encoders.Features:
        """Checked before they are cached, as the encoder may be a config file's own."""
        features = np.asarray(self._network(pixels))
        if (
            features.shape != (wanted := (len(pixels), self.spec.feature_size))
            or not np.isfinite(features).all()
        ):
            raise UserError(
                f"The {self.options.encoder} encoder must give finite features of shape {wanted}, but gave "
                f"shape {features.shape} with {np.count_nonzero(~np.isfinite(features))} NaNs or infinities."
            )
        return features

    def _decode(self, photo: Photo) -> tuple[str, np.ndarray]:
        """With the digest of the very bytes that were decoded, in case the file has changed."""
        from phrasecap_jax.data.images import UnreadablePhoto, decode_photo

        content = photo.read()
        try:
            return cache.digest(content), decode_photo(content, self.spec.image_size)
        except UnreadablePhoto as error:
            raise OSError(str(error)) from error

    def _extract(
        self,
        photos: Sequence[Photo],
        places: Sequence[int],
        problems: Problems,
        store: cache.RowStore,
        title: str,
    ) -> None:
        decoded: Iterator[tuple[str, np.ndarray]] = (
            result for _, result in _on_threads(self._decode, photos, places, problems, ahead=256)
        )
        if (first := next(decoded, None)) is None:
            return  # only photos known to be broken were left, so the network need not load
        decoded = itertools.chain([first], decoded)
        unsaved: dict[str, np.ndarray] = {}
        saved_at, batch_size = time.monotonic(), self._network.batch_size
        bar = tqdm.tqdm(
            desc=f"Encoding {title}", total=len(places), unit="photo", mininterval=_progress_seconds()
        )
        with interrupts.deferred(), bar:
            while True:
                batch = {} if interrupts.received() else dict(itertools.islice(decoded, batch_size))
                if batch:
                    unsaved.update(zip(batch, self._features(np.stack(list(batch.values()))), strict=True))
                    bar.update(len(batch))
                is_due = (
                    time.monotonic() - saved_at > SAVE_SECONDS or len(unsaved) * store.row_bytes > SAVE_BYTES
                )
                if is_due or not batch:
                    store.add(list(unsaved), np.array(list(unsaved.values())))
                    unsaved, saved_at = {}, time.monotonic()
                if not batch:
                    break


def _on_threads(
    work: Callable[[Photo], Result],
    photos: Sequence[Photo],
    places: Sequence[int],
    problems: Problems,
    ahead: int,
) -> Iterator[tuple[int, Result]]:
    """Results in order, at most `ahead` of them waiting. A photo that fails is noted and passed over."""
    pool = concurrent.futures.ThreadPoolExecutor(min(os.cpu_count() or 1, 16))
    try:
        submitted = ((place, pool.submit(work, photos[place])) for place in places)
        waiting = collections.deque(itertools.islice(submitted, ahead))
        while waiting:
            place, future = waiting.popleft()
            waiting.extend(itertools.islice(submitted, 1))
            try:
                yield place, future.result()
            except OSError as error:
                problems[place] = _reason(error)
    finally:
        pool.shutdown(cancel_futures=True)


def _reason(error: Exception) -> str:
    return (
        "missing" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", None) or str(error)
    )


def _progress_seconds() -> float:
    """A log file gets a line now and then, not ten a second."""
    return 0.1 if sys.stderr.isatty() else 30.0
