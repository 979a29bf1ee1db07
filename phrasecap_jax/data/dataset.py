"""What every reader returns, and the checks that they all share."""

from __future__ import annotations

import dataclasses
import hashlib
import logging
import os
import pathlib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from phrasecap_jax.errors import UserError
from phrasecap_jax.limits import check_caption

log = logging.getLogger(__name__)

SPLITS = ("train", "val", "test")
SENTENCES = "sentences"  # the name of a data set that has no photos
_SPLIT_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}
# The gap among the surrogates stands for bytes that are not UTF-8.
_IN_NO_FILE_NAME = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


class Photo(Protocol):
    """An encoded photo, wherever it is kept. Safe to use from several threads."""

    @property
    def name(self) -> str:
        """For messages. It ends with the photo's file name."""

    def read(self) -> bytes:
        """Raises OSError when the photo is missing."""

    def stamp(self) -> str:
        """Changes whenever the content does, yet reads none. Raises OSError when the photo is missing."""


@dataclasses.dataclass(frozen=True, slots=True)
class PhotoFile:
    path: str | pathlib.Path  # readers pass strings, which cost far less than a million Paths

    @property
    def name(self) -> str:
        return os.fspath(self.path)

    def read(self) -> bytes:
        return pathlib.Path(self.path).read_bytes()

    def stamp(self) -> str:
        status = os.stat(self.path)  # noqa: PTH116 (building a Path would double the time)
        # A copy that keeps the modification time still moves the change time.
        times = f"{status.st_mtime_ns}:{status.st_ctime_ns}"
        return f"{os.path.abspath(self.path)}:{status.st_size}:{times}"  # noqa: PTH100


@dataclasses.dataclass(frozen=True, slots=True)
class Example:
    id: str | int  # a number for COCO, the file name otherwise
    photo: Photo
    captions: tuple[str, ...]


class Origin(NamedTuple):
    """How a user's photo came into the data."""

    sheet: int  # the first to caption it
    split: str  # "" if no sheet gives one
    is_drafted: bool  # the model wrote its caption, and a person corrected or approved that


@dataclasses.dataclass(frozen=True)
class Dataset:
    splits: dict[str, list[Example]]  # "train", "val" and "test", each sorted by id
    provenance: dict[str, Any]  # "name", "split" and, for COCO, "restval"
    empty_captions: int = 0
    uncaptioned_images: int = 0
    origins: Mapping[str | int, Origin] | None = None  # by id, for a set that is yet to be split by content


def split_named(name: str) -> str:
    """One of SPLITS, or "" if the name means none."""
    name = name.strip().lower()
    return name if name in SPLITS else _SPLIT_SPELLINGS.get(name, "")


def file_name(path: str) -> str:
    """The last part of a path or URL, whichever system wrote it."""
    return path.rpartition("/")[2].rpartition("\\")[2]


def photo_in(folder: pathlib.Path, relative_path: str) -> PhotoFile:
    return PhotoFile(f"{folder}{os.sep}{relative_path}")


def first_few(names: Sequence[object], limit: int = 5) -> str:
    shown = ", ".join(map(str, names[:limit]))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def clean_captions(captions: Iterable[str]) -> tuple[str, ...]:
    """Normalises whitespace. Drops captions that are blank or only punctuation, and halves of cut emoji."""
    worded = filter(_LETTER_OR_DIGIT.search, captions)
    return tuple(" ".join(caption.encode(errors="ignore").decode().split()) for caption in worded)


def build_dataset(splits: Mapping[str, Sequence[Example]], provenance: dict[str, Any]) -> Dataset:
    """Cleans the captions, sorts the examples and refuses an image that is listed twice."""
    named = {split_named(name): examples for name, examples in splits.items()}
    if "" in named or len(named) < len(splits):
        raise UserError(
            f"The splits must be train, val and test, each at most once, not {', '.join(splits)}."
        )
    _refuse_repeats(named)
    kept: dict[str, list[Example]] = {split: [] for split in SPLITS}
    empty: list[str | int] = []
    uncaptioned: list[str | int] = []
    for split, examples in named.items():
        unreferenced = split != "train" and not any(example.captions for example in examples)
        for example in _sorted_by_id(examples):
            captions = clean_captions(example.captions)
            _check_example(example.photo.name, captions)
            empty += [example.id] * (len(example.captions) - len(captions))
            if not captions and not unreferenced:
                uncaptioned.append(example.id)
            elif captions == example.captions:
                kept[split].append(example)
            else:
                kept[split].append(Example(example.id, example.photo, captions))
    if not any(example.captions for examples in kept.values() for example in examples):
        raise UserError("The data set holds no image with a caption. Check --config.data.path.")
    if empty:
        log.warning("Skipped %d empty caption(s), of %s.", len(empty), first_few(empty))
    if uncaptioned:
        log.warning("Skipped %d image(s) with no caption: %s.", len(uncaptioned), first_few(uncaptioned))
    return Dataset(kept, provenance, len(empty), len(uncaptioned))


def _check_example(name: str, captions: Iterable[str]) -> None:
    if _IN_NO_FILE_NAME.search(name):
        raise UserError(f"{name!r} cannot be a photo's name. Is the caption file damaged?")
    for caption in captions:
        check_caption(caption, name)


def _sorted_by_id(examples: Sequence[Example]) -> list[Example]:
    kinds = {type(example.id) for example in examples}
    return sorted(examples, key=lambda example: example.id if len(kinds) == 1 else str(example.id))


def _refuse_repeats(splits: Mapping[str, Sequence[Example]]) -> None:
    split_of: dict[str | int, str] = {}
    for split, examples in splits.items():
        for example in examples:
            name = example.photo.name
            for key in (name,) if name == example.id else (example.id, name):
                if key in split_of:
                    first = split_of[key]
                    where = f"twice in {split}" if first == split else f"in both {first} and {split}"
                    raise UserError(f"Image {key} is {where}. List each image once, in one split.")
                split_of[key] = split


def random_split(examples: Iterable[Example], seed: int, *, val: int, test: int) -> dict[str, list[Example]]:
    """Draws by a hash of the seed and the id, so neither row order nor a library's version matters."""

    def lot(example: Example) -> bytes:
        # An image with no caption is about to be dropped, so it takes no place in val or test.
        rank = b"0" if any(map(_LETTER_OR_DIGIT.search, example.captions)) else b"1"
        return rank + hashlib.sha256(f"{seed}/{example.id}".encode(errors="backslashreplace")).digest()

    drawn = sorted(examples, key=lot)
    return {"train": drawn[test + val :], "val": drawn[test : test + val], "test": drawn[:test]}


def randomly_split_dataset(name: str, examples: Sequence[Example], seed: int, held_out: int) -> Dataset:
    """For a set with no split of its own: `held_out` images each for val and test, or an eighth if fewer."""
    held_out = max(1, min(held_out, len(examples) // 8))
    splits = random_split(examples, seed, val=held_out, test=held_out)
    return build_dataset(splits, {"name": name, "split": f"random, seed {seed}"})
