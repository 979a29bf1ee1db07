"""The photos that a user means by some files and folders."""

import glob
import os
import pathlib
from collections.abc import Iterable, Iterator

SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".gif"),
    *(".heic", ".heif", ".hif", ".avif", ".bmp", ".ppm", ".pgm"),
)
_NOT_THE_USERS = ("@eaDir", "$RECYCLE.BIN", "System Volume Information")  # thumbnails and deleted files


def photo_paths(arguments: Iterable[str | os.PathLike[str]]) -> Iterator[pathlib.Path]:
    """Each file as it is named, and each folder's photos in order of name, without hidden ones.

    What is missing or cannot be listed is given too, so that reading it reports why.
    """
    for argument in arguments:
        for path in _matches(os.path.expanduser(argument)):  # noqa: PTH111 (Path's raises on "~name.jpg")
            if os.path.isdir(path):  # noqa: PTH112 (Path's raises where it may not look)
                yield from (path / name for name in photos_under(path))
            elif not path.name.startswith("._"):
                yield path


def _matches(argument: str) -> list[pathlib.Path]:
    """Windows' shells leave `*.jpg` to the program."""
    is_pattern = ("*" in argument or "?" in argument) and not os.path.lexists(argument)
    found = sorted(glob.glob(argument, recursive=True)) if is_pattern else []  # noqa: PTH207
    return [pathlib.Path(name) for name in found or [argument]]


def photos_under(folder: pathlib.Path, above: frozenset[pathlib.Path] = frozenset()) -> Iterator[str]:
    """As paths from the folder, with forward slashes."""
    if (real := folder.resolve()) in above:  # a link back up
        return
    try:
        with os.scandir(folder) as entries:
            names = sorted(filter(None, map(_listed, entries)))
    except OSError:
        names = [""]
    for name in names:
        if name.endswith("/"):
            yield from (name + inner for inner in photos_under(folder / name, above | {real}))
        else:
            yield name


def _listed(entry: os.DirEntry[str]) -> str:
    """A photo's name, a folder's with a slash, or nothing."""
    if entry.name.startswith(".") or entry.name in _NOT_THE_USERS:
        return ""
    is_link = entry.is_symlink()
    if os.path.isdir(entry) if is_link else entry.is_dir():  # noqa: PTH112
        return f"{entry.name}/"
    return entry.name if entry.name.lower().endswith(SUFFIXES) and (is_link or entry.is_file()) else ""
