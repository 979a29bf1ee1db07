"""Turns a photo's file into the square RGB array that an encoder takes."""

import concurrent.futures
import contextlib
import io
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from jaxtyping import UInt8
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from phrasecap_jax.limits import MAX_PIXELS, MAX_SIDE

MAX_MISSING_ROWS = 0.1  # the share of a truncated JPEG that may be lost
LARGE_PIXELS = 30_000_000  # above this, photos that have to be held whole are decoded one at a time
STRIP_PIXELS = 1_000_000

# Pillow's own limit is below what 200-megapixel phones take.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

# Photo formats only: Pillow would hand a PostScript file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF")
_HEIC_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif", b"ftypmsf")
_END_OF_JPEG = b"\xff\xd9"
_OVERSAMPLING = 1.5  # a JPEG decoded nearer to its final size than this comes out blurred
_BICUBIC = Image.Resampling.BICUBIC
# A thread of their own rather than a lock, because the C library keeps freed memory for each thread.
_LARGE_PHOTOS = concurrent.futures.ThreadPoolExecutor(1)

Box = tuple[float, float, float, float]


class UnreadablePhoto(OSError):
    """The bytes are not a usable photo. The message says why; the caller knows which photo."""


def decode_photo(data: bytes | BinaryIO, size: int) -> UInt8[np.ndarray, "size size 3"]:
    """The photo upright, on white where transparent, and squashed to a square with no crop."""
    return _decode(data, size, keep_shape=False)


def decode_thumbnail(data: bytes | BinaryIO, size: int) -> UInt8[np.ndarray, "height width 3"]:
    """Like `decode_photo`, but in the photo's own shape, within size x size and never enlarged."""
    return _decode(data, size, keep_shape=True)


def _decode(data: bytes | BinaryIO, size: int, keep_shape: bool) -> UInt8[np.ndarray, "height width 3"]:
    file = io.BytesIO(data) if isinstance(data, bytes) else data
    try:
        image = _open(file)
        # Of JPEGs, only progressive ones are held at full size on their way to a reduced one.
        is_whole = image.format not in ("JPEG", "MPO") or "progressive" in image.info
        if is_whole and image.width * image.height > LARGE_PIXELS:
            return _LARGE_PHOTOS.submit(lambda: _shrunk(_open(file), file, size, keep_shape)).result()
        return _shrunk(image, file, size, keep_shape)
    except UnidentifiedImageError as error:
        raise UnreadablePhoto(f"not a readable image ({', '.join(_FORMATS)}, HEIC)") from error
    except Image.DecompressionBombError as error:
        raise UnreadablePhoto(f"it is over the limit of {MAX_PIXELS:,} pixels") from error
    except Exception as error:  # Pillow's decoders raise a dozen kinds on damaged files
        raise UnreadablePhoto(str(error).strip().rstrip(".") or type(error).__name__) from error


def _shrunk(
    image: Image.Image, file: BinaryIO, size: int, keep_shape: bool
) -> UInt8[np.ndarray, "height width 3"]:
    image, box = _load(image, file, size)
    scale = min(size / max(image.size), 1)
    width, height = (max(round(side * scale), 1) if keep_shape else size for side in image.size)
    return np.asarray(_upright(_resized_rgb(image, width, height, box), image))


def _open(file: BinaryIO) -> Image.Image:
    """Reads the header alone. The content decides the format, whatever the file's name."""
    try:
        image: Image.Image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        file.seek(4)
        if not file.read(8).startswith(_HEIC_BRANDS):
            raise
        image = _open_heic(file)
    if image.width * image.height > MAX_PIXELS:
        raise UnreadablePhoto(f"{image.width} x {image.height} is over the limit of {MAX_PIXELS:,} pixels")
    if max(image.size) > MAX_SIDE:
        raise UnreadablePhoto(
            f"{image.width} x {image.height} is over the limit of {MAX_SIDE:,} pixels a side"
        )
    return image


def _open_heic(file: BinaryIO) -> Image.Image:
    try:
        import pillow_heif
    except ImportError:
        raise UnreadablePhoto("HEIC needs phrasecap's heic extra, or `pip install pillow-heif`") from None
    file.seek(0)
    return pillow_heif.HeifImageFile(file)


def _load(image: Image.Image, file: BinaryIO, size: int) -> tuple[Image.Image, Box]:
    """A large JPEG is decoded at reduced size. The box leaves out the padding that this adds."""
    least = (round(_OVERSAMPLING * size),) * 2
    reduced = image.draft(None, least)
    try:
        image.load()
    except OSError:
        if image.format not in ("JPEG", "MPO"):
            raise
        file.seek(0)
        image = _open(io.BytesIO(file.read() + _END_OF_JPEG))
        image.draft(None, least)
        _refuse_if_much_is_missing(image)
    return image, reduced[1] if reduced else (0, 0, *image.size)


def _refuse_if_much_is_missing(jpeg: Image.Image) -> None:
    """Given an end marker, libjpeg paints what is missing mid-grey. A sliver of that does no harm."""
    pixels = np.asarray(jpeg).reshape(jpeg.height, -1)
    is_grey = (pixels.min(axis=1) >= 127) & (pixels.max(axis=1) <= 128)
    missing = np.logical_and.accumulate(is_grey[::-1]).mean()
    if missing > MAX_MISSING_ROWS:
        raise UnreadablePhoto(f"the file is cut short, and {missing:.0%} of the picture is missing")


def _upright(small: Image.Image, original: Image.Image) -> Image.Image:
    """Passes on the orientation alone, since Pillow fails on many cameras' other EXIF tags."""
    small.info = {}
    with contextlib.suppress(SyntaxError, struct.error, ValueError):  # damaged EXIF does not spoil a photo
        small.getexif()[ExifTags.Base.Orientation] = original.getexif().get(ExifTags.Base.Orientation, 1)
    return ImageOps.exif_transpose(small)


def _resized_rgb(image: Image.Image, width: int, height: int, box: Box) -> Image.Image:
    """Pillow resizes across and then down. The first is done in strips, so that no full-size copy is made."""
    white = _white_level(image) if image.mode.startswith(("I", "F")) else None
    narrow = Image.new("RGB", (width, image.height))
    for top, strip in _strips(image):
        across = (box[0], 0, box[2], strip.height)
        narrow.paste(_to_rgb(strip, white).resize((width, strip.height), _BICUBIC, across), (0, top))
    return narrow.resize((width, height), _BICUBIC, (0, box[1], width, box[3]))


def _strips(image: Image.Image) -> Iterator[tuple[int, Image.Image]]:
    rows = max(STRIP_PIXELS // image.width, 1)
    for top in range(0, image.height, rows):
        yield top, image.crop((0, top, image.width, min(top + rows, image.height)))


def _white_level(grey: Image.Image) -> float:
    """Files of floats and of wide integers do not say. It is a usual level near their peak, or else that."""
    strips = (np.asarray(strip) for _, strip in _strips(grey))
    peak = max(float(values.max(initial=0, where=np.isfinite(values))) for values in strips)
    return next((level for level in (1, 255, 65535) if level / 8 <= peak <= 1.5 * level), peak or 1)


def _to_rgb(image: Image.Image, white: float | None) -> Image.Image:
    if white:  # `convert` would clip at 255
        shades = np.nan_to_num(np.asarray(image, np.float32).clip(0, white) * (255 / white))
        image = Image.fromarray(shades.round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
