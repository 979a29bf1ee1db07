import pathlib
import re

import numpy as np

from phrasecap_jax.data.images import decode_photo
from phrasecap_jax.data.readers import ReadOptions, read_dataset

HUES = {"red": (255, 0, 0), "green": (0, 160, 60), "blue": (0, 80, 255), "yellow": (255, 220, 0)}
SENTENCE = re.compile(r"A (\w+) \w+ ([a-z ]+?) a (\w+) \w+(?: \w+ a (\w+) background)?\.")


def test_captions_are_true_of_their_pictures(tmp_path):
    dataset = read_dataset("demo", ReadOptions(download_dir=str(tmp_path), demo_size=20))
    assert list(map(len, dataset.splits.values())) == [20, 2, 2]
    for example in dataset.splits["train"]:
        pixels = decode_photo(example.photo.read(), 56).astype(int)
        assert len(set(example.captions)) == 5
        for caption in example.captions:
            first, relation, second, background = SENTENCE.fullmatch(caption).groups()
            assert background in (None, "white" if pixels[0, 0, 0] > 128 else "black")
            centres = [
                np.argwhere(np.abs(pixels - HUES[hue]).max(-1) < 50).mean(0) for hue in (first, second)
            ]
            down, right = centres[1] - centres[0]
            if first != second:
                seen = (
                    "beside|next to"
                    if abs(right) > abs(down)
                    else "above|over"
                    if down > 0
                    else "below|under"
                )
                assert re.search(seen, relation)


def test_a_second_run_rewrites_only_what_was_damaged(tmp_path):
    options = ReadOptions(download_dir=str(tmp_path), demo_size=10)
    dataset = read_dataset("demo", options)
    whole, damaged = (example.photo for example in dataset.splits["train"][:2])
    stamp, picture = whole.stamp(), damaged.read()
    pathlib.Path(damaged.name).write_bytes(b"")
    assert read_dataset("demo", options) == dataset
    assert (whole.stamp(), damaged.read()) == (stamp, picture)
