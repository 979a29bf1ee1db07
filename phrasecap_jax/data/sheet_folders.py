"""A folder of a user's captions: Hugging Face's metadata files, a .txt file beside each photo, or one sheet."""

import collections
import functools
import logging
import os
import pathlib
from collections.abc import Iterator

from phrasecap_jax.data.columns import Columns
from phrasecap_jax.data.dataset import first_few, split_named
from phrasecap_jax.data.finding import look_for, names_in
from phrasecap_jax.data.own_output import Ledger
from phrasecap_jax.data.photo_folders import photo_paths
from phrasecap_jax.data.photo_names import fold, parts
from phrasecap_jax.data.sheets import Line, Sheet, read_sheet
from phrasecap_jax.data.text_files import read_texts, split_lines
from phrasecap_jax.errors import UserError
from phrasecap_jax.limits import check_caption

log = logging.getLogger(__name__)

_METADATA = ("metadata.csv", "metadata.jsonl")
_SHEETS = (".csv", ".tsv", ".xlsx", ".jsonl", ".json", ".txt")


def read_folder(folder: pathlib.Path, columns: Columns, encoding: str = "") -> Sheet:
    """Photos under folders called train, validation and test are in those splits."""
    if sheets := [read_sheet(path, columns, encoding) for path in _metadata_files(folder)]:
        lines = [_named_from(folder, line, sheet) for sheet in sheets for line in sheet.lines]
        return Sheet(folder, list(map(_with_split, lines)), [n for s in sheets for n in s.column_names])
    if lines := list(_lines_beside_photos(folder, encoding)):
        log.info("%s: captions are in the .txt files beside the photos.", folder)
        return Sheet(folder, list(map(_with_split, lines)))
    names = [
        name for name in sorted(names_in(folder)) if fold(name).endswith(_SHEETS) and name[0] not in ".~"
    ]
    if len(names) == 1:
        return read_sheet(folder / names[0], columns, encoding)
    held = f"It holds {first_few(names)}: name" if names else "Name"
    raise UserError(
        f"{folder} has no metadata.csv or metadata.jsonl, and no photo with a .txt file beside it. "
        f"{held} the sheet of captions with --config.data.path."
    )


def _metadata_files(folder: pathlib.Path) -> list[pathlib.Path]:
    if path := look_for(folder, _METADATA):
        return [path]
    inner = (folder / name for name in sorted(names_in(folder)) if not name.startswith("."))
    return [path for child in inner if child.is_dir() and (path := look_for(child, _METADATA))]


def _named_from(folder: pathlib.Path, line: Line, sheet: Sheet) -> Line:
    if not line.photo or sheet.folder == folder or os.path.isabs(line.photo):  # noqa: PTH117 (a Path is slow)
        return line
    return line._replace(photo=f"{sheet.folder.name}/{line.photo}")


def _with_split(line: Line) -> Line:
    named = filter(None, map(split_named, parts(line.photo)[:-1]))
    return line if line.split else line._replace(split=next(named, ""))


def _lines_beside_photos(folder: pathlib.Path, encoding: str) -> Iterator[Line]:
    """Each line of a.jpg.txt, or else of a.txt, is a caption of a.jpg."""
    listing = functools.cache(lambda parent: {fold(name): name for name in names_in(parent)})
    ledger = functools.cache(Ledger)
    photos_of = collections.defaultdict[pathlib.Path, list[pathlib.Path]](list)
    for photo in photo_paths([folder]):
        names = listing(photo.parent)
        if name := names.get(fold(f"{photo.name}.txt")) or names.get(fold(f"{photo.stem}.txt")):
            photos_of[photo.with_name(name)].append(photo)
    texts = read_texts(photos_of, encoding)
    for (path, (photo, *others)), text in zip(photos_of.items(), texts, strict=True):
        if others:
            raise UserError(
                f"{path} could be for {photo.name} or {others[0].name}. Name it {photo.name}.txt."
            )
        name = photo.relative_to(folder).as_posix()
        for caption in split_lines(text, path):
            check_caption(caption, path)
            author = ledger(path.parent).author(path.name, caption)
            yield Line(str(path), name, caption, "", author)
