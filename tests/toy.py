"""Small data for the tests of scorers and of whole jobs."""

import json
import pathlib
import shutil

import numpy as np

from phrasecap_jax.data.readers import ReadOptions, read_dataset
from phrasecap_jax.features import Features
from phrasecap_jax.phrases import Phrase, Ragged
from phrasecap_jax.scoring import Scaling, TrainingSet

ROOT = pathlib.Path(__file__).parents[1]
CONFIG = ROOT / "tests" / "toy_config.py"
LISTS = {
    "train": "Flickr_8k.trainImages.txt",
    "val": "Flickr_8k.devImages.txt",
    "test": "Flickr_8k.testImages.txt",
}


def training_set(images=12, size=6, kinds=(5, 3, 1), seed=0):
    rng = np.random.default_rng(seed)
    phrases = [Phrase((f"w{k}{i}",), f"kind{k}") for k, count in enumerate(kinds) for i in range(count)]
    labels = [sorted({i % len(phrases), *rng.choice(len(phrases), rng.integers(3))}) for i in range(images)]
    labels = Ragged.from_lists(labels)
    return TrainingSet(
        Features(rng.normal(size=(images, size)).astype(np.float32) / size**0.5, np.arange(images)),
        Scaling(False, np.zeros(size, np.float32), 1.0),
        phrases,
        labels,
        rng.integers(1, 4, len(labels.values)),
        lambda rank: np.random.default_rng(seed).normal(size=(len(phrases), rank)).astype(np.float32),
    )


def draw_as_flickr8k(folder, size=100):
    """The demo's pictures and captions, laid out as Flickr8k is."""
    dataset = read_dataset("demo", ReadOptions(download_dir=str(folder / "drawn"), demo_size=size))
    (folder / "images").mkdir()
    lines = []
    for split, examples in dataset.splits.items():
        (folder / LISTS[split]).write_text("".join(f"{example.id}\n" for example in examples))
        for example in examples:
            (folder / "images" / example.id).write_bytes(example.photo.read())
            lines += [f"{example.id}#{n}\t{caption}\n" for n, caption in enumerate(example.captions)]
    (folder / "Flickr8k.token.txt").write_text("".join(lines))
    shutil.rmtree(folder / "drawn")
    return folder


def read(path):
    return json.loads(path.read_text())


def heads(workdir):
    """Every array of every checkpoint, as bytes."""
    found = {}
    for path in (workdir / "heads").glob("*.npz"):
        with np.load(path) as arrays:
            found |= {(int(path.stem), name): array.tobytes() for name, array in arrays.items()}
    assert found
    return found


def assert_close_heads(workdir, other, tolerance=2e-4):
    ours, theirs = heads(workdir), heads(other)
    assert ours.keys() == theirs.keys()
    for key in (key for key in ours if key[1] != "takes_unit_length"):
        np.testing.assert_allclose(
            np.frombuffer(ours[key], "f4"), np.frombuffer(theirs[key], "f4"), atol=tolerance
        )
