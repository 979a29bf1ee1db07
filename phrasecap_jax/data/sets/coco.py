"""COCO as people have it on disk: the official annotation files, or Karpathy's dataset_coco.json."""

import dataclasses
import logging
import pathlib
import re

from phrasecap_jax.data.caption_json import Entry, is_karpathy, parse_coco, parse_karpathy
from phrasecap_jax.data.dataset import (
    Dataset,
    Example,
    PhotoFile,
    build_dataset,
    file_name,
    photo_in,
    random_split,
    randomly_split_dataset,
)
from phrasecap_jax.data.finding import find_captions, find_photo_folder, look_for, names_in
from phrasecap_jax.data.readers import ReadOptions
from phrasecap_jax.data.sets.coco_download import (
    find_prepared_coco,
    read_coco_through_tfds,
    read_prepared_coco,
)
from phrasecap_jax.data.sets.karpathy import build_with_restval, karpathy_dataset, read_splits, splits_of
from phrasecap_jax.data.text_files import read_json
from phrasecap_jax.errors import UserError
from phrasecap_jax.files import user_path

log = logging.getLogger(__name__)

_HELD_OUT = 5000  # the size of val and of test in Karpathy's split
_OFFICIAL_NAME = re.compile(r"captions_(?:train|val)(\d{4})\.json(?:\.gz)?", re.IGNORECASE)
_PHOTO_NAME = re.compile(r"(?:COCO_[a-z]+\d{4}_)?(\d{12})\.jpg", re.IGNORECASE)
_PHOTO_FOLDERS = ("train2014", "val2014", "test2014", "train2017", "val2017", "test2017")
_CAPTION_FILES = [
    f"{folder}{name}"
    for name in ("dataset_coco.json", "captions_train2014.json", "captions_train2017.json")
    for folder in ("", "annotations/")
]


class _Photos:
    """Finds photos by id, since the 2014 and 2017 releases give one photo different names and folders."""

    def __init__(self, images: str, captions: pathlib.Path) -> None:
        names = [f"{parent}{name}" for parent in ("", "images/") for name in _PHOTO_FOLDERS]
        self._root = find_photo_folder(images, captions, [*names, "images"])
        if self._root.name.lower() in _PHOTO_FOLDERS:
            self._root = self._root.parent
        self._by_number: dict[int, PhotoFile] = {}
        for folder in (self._root, *(look_for(self._root, [name]) for name in reversed(_PHOTO_FOLDERS))):
            if folder and folder.is_dir():
                matches = filter(None, map(_PHOTO_NAME.fullmatch, sorted(names_in(folder))))
                self._by_number |= {int(match[1]): photo_in(folder, match[0]) for match in matches}

    def example(self, entry: Entry, folder: str = "") -> Example:
        name = _PHOTO_NAME.fullmatch(file_name(entry.file))
        photo = self._by_number.get(int(name[1])) if name else None
        if photo is None:
            in_folder = folder and (self._root / folder).is_dir()
            photo = photo_in(self._root / folder if in_folder else self._root, entry.file)
        return Example(entry.id, photo, tuple(entry.captions))


def read_coco(options: ReadOptions) -> Dataset:
    prepared = find_prepared_coco(user_path(options.path)) if options.path else None
    if options.path and not prepared:
        return _read_files(options)
    if options.coco_test_server:
        raise UserError("--config.data.coco_test_server needs --config.data.path, with COCO's own files.")
    return read_prepared_coco(prepared, options) if prepared else read_coco_through_tfds(options)


def _read_files(options: ReadOptions) -> Dataset:
    path = find_captions(options.path, _CAPTION_FILES)
    photos = _Photos(options.images, path)
    if official := _OFFICIAL_NAME.fullmatch(path.name):
        dataset = _read_official(path, official[1], photos, options)
    elif is_karpathy(content := read_json(path)):
        entries = parse_karpathy(content, path)
        dataset = karpathy_dataset(
            "coco", splits_of(entries, path), map(photos.example, entries), options.restval
        )
    else:
        examples = [photos.example(entry) for entry in parse_coco(content, path)]
        dataset = randomly_split_dataset("coco", examples, options.split_seed, _HELD_OUT)
        dataset.provenance["restval"] = False
    if options.coco_test_server:
        return _for_test_server(dataset, options.coco_test_server, path, photos)
    return dataset


def _read_official(path: pathlib.Path, year: str, photos: _Photos, options: ReadOptions) -> Dataset:
    train, val = (
        _read_annotations(f"captions_{part}.json", part, path, photos)
        for part in (f"train{year}", f"val{year}")
    )
    if karpathy := _beside(path, "dataset_coco.json"):
        return karpathy_dataset("coco", read_splits(karpathy), train + val, options.restval)
    log.warning(
        "dataset_coco.json does not lie beside %s, so the split is not Karpathy's and scores will not "
        "match published ones.",
        path,
    )
    held_out = min(_HELD_OUT, len(val) // 2)
    splits = random_split(val, options.split_seed, val=held_out, test=held_out)
    splits |= {"train": train, "restval": splits["train"]}
    split = f"train{year}, with val and test drawn from val{year}, seed {options.split_seed}"
    return build_with_restval(splits, {"name": "coco", "split": split}, options.restval)


def _for_test_server(dataset: Dataset, part: str, path: pathlib.Path, photos: _Photos) -> Dataset:
    """Makes every image of `part` the test split, with no references."""
    name = f"captions_{part}.json" if part.startswith("val") else f"image_info_{part}.json"
    examples = _read_annotations(name, part.replace("-dev", ""), path, photos)
    ids = {example.id for example in examples}
    splits = {split: [e for e in dataset.splits[split] if e.id not in ids] for split in ("train", "val")}
    splits["test"] = [Example(example.id, example.photo, ()) for example in examples]
    provenance = dataset.provenance | {"test_server": part}
    return dataclasses.replace(
        dataset, splits=build_dataset(splits, provenance).splits, provenance=provenance
    )


def _read_annotations(name: str, folder: str, near: pathlib.Path, photos: _Photos) -> list[Example]:
    path = _beside(near, name)
    if path is None:
        raise UserError(f"{name} is needed, but is not beside {near} or in annotations/.")
    return [photos.example(entry, folder) for entry in parse_coco(read_json(path), path)]


def _beside(path: pathlib.Path, name: str) -> pathlib.Path | None:
    found = look_for(path.parent, [name, f"annotations/{name}"])
    return found or (look_for(path.parents[1], [name]) if path.parent.name.lower() == "annotations" else None)
