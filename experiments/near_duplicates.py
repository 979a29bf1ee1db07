"""How many altered copies the near-duplicate rule misses, and how many of Flickr8k's real photos it joins."""

import functools
import itertools
import pathlib
import tempfile
from collections.abc import Callable, Iterator

import numpy as np
from PIL import Image, ImageEnhance

from experiments.measuring import data_folder, write_table
from phrasecap_jax.config import default_config
from phrasecap_jax.data.dataset import PhotoFile
from phrasecap_jax.data.near_duplicates import SUSPECTS, THUMBNAIL, directions, groups
from phrasecap_jax.data.readers import ReadOptions
from phrasecap_jax.encoding.digests import digest_photos
from phrasecap_jax.encoding.photos import PhotoEncoder
from phrasecap_jax.encoding.thumbnails import greys
from phrasecap_jax.features import Features

ORIGINALS = 16


def cropped(photo: Image.Image, left: float, top: float, right: float, bottom: float) -> Image.Image:
    return photo.crop(tuple(np.multiply([left, top, 1 - right, 1 - bottom], photo.size * 2).round()))


ALTERATIONS: dict[str, tuple[Callable[[Image.Image], Image.Image], int]] = {  # and the JPEG quality
    "Half size": (lambda photo: photo.reduce(2), 85),
    "JPEG quality 40": (lambda photo: photo, 40),
    "7.5% off each side": (lambda photo: cropped(photo, 0.075, 0.075, 0.075, 0.075), 85),
    "20% off one side": (lambda photo: cropped(photo, 0.2, 0, 0, 0), 85),
    "30% brighter": (lambda photo: ImageEnhance.Brightness(photo).enhance(1.3), 85),
    "Turned 3° and shifted": (
        lambda photo: cropped(photo.rotate(3, Image.BICUBIC), 0.1, 0.04, 0.04, 0.08),
        85,
    ),
}


def measure(
    encoder: str, originals: list[pathlib.Path], altered: list[PhotoFile]
) -> Iterator[dict[str, object]]:
    folder, config = data_folder() / "flickr8k", default_config("custom")
    config.features.encoder = encoder
    stored = np.load(folder / "features" / f"{encoder}.npz")
    ids = stored["ids"].tolist()
    photos = [*(PhotoFile(folder / "images" / name) for name in ids), *altered]
    encoded = PhotoEncoder(config.features).encode(altered, digest_photos(altered, {}), {})
    features = np.vstack([stored["features"], encoded[np.arange(len(altered))]])
    x = directions(Features(features, np.arange(len(photos))), np.arange(len(photos)) < len(ids))
    sources = [ids.index(path.name) for path in originals]
    copies = np.arange(len(ids), len(photos)).reshape(len(ALTERATIONS), -1)

    def labels(chosen: np.ndarray, with_pixels: bool) -> np.ndarray:
        pixels = functools.partial(greys, [photos[place] for place in chosen], side=THUMBNAIL)
        return groups(x[chosen], ReadOptions().duplicate_similarity, pixels if with_pixels else lambda _: {})

    def misses(own: np.ndarray, with_pixels: bool) -> int:
        """One alteration at a time, among the photos that could take the place of a copy or its source."""
        rivals = np.argsort(-x[[*sources, *own]] @ x[: len(ids)].T)[:, : SUSPECTS + 1]
        found = labels(np.array([*sources, *own, *np.setdiff1d(rivals, sources)]), with_pixels)
        return int((found[: len(own)] != found[len(own) : 2 * len(own)]).sum())

    for rule, with_pixels in ("features", False), ("features and pixels", True):
        missed = [misses(own, with_pixels) for own in copies]
        sizes = np.bincount(labels(np.arange(len(ids)), with_pixels))
        yield (
            {"Encoder": encoder, "Compared by": rule}
            | dict(zip(ALTERATIONS, missed, strict=True))
            | {"Real photos in a group": f"{sizes[sizes > 1].sum() / len(ids):.1%}", "Largest": sizes.max()}
        )


def main() -> None:
    originals = sorted((data_folder() / "flickr8k" / "full_size").glob("*.jpg"))[:ORIGINALS]
    with tempfile.TemporaryDirectory() as folder:
        altered: list[PhotoFile] = []
        for (alter, quality), path in itertools.product(ALTERATIONS.values(), originals):
            altered.append(PhotoFile(f"{folder}/{len(altered)}.jpg"))
            alter(Image.open(path)).save(altered[-1].path, quality=quality)
        rows = [row for encoder in ("siglip", "vgg16") for row in measure(encoder, originals, altered)]
    write_table(
        "near_duplicates",
        "Near-duplicates",
        f"`python -m experiments.near_duplicates`. Altered copies of {ORIGINALS} full-size photos are put among "
        "Flickr8k's 8,091 at 224 × 224. Under each alteration: the copies that do not join their photo's group. "
        "Then the share of real photos that share a group, which counts Flickr8k's own bursts as well as false "
        "merges, and the largest group. Features alone are what serves when the photos do not exist. The feature "
        "thresholds were chosen on these copies, and the pixel threshold on those of 16 other photos.",
        rows,
    )


if __name__ == "__main__":
    main()
