"""What the benchmarks of whole jobs run on."""

import csv
import gzip
import json
import os
import pathlib
import shutil
from collections.abc import Sequence
from typing import NamedTuple
from unittest import mock

import numpy as np

from experiments.measuring import data_folder
from experiments.setting import Setting
from phrasecap_jax import cache, files
from phrasecap_jax.data.caption_files import read_references
from phrasecap_jax.encoding.photos import PhotoEncoder
from phrasecap_jax.pipeline.preparing import prepare
from phrasecap_jax.scoring import unit_length
from phrasecap_jax.vision import encoders

Captions = Sequence[Sequence[str]]  # of each photo

# As few steps as give a model, so that the time is that of the work which grows with the data.
ONE_EPOCH = {"train.epochs": 1, "train.min_steps": 0, "train.checkpoints": 1}


class Input(NamedTuple):
    config: str
    settings: dict[str, object]
    to_caption: pathlib.Path | None = None
    to_search: pathlib.Path | None = None
    references: pathlib.Path | None = None
    cache: pathlib.Path | None = None  # what the cache starts with


def flickr8k(folder: pathlib.Path) -> Input:
    """The photos, with their stored features in the cache as if our encoders had just made them."""
    data = data_folder().resolve() / "flickr8k"
    with mock.patch.dict(os.environ, PHRASECAP_CACHE=str(folder / "encoded")):
        for name in ("vgg16", "siglip"):
            with np.load(data / "features" / f"{name}.npz") as stored:
                digests = [cache.digest((data / "images" / id_).read_bytes()) for id_ in stored["ids"]]
                encoder = PhotoEncoder(Setting().config("lebret", encoder=name).features)
                encoder.store.add(digests, stored["features"].astype(encoder.spec.stored_dtype))
    (folder / "val").mkdir()
    for name in (data / "Flickr_8k.devImages.txt").read_text().split():
        shutil.copy(data / "images" / name, folder / "val")
    captions = data / "Flickr8k.token.txt"
    return Input(
        "flickr8k", {"data.path": data}, folder / "val", data / "images", captions, folder / "encoded"
    )


def sheet(photos: Input, folder: pathlib.Path, count: int) -> Input:
    """A user's own: the first of these photos, with one caption each."""
    known = [(name, own) for name, own in read_references(photos.references).items()]
    rows = [(name, own[0]) for name, own in known if (photos.to_search / name).exists()][:count]
    with (path := folder / f"sheet_{count}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("file", "caption"), *rows])
    return Input("custom", {"data.path": path, "data.images": photos.to_search}, cache=photos.cache)


def synthetic(folder: pathlib.Path, captions: Captions, held_out: int, width: int) -> Input:
    """Real captions with random half-precision features, and `held_out` photos each in val and test."""
    folder.mkdir(exist_ok=True)
    ids, rng = [f"{n}.jpg" for n in range(len(captions))], np.random.default_rng(0)
    splits = ["val"] * held_out + ["test"] * held_out + ["train"] * (len(ids) - 2 * held_out)
    images = [
        {"filename": id_, "split": split, "sentences": [{"raw": caption} for caption in own]}
        for id_, split, own in zip(ids, splits, captions, strict=True)
    ]
    (data := folder / "dataset_synthetic.json").write_text(json.dumps({"images": images}))
    (folder / "ids.txt").write_text("\n".join(ids))
    features = np.lib.format.open_memmap(path := folder / "features.npy", "w+", np.float16, (len(ids), width))
    table = rng.random(width + 65_536, np.float32).astype(np.float16)
    for row, at in enumerate(rng.integers(65_536, size=len(ids)).tolist()):
        features[row] = table[at : at + width]
    features[:, :4] = rng.random((len(ids), 4))  # no two rows are the same
    features.flush()
    np.savez(val := folder / "val.npz", ids=ids[:held_out], features=features[:held_out])
    settings = {"data.name": "karpathy", "data.path": data, "features.path": path}
    return Input("coco", settings | ONE_EPOCH, val, path, data)


def flickr30k_captions() -> Captions:
    return list(read_references(data_folder() / "flickr30k/dataset_flickr30k.json.gz").values())


def coco_captions() -> list[str]:
    by_photo = read_references(data_folder() / "coco/captions_subset.json.gz")
    return [caption for own in by_photo.values() for caption in own]


def iapr_captions() -> list[str]:
    with gzip.open(data_folder() / "iapr_tc12/cleaned_captions.txt.gz", "rt", encoding="utf-8") as lines:
        return [line.partition("*")[2] for line in lines][1:]


def dealt_out(pool: Sequence[str], photos: int, each: int) -> Captions:
    """Neighbours in the pool, drawn with repetition."""
    starts = np.random.default_rng(0).integers(len(pool) - each, size=photos)
    return [pool[start : start + each] for start in starts.tolist()]


def for_peers(folder: pathlib.Path) -> None:
    """Flickr8k in the forms that the peers load quickest, and an LSTM on its SigLIP features."""
    import safetensors.torch

    from experiments.lstm_peer import Lstm
    from experiments.speed.decoders import LSTM_STEPS

    config = Setting().config("consensus")
    splits = prepare(config).splits
    lstm = Lstm(splits["train"])
    lstm.epoch(LSTM_STEPS)
    images = lstm.images(splits["val"])
    contents = {
        "training_captions": [caption for photo in splits["train"].examples for caption in photo.captions],
        "words": [""] * (lstm.peer.UNKNOWN + 1) + list(lstm.ids),
        "captions": lstm.captions(images),
        "references": [photo.captions for photo in splits["val"].examples],
        "siglip_tokenizer": str(encoders.tokenizer_file(config.features)),
    }
    for name, content in contents.items():
        files.write_json(folder / f"{name}.json", content)
    safetensors.torch.save_file(lstm.model.state_dict() | {"images": images}, folder / "lstm.safetensors")
    with np.load(config.features.path) as stored:
        np.save(folder / "unit_features.npy", unit_length(stored["features"].astype(np.float32)))
