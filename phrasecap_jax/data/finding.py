"""Finds a data set's caption files and photo folder under their usual names."""

import contextlib
import fnmatch
import os
import pathlib
import re
from collections.abc import Sequence

from phrasecap_jax.data.text_files import unpacked_name
from phrasecap_jax.errors import UserError
from phrasecap_jax.files import reading, user_path


def names_in(folder: pathlib.Path) -> list[str]:
    with reading(folder):
        return os.listdir(folder)  # noqa: PTH208 (a million Paths would take seconds)


def look_for(folder: pathlib.Path, patterns: Sequence[str]) -> pathlib.Path | None:
    """What the first pattern to match finds, in any letter case and perhaps gzipped."""
    for pattern in patterns:
        found = _matches(folder, pattern)
        if len(set(map(unpacked_name, found))) > 1:
            raise UserError(
                f"{folder} holds {' and '.join(path.name for path in found)}. Name the one to use."
            )
        if found:
            return found[0]
    return None


def _matches(folder: pathlib.Path, pattern: str) -> list[pathlib.Path]:
    first, _, rest = pattern.lower().partition("/")
    names = names_in(folder)
    matches = re.compile(fnmatch.translate(first)).match
    found = [folder / name for name in sorted(n for n in names if matches(n.lower().removesuffix(".gz")))]
    return [path for entry in found if entry.is_dir() for path in _matches(entry, rest)] if rest else found


def find_captions(data_path: str, names: Sequence[str]) -> pathlib.Path:
    """`data_path` itself if it is a file, else the first of `names` inside it."""
    expected = f"a caption file, or a folder that holds one of: {', '.join(names)}"
    if not data_path:
        raise UserError(f"Set --config.data.path to {expected}.")
    path = user_path(data_path)
    with reading(path):
        if not path.exists():
            raise UserError(f"--config.data.path={data_path} does not exist. It should be {expected}.")
    if found := look_for(path, names) if path.is_dir() else path:
        return found
    raise UserError(f"Found no captions in {data_path}. --config.data.path should be {expected}.")


def named_photo_folder(images: str) -> pathlib.Path:
    if not (folder := user_path(images)).is_dir():
        raise UserError(f"--config.data.images={images} is not a folder.")
    return folder


def find_photo_folder(images: str, captions: pathlib.Path, names: Sequence[str]) -> pathlib.Path:
    """The folder that the user gave, or one of `names` beside the captions or one level up.

    Failing that it is the captions' own folder: with precomputed features, the photos need not exist.
    """
    if images:
        return named_photo_folder(images)
    for folder in captions.parents[:2]:
        with contextlib.suppress(UserError):  # the folder above may be closed to this user
            if (found := look_for(folder, names)) and found.is_dir():
                return found
            if any(name.lower().endswith((".jpg", ".jpeg", ".png")) for name in names_in(folder)):
                break
    return captions.parent
