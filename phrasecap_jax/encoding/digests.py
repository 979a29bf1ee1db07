"""Photos are named by a hash of their content, which the cache remembers by their path, size and times."""

import os
from collections.abc import Sequence

import numpy as np
from jaxtyping import UInt8

from phrasecap_jax import cache
from phrasecap_jax.data.dataset import Photo
from phrasecap_jax.encoding.progress import progress
from phrasecap_jax.encoding.reading import Problems, opened, read_on_threads, reason
from phrasecap_jax.row_store import RowIndex, RowStore, RowWriter


def digest_store() -> RowStore:
    return RowStore.open("digests", "", cache.DIGEST_LENGTH, np.uint8)


def digest_row(digest: str) -> UInt8[np.ndarray, " digits"]:
    return np.frombuffer(digest.encode(), np.uint8)


def remembered_digests(
    photos: Sequence[Photo], known: RowIndex, problems: Problems
) -> tuple[list[str], list[str]]:
    """Each photo's stamp, and its digest if that is known. It reads no photo; "" stands for none."""
    stamps, digests = [""] * len(photos), [""] * len(photos)
    for place, photo in enumerate(photos):
        try:
            stamps[place] = cache.digest(os.fsencode(photo.stamp()))
        except (OSError, ValueError) as error:
            problems[place] = reason(error)
    stored = known.find(stamps)
    places = np.flatnonzero(stored.found)
    found = stored[places].view(f"S{cache.DIGEST_LENGTH}").ravel()
    for place, digest in zip(places.tolist(), found.tolist(), strict=True):
        digests[place] = digest.decode()
    return stamps, digests


def _digest(photo: Photo) -> str:
    with opened(photo) as file:
        return cache.content_digest(file)


def digest_photos(photos: Sequence[Photo], problems: Problems) -> list[str]:
    """A hash of each photo's content, or "" for one that cannot be read. Known files are not read."""
    store = digest_store()
    stamps, digests = remembered_digests(photos, store.index(), problems)
    unknown = [place for place, digest in enumerate(digests) if stamps[place] and not digest]
    fresh = read_on_threads(_digest, photos, unknown, problems, ahead=64)
    with RowWriter(store) as writer:
        for place, digest in progress(fresh, "Reading photos", len(unknown), leave=False, delay=2):
            digests[place] = digest
            writer.add([stamps[place]], [digest_row(digest)])
    return digests
