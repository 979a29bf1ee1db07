import itertools
import shutil

import numpy as np
import pytest
from PIL import Image

from phrasecap_jax.data.dataset import PhotoFile
from phrasecap_jax.encoding import streaming
from phrasecap_jax.encoding.digests import digest_photos
from phrasecap_jax.encoding.photos import PhotoEncoder
from tests import toy_config


@pytest.fixture
def encoder(tmp_path, monkeypatch):
    monkeypatch.setenv("PHRASECAP_CACHE", str(tmp_path / "cache"))
    return PhotoEncoder(toy_config.get_config().features)


@pytest.fixture
def photos(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (100, 16, 16, 3), np.uint8)
    for place, photo in enumerate(pixels):
        Image.fromarray(photo).save(tmp_path / f"{place}.png")
    return [PhotoFile(tmp_path / f"{place}.png") for place in range(len(pixels))]


def streamed(encoder, photos):
    blocks = list(streaming.encoded_blocks(encoder, photos))
    assert [name for block in blocks for name in block.names] == [photo.name for photo in photos]
    problems = {block.names[place]: why for block in blocks for place, why in block.problems.items()}
    return np.concatenate([block.x for block in blocks]), problems


def test_cached_new_and_broken_photos_come_in_order(encoder, photos):
    expected = toy_config.Thumbnail()(np.stack([np.asarray(Image.open(photo.path)) for photo in photos]))
    encoder.encode(photos[::3], digest_photos(photos[::3], {}), {})
    photos[0].path.unlink()
    photos[51].path.write_text("not a photo")
    features, problems = streamed(encoder, photos)
    np.testing.assert_array_equal(features, np.delete(expected, [0, 51], axis=0))
    assert [(photo, why[:7]) for photo, why in problems.items()] == [
        (photos[0].name, "missing"),
        (photos[51].name, "not a r"),
    ]


def test_a_second_run_reads_nothing_and_a_copy_is_not_decoded(encoder, photos, tmp_path, monkeypatch):
    first, _ = streamed(encoder, photos)
    monkeypatch.setattr(PhotoEncoder, "pixels", None)
    copy = PhotoFile(shutil.copy(photos[7].path, tmp_path / "copy.png"))
    np.testing.assert_array_equal(streamed(encoder, [copy])[0], first[[7]])
    monkeypatch.setattr(streaming, "opened", None)
    np.testing.assert_array_equal(streamed(encoder, photos)[0], first)


def test_an_endless_stream_gives_a_block_and_keeps_it_when_it_is_closed(encoder, photos):
    blocks = streaming.encoded_blocks(encoder, itertools.cycle(photos))
    count = len(next(blocks).names)
    blocks.close()
    digests = digest_photos(photos[:count], {})
    assert encoder.store.find(digests).found.tolist() == [True] * toy_config.Thumbnail.batch_size
