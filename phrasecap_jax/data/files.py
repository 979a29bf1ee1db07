"""Finds and opens a data set's files, turning each failure into one message."""

import contextlib
import fnmatch
import gzip
import json
import os
import pathlib
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from phrasecap_jax.errors import UserError

MAX_TEXT_BYTES = 2**30  # seven times COCO's largest caption file


@contextlib.contextmanager
def reading(path: pathlib.Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def read_text(path: pathlib.Path, encoding: str = "utf-8-sig") -> str:
    with reading(path), gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        content = bytearray()
        while block := file.read(2**20):
            content += block
            if len(content) > MAX_TEXT_BYTES:
                raise UserError(f"{path} is over the limit of {MAX_TEXT_BYTES:,} bytes for a caption file.")
        return content.decode(encoding)


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, never breaks at the Unicode separators that stray into captions."""
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def read_names(path: pathlib.Path) -> list[str]:
    """The non-blank lines of a list such as Flickr_8k.testImages.txt."""
    return [name for line in split_lines(read_text(path)) if (name := line.strip())]


def parse_json(text: str, path: pathlib.Path) -> Any:
    try:
        return json.loads(text, object_hook=_without_spare_tokens)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: this is not valid JSON ({error.msg}).") from error
    except (RecursionError, ValueError) as error:
        raise UserError(f"{path} is not a caption file: {error}.") from error


def _without_spare_tokens(record: dict[str, Any]) -> dict[str, Any]:
    # Karpathy's token lists would take half a gigabyte on COCO.
    return {"raw": record["raw"]} if "raw" in record and "tokens" in record else record


def read_json(path: pathlib.Path) -> Any:
    return parse_json(read_text(path), path)


def look_for(folder: pathlib.Path, patterns: Sequence[str]) -> pathlib.Path | None:
    """What the first pattern to match finds, in any letter case and perhaps gzipped."""
    for pattern in patterns:
        found = _matches(folder, pattern)
        if len({path.name.lower().removesuffix(".gz") for path in found}) > 1:
            raise UserError(
                f"{folder} holds {' and '.join(path.name for path in found)}. Name the one to use."
            )
        if found:
            return found[0]
    return None


def _matches(folder: pathlib.Path, pattern: str) -> list[pathlib.Path]:
    first, _, rest = pattern.lower().partition("/")
    with reading(folder):
        names = os.listdir(folder)  # noqa: PTH208 (it may hold a million photos)
    matches = re.compile(fnmatch.translate(first)).match
    found = [folder / name for name in sorted(n for n in names if matches(n.lower().removesuffix(".gz")))]
    return [path for entry in found if entry.is_dir() for path in _matches(entry, rest)] if rest else found


def find_captions(data_path: str, names: Sequence[str]) -> pathlib.Path:
    """`data_path` itself if it is a file, else the first of `names` inside it."""
    expected = f"a caption file, or a folder that holds one of: {', '.join(names)}"
    if not data_path:
        raise UserError(f"Set --config.data.path to {expected}.")
    path = pathlib.Path(data_path).expanduser().absolute()
    with reading(path):
        if not path.exists():
            raise UserError(f"--config.data.path={data_path} does not exist. It should be {expected}.")
    if found := look_for(path, names) if path.is_dir() else path:
        return found
    raise UserError(f"Found no captions in {data_path}. --config.data.path should be {expected}.")


def find_photo_folder(images: str, captions: pathlib.Path, names: Sequence[str]) -> pathlib.Path:
    """The folder that the user gave, or one of `names` beside the captions or one level up.

    Failing that it is the captions' own folder: with precomputed features, the photos need not exist.
    """
    if images:
        folder = pathlib.Path(images).expanduser().absolute()
        if not folder.is_dir():
            raise UserError(f"--config.data.images={images} is not a folder.")
        return folder
    for folder in captions.parents[:2]:
        with contextlib.suppress(UserError):  # the folder above may be closed to this user
            if (found := look_for(folder, names)) and found.is_dir():
                return found
    return captions.parent
