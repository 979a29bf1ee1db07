"""Flickr8k and Flickr30k: the authors' token files, Kaggle's CSVs or Karpathy's JSON."""

import dataclasses
import logging
import pathlib

from phrasecap_jax.data.caption_tables import parse_caption_table
from phrasecap_jax.data.dataset import (
    SPLITS,
    Dataset,
    Example,
    build_dataset,
    photo_in,
    randomly_split_dataset,
)
from phrasecap_jax.data.finding import find_captions, find_photo_folder, look_for
from phrasecap_jax.data.readers import ReadOptions
from phrasecap_jax.data.sets.karpathy import karpathy_dataset, read_karpathy_file, read_splits
from phrasecap_jax.data.text_files import read_names, read_text, unpacked_name
from phrasecap_jax.errors import UserError

log = logging.getLogger(__name__)

_HELD_OUT = 1000  # the size of val and of test in both sets' published splits
_STRAY_NAME = "2258277193_586949ec62.jpg.1"  # in Flickr8k's token file, but not a photo


@dataclasses.dataclass(frozen=True)
class _Layout:
    name: str
    caption_files: tuple[str, ...]
    split_lists: tuple[str, str, str]
    photo_folders: tuple[str, ...]

    @property
    def karpathy_files(self) -> tuple[str, ...]:
        return f"dataset_{self.name}.json", "dataset.json"


_FLICKR8K = _Layout(
    name="flickr8k",
    caption_files=("Flickr8k.token.txt", "Flickr8k_text/Flickr8k.token.txt", "captions.txt"),
    split_lists=("Flickr_8k.trainImages.txt", "Flickr_8k.devImages.txt", "Flickr_8k.testImages.txt"),
    photo_folders=(
        "Flickr8k_Dataset/Flicker8k_Dataset",
        "Flicker8k_Dataset",
        "Flickr8k_Dataset",
        "images",
        "imgs",
    ),
)
_FLICKR30K = _Layout(
    name="flickr30k",
    caption_files=("results_20130124.token", "results.csv", "flickr30k_images/results.csv", "captions.txt"),
    split_lists=("train.txt", "val.txt", "test.txt"),  # as Flickr30k Entities publishes them
    photo_folders=(
        "flickr30k-images",
        "flickr30k_images/flickr30k_images",
        "flickr30k_images",
        "images",
        "imgs",
    ),
)


def read_flickr8k(options: ReadOptions) -> Dataset:
    return _read(_FLICKR8K, options)


def read_flickr30k(options: ReadOptions) -> Dataset:
    return _read(_FLICKR30K, options)


def _read(layout: _Layout, options: ReadOptions) -> Dataset:
    path = find_captions(options.path, layout.caption_files + layout.karpathy_files)
    folder = find_photo_folder(options.images, path, layout.photo_folders)
    if unpacked_name(path).endswith(".json"):
        return read_karpathy_file(path, folder, options.restval, layout.name)

    captions = parse_caption_table(read_text(path), path)
    captions.pop(_STRAY_NAME, None)

    def example(name: str) -> Example:
        return Example(name, photo_in(folder, name), tuple(captions.get(name, ())))

    if official := _read_split_lists(layout, path.parent):
        splits = {split: [example(name) for name in names] for split, names in official.items()}
        return build_dataset(splits, {"name": layout.name, "split": "official"})
    if karpathy := look_for(path.parent, layout.karpathy_files):
        split_of = read_splits(karpathy)
        return karpathy_dataset(layout.name, split_of, map(example, map(str, split_of)), options.restval)
    log.warning(
        "Neither %s nor %s lies beside %s, so the split is random and scores will not match published ones.",
        layout.split_lists[-1],
        layout.karpathy_files[0],
        path,
    )
    return randomly_split_dataset(layout.name, list(map(example, captions)), options.split_seed, _HELD_OUT)


def _read_split_lists(layout: _Layout, folder: pathlib.Path) -> dict[str, list[str]]:
    if not any(look_for(folder, [name]) for name in layout.split_lists):
        return {}
    splits = {}
    for split, list_name in zip(SPLITS, layout.split_lists, strict=True):
        path = look_for(folder, [list_name])
        if path is None:
            raise UserError(f"{folder} holds only some of the split lists: {list_name} is missing.")
        names = (name if "." in name else f"{name}.jpg" for name in read_names(path))
        splits[split] = list(dict.fromkeys(names))
    return splits
