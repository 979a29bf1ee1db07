"""Karpathy and Fei-Fei's dataset_*.json, which holds captions and a split."""

import logging
import pathlib
from collections.abc import Iterable
from typing import Any

from phrasecap_jax.data.caption_json import Entry, parse_karpathy
from phrasecap_jax.data.dataset import SPLITS, Dataset, Example, build_dataset, first_few, photo_in
from phrasecap_jax.data.finding import find_captions, find_photo_folder
from phrasecap_jax.data.readers import ReadOptions
from phrasecap_jax.data.text_files import read_json
from phrasecap_jax.errors import UserError

logger = logging.getLogger(__name__)


def read_karpathy(options: ReadOptions) -> Dataset:
    path = find_captions(options.path, ["dataset_*.json", "dataset.json"])
    content = read_json(path)
    entries = parse_karpathy(content, path)
    folder = find_photo_folder(
        options.images, path, ["images", "imgs", "Flicker8k_Dataset", "flickr30k-images"]
    )
    examples = (Example(entry.id, photo_in(folder, entry.file), tuple(entry.captions)) for entry in entries)
    name = str(content.get("dataset") or "karpathy")
    return karpathy_dataset(name, splits_of(entries, path), examples, options.restval)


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
        logger.warning("Left out images that are in none of Karpathy's splits: %s.", first_few(unlisted))
    spare = splits.pop("restval")
    if restval:
        splits["train"] += spare
    provenance: dict[str, Any] = {"name": name, "split": "karpathy"}
    if spare or name == "coco":
        provenance["restval"] = restval
    return build_dataset(splits, provenance)
