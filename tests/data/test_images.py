import concurrent.futures
import io
import random
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from phrasecap_jax.data.images import UnreadablePhoto, decode_photo

PIXELS = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)


def encode(image, file_format, **settings):
    encoded = io.BytesIO()
    image.save(encoded, file_format, **settings)
    return encoded.getvalue()


def textured(width, height):
    return Image.fromarray(PIXELS).resize((width, height), Image.Resampling.BICUBIC)


@pytest.mark.parametrize(
    ("image", "file_format", "settings", "colour"),
    [
        (Image.new("RGB", (9, 30), (200, 30, 60)), "JPEG", {}, (200, 30, 60)),
        (Image.new("RGB", (1, 1), (200, 30, 60)), "WEBP", {"lossless": True}, (200, 30, 60)),
        (Image.new("L", (9, 9), 70), "JPEG", {}, (70, 70, 70)),
        (Image.new("1", (9, 9), 1), "BMP", {}, (255, 255, 255)),
        (Image.new("CMYK", (9, 9), (255, 0, 0, 0)), "JPEG", {}, (0, 255, 255)),
        (Image.new("I;16", (9, 9), 100 * 257), "PNG", {}, (100, 100, 100)),
        (Image.new("I;16", (9, 9), 100 * 257), "TIFF", {}, (100, 100, 100)),
        (Image.new("P", (9, 9), (10, 200, 90)), "GIF", {}, (10, 200, 90)),
        (Image.new("P", (9, 9), (10, 200, 90)), "PNG", {"transparency": 0}, (255, 255, 255)),
        (Image.new("RGBA", (9, 9), (255, 0, 0, 128)), "PNG", {}, (255, 127, 127)),
        (Image.new("LA", (9, 9), (0, 0)), "PNG", {}, (255, 255, 255)),
        (Image.new("RGB", (9, 9), (9, 9, 9)), "JPEG", {"exif": b"Exif\0\0damaged"}, (9, 9, 9)),
    ],
)
def test_every_mode_gives_its_colour(image, file_format, settings, colour):
    pixels = decode_photo(encode(image, file_format, **settings), 4)
    assert (pixels.shape, pixels.dtype) == ((4, 4, 3), np.uint8)
    assert np.abs(pixels - np.array(colour)).max() <= 2


@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
@pytest.mark.parametrize(
    ("orientation", "upright"),
    [
        (1, PIXELS),
        (2, PIXELS[:, ::-1]),
        (3, np.rot90(PIXELS, 2)),
        (6, np.rot90(PIXELS, -1)),
        (8, np.rot90(PIXELS)),
    ],
)
def test_exif_orientation(orientation, upright, file_format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    np.testing.assert_array_equal(
        decode_photo(encode(Image.fromarray(PIXELS), file_format, exif=exif), 16), upright
    )


def test_nothing_is_cropped():
    wide = np.zeros((10, 100, 3), np.uint8)
    wide[:, :10, 0] = wide[:, -10:, 2] = 255
    pixels = decode_photo(encode(Image.fromarray(wide), "PNG"), 50)
    assert (pixels[0, 0].tolist(), pixels[0, -1].tolist()) == ([255, 0, 0], [0, 0, 255])


def test_reduced_decoding_is_close_to_full_decoding_on_any_thread():
    data = encode(textured(1003, 757), "JPEG")
    full = np.asarray(Image.open(io.BytesIO(data)).resize((56, 56), Image.Resampling.BICUBIC), float)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        decoded = list(pool.map(decode_photo, [data] * 8, [56] * 8))
    assert np.abs(decoded[0] - full).mean() < 1.5
    assert all(np.array_equal(pixels, decoded[0]) for pixels in decoded)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_may_lose_a_sliver_but_not_more(mode):
    data = encode(textured(256, 256).convert(mode), "JPEG")
    for cut in (2, 150):
        np.testing.assert_array_equal(decode_photo(data[:-cut], 256)[:220], decode_photo(data, 256)[:220])
    with pytest.raises(UnreadablePhoto, match="cut short"):
        decode_photo(data[: len(data) // 2], 256)


@pytest.mark.parametrize(
    "data", [b"", b"<html>Not found</html>", b"%!PS-Adobe-3.0 EPSF-3.0\n", b"\xff\xd8\xff"]
)
def test_not_a_photo(data):
    with pytest.raises(UnreadablePhoto, match="not a readable image"):
        decode_photo(data, 4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "GIF", "WEBP"])
def test_damage_gives_pixels_or_the_one_error(file_format):
    rng = random.Random(0)
    refused = 0
    for _ in range(60):
        data = bytearray(encode(textured(32, 32), file_format))
        data[rng.randrange(30, len(data))] ^= 0xFF
        try:
            assert decode_photo(bytes(data[: rng.choice([None, 200])]), 4).shape == (4, 4, 3)
        except UnreadablePhoto:
            refused += 1
    assert refused


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("side", "message"), [(14_200, "truncated"), (16_000, "limit of 250,000,000 pixels")]
)
def test_the_pixel_limit_is_above_200_megapixels(side, message):
    data = bytearray(encode(Image.new("1", (1, 1)), "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(UnreadablePhoto, match=message):
        decode_photo(bytes(data), 4)


def test_originals_match_the_squashed_flickr8k(real_data):
    for original in sorted((real_data / "flickr8k" / "full_size").iterdir())[:4]:
        squashed = np.asarray(Image.open(real_data / "flickr8k" / "images" / original.name), float)
        assert np.abs(decode_photo(original.read_bytes(), 224) - squashed).mean() < 8
