"""From what a user hands over (paths, images, pixels or features) to blocks of features, in order."""

from __future__ import annotations

import dataclasses
import io
import itertools
import os
import pathlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from jaxtyping import Real, UInt8
from PIL import ExifTags, Image

from phrasecap_jax import cache
from phrasecap_jax.data.dataset import Photo, PhotoFile
from phrasecap_jax.data.feature_files import read_features
from phrasecap_jax.data.images import decode_photo
from phrasecap_jax.data.photo_folders import photo_paths
from phrasecap_jax.encoding.streaming import Block, encoded_blocks
from phrasecap_jax.errors import UserError
from phrasecap_jax.features import Features
from phrasecap_jax.pipeline.model import Model

_FEATURE_FILES = (".npz", ".npy", ".mat")


@dataclasses.dataclass(frozen=True)
class Precomputed:
    """Features of the kind that the model was trained on, a row for each photo. Without ids, rows count from 0."""

    features: Real[np.ndarray, "*images size"]
    ids: Sequence[str | int] | None = None


Source: TypeAlias = str | os.PathLike[str] | Image.Image | UInt8[np.ndarray, "..."] | Precomputed
Photos: TypeAlias = Source | Iterable[Source]


def feature_blocks(model: Model, photos: Photos) -> Iterator[Block]:
    places = itertools.count()
    sources: Iterator[Any] = _sources(photos)
    for are_features, run in itertools.groupby(sources, lambda item: isinstance(item, Precomputed)):
        if are_features:
            for given in run:
                yield from _precomputed_blocks(given, places)
        else:
            size = model.encoder.spec.image_size
            yield from encoded_blocks(model.encoder, (_photo(item, next(places), size) for item in run))


def _sources(photos: Any) -> Iterator[pathlib.Path | Image.Image | Precomputed]:
    """Folders give their photos, files of features their content, and pixels their images."""
    is_one = isinstance(photos, str | bytes | np.ndarray) or not isinstance(photos, Iterable)
    for item in [photos] if is_one else photos:
        if isinstance(item, str | os.PathLike):
            for path in photo_paths([item]):
                if path.name.lower().endswith(_FEATURE_FILES):
                    ids, features = read_features(path)
                    yield Precomputed(features, ids)
                else:
                    yield path
        elif isinstance(item, np.ndarray):
            yield from map(_from_pixels, item if item.ndim == 4 else [item])
        elif isinstance(item, Image.Image | Precomputed):
            yield item
        else:
            raise UserError(f"A photo is a path, a Pillow image or an array, not {type(item).__name__}.")


def _precomputed_blocks(given: Precomputed, places: Iterator[int]) -> Iterator[Block]:
    table = np.atleast_2d(given.features)
    if table.ndim != 2 or table.dtype.kind not in "fiu" or not table.shape[1]:
        raise UserError(f"Features must be numbers of shape (photos, size), not {table.dtype} {table.shape}.")
    counted = list(itertools.islice(places, len(table)))
    if len(names := [str(name) for name in (counted if given.ids is None else given.ids)]) != len(table):
        raise UserError(f"There are {len(table):,} rows of features, but {len(names):,} ids.")
    for images, x in Features(table, np.arange(len(table))).blocks():
        is_usable = np.abs(x).max(axis=1) < 1e12  # so that squares fit
        reason = "its features hold NaN, infinity or a value above 1e12"
        yield Block(names[images], x[is_usable], dict.fromkeys(np.flatnonzero(~is_usable).tolist(), reason))


@dataclasses.dataclass(frozen=True)
class _PhotoInMemory:
    name: str
    content: bytes
    problem: str = ""

    def read(self) -> bytes:
        if self.problem:
            raise OSError(self.problem)
        return self.content

    def stamp(self) -> str:
        return cache.digest(self.read())


def _photo(item: pathlib.Path | Image.Image, place: int, size: int) -> Photo:
    if isinstance(item, pathlib.Path):
        return PhotoFile(item)
    try:
        # It goes the way of a file, and shrinks at once, since many photos wait for the encoder at a time.
        return _PhotoInMemory(str(place), _as_file(Image.fromarray(decode_photo(_as_file(item), size))))
    except (OSError, ValueError) as error:  # Pillow reads an opened file only now
        return _PhotoInMemory(str(place), b"", str(error))


def _from_pixels(pixels: np.ndarray) -> Image.Image:
    is_shaped = pixels.size and pixels.ndim >= 2 and pixels.shape[2:] in ((), (3,), (4,))
    if pixels.dtype != np.uint8 or not is_shaped:
        raise UserError(
            f"Pixels must be uint8 of shape (height, width) or (height, width, 3 or 4), not {pixels.dtype} "
            f"{pixels.shape}. If these are features, pass Precomputed(features)."
        )
    return Image.fromarray(pixels)


def _as_file(image: Image.Image) -> bytes:
    """TIFF holds every mode, but no transparent colour."""
    image.load()  # which turns a TIFF upright, and drops its tag
    orientation = {ExifTags.Base.Orientation: image.getexif().get(ExifTags.Base.Orientation, 1)}
    plain = image.convert("RGBA") if image.has_transparency_data else image
    plain.save(file := io.BytesIO(), "TIFF", compression="raw", tiffinfo=orientation)
    return file.getvalue()
