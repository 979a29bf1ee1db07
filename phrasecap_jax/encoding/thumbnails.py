"""Small copies of photos, through the cache. They are made from pixels alone, so no metadata follows."""

import io
from collections.abc import Callable, Sequence
from typing import BinaryIO

import numpy as np
from jaxtyping import UInt8

from phrasecap_jax import cache
from phrasecap_jax.data.dataset import Photo
from phrasecap_jax.encoding.digests import digest_photos
from phrasecap_jax.encoding.progress import progress
from phrasecap_jax.encoding.reading import opened, read_on_threads
from phrasecap_jax.row_store import RowStore, RowWriter

QUALITY = 60
PIXELS_A_BYTE = 3  # of a square JPEG's row in the cache

Packed = UInt8[np.ndarray, " width"]


def jpegs(photos: Sequence[Photo], digests: Sequence[str], size: int) -> list[bytes | None]:
    """Each within size x size pixels. None stands for a photo that has no digest or cannot be read."""
    from PIL import Image

    from phrasecap_jax.data.images import decode_thumbnail

    store = RowStore.open("thumbnails", cache.key(size, QUALITY), size**2 // PIXELS_A_BYTE, np.uint8)

    def make(file: BinaryIO) -> Packed:
        image = Image.fromarray(decode_thumbnail(file, size))
        while True:
            image.save(jpeg := io.BytesIO(), "JPEG", quality=QUALITY, optimize=True)
            if jpeg.tell() <= store.width:
                return np.frombuffer(jpeg.getvalue().ljust(store.width, b"\0"), np.uint8)
            image.thumbnail((max(image.size) * 7 // 8,) * 2)  # a grainy photo shrinks until it fits

    rows = _through_cache(store, make, photos, digests, "Thumbnails")
    # No JPEG ends in a zero.
    return [rows[place].tobytes().rstrip(b"\0") if place in rows else None for place in range(len(photos))]


def greys(
    photos: Sequence[Photo], wanted: Sequence[int], side: int
) -> dict[int, UInt8[np.ndarray, "side side"]]:
    """Of those wanted photos that can be read, by their places."""
    from phrasecap_jax.data.images import decode_photo

    def make(file: BinaryIO) -> Packed:
        return decode_photo(file, side).mean(axis=-1).round().ravel()

    store, chosen = RowStore.open("greys", str(side), side**2, np.uint8), [photos[place] for place in wanted]
    rows = _through_cache(store, make, chosen, digest_photos(chosen, {}), "Comparing photos")
    return {wanted[place]: row.reshape(side, side) for place, row in rows.items()}


def _through_cache(
    store: RowStore,
    make: Callable[[BinaryIO], Packed],
    photos: Sequence[Photo],
    digests: Sequence[str],
    title: str,
) -> dict[int, Packed]:
    def read(photo: Photo) -> Packed:
        with opened(photo) as file:
            return make(file)

    lacking = [place for place in np.flatnonzero(~store.find(digests).found).tolist() if digests[place]]
    made = read_on_threads(read, photos, lacking, {}, ahead=64)
    with RowWriter(store) as writer:
        for place, row in progress(made, title, len(lacking), leave=False, delay=2):
            writer.add([digests[place]], [row])
    found = np.flatnonzero((stored := store.find(digests)).found)
    return dict(zip(found.tolist(), stored[found], strict=True))
