"""Karpathy and Fei-Fei's dataset_*.json, which holds captions and a split."""

import logging
import pathlib
from collections.abc import Iterable, Mapping
from typing import Any

from phrasecap_jax.data.caption_json import Entry, parse_karpathy
from phrasecap_jax.data.dataset import SPLITS, Dataset, Example, build_dataset, first_few, photo_in
from phrasecap_jax.data.finding import find_captions, find_photo_folder
from phrasecap_jax.data.readers import ReadOptions
from phrasecap_jax.data.text_files import read_json
from phrasecap_jax.errors import UserError

log = logging.getLogger(__name__)

_PHOTO_FOLDERS = ("images", "imgs", "Flicker8k_Dataset", "flickr30k-images")


def read_karpathy(options: ReadOptions) -> Dataset:
    path = find_captions(options.path, ["dataset_*.json", "dataset.json"])
    return read_karpathy_file(path, find_photo_folder(options.images, path, _PHOTO_FOLDERS), options.restval)


def read_karpathy_file(path: pathlib.Path, photos: pathlib.Path, restval: bool, name: str = "") -> Dataset:
    entries = parse_karpathy(content := read_json(path), path)
    examples = (Example(entry.id, photo_in(photos, entry.file), tuple(entry.captions)) for entry in entries)
    name = name or str(content.get("dataset") or "karpathy")
    return karpathy_dataset(name, splits_of(entries, path), examples, restval)


def read_splits(path: pathlib.Path) -> dict[str | int, str]:
    return splits_of(parse_karpathy(read_json(path), path), path)


def splits_of(entries: Iterable[Entry], path: pathlib.Path) -> dict[str | int, str]:
    split_of: dict[str | int, str] = {}
    for entry in entries:
        if entry.split not in (*SPLITS, "restval"):
            raise UserError(
                f'{path}: the "split" of {entry.id} is {entry.split!r}, not train, val, test or restval.'
            )
        if split_of.setdefault(entry.id, entry.split) != entry.split:
            raise UserError(f"{path}: image {entry.id} is in both {split_of[entry.id]} and {entry.split}.")
    return split_of


def karpathy_dataset(
    name: str, split_of: dict[str | int, str], examples: Iterable[Example], restval: bool
) -> Dataset:
    """Splits `examples` as Karpathy did, leaving out those that he does not list."""
    splits: dict[str, list[Example]] = {split: [] for split in (*SPLITS, "restval")}
    unlisted = []
    for example in examples:
        if example.id in split_of:
            splits[split_of[example.id]].append(example)
        else:
            unlisted.append(example.id)
    if unlisted:
        log.warning("Left out images that are in none of Karpathy's splits: %s.", first_few(unlisted))
    return build_with_restval(splits, {"name": name, "split": "karpathy"}, restval)


def build_with_restval(
    splits: Mapping[str, list[Example]], provenance: dict[str, Any], restval: bool
) -> Dataset:
    """The images of a split called restval train if asked to, and are otherwise left out."""
    spare = splits.get("restval", [])
    if spare or provenance["name"] == "coco":
        provenance = provenance | {"restval": restval}
    train = splits["train"] + spare if restval else splits["train"]
    return build_dataset({"train": train, "val": splits["val"], "test": splits["test"]}, provenance)
