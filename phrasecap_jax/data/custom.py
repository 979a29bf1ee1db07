"""A user's own photos, with their captions in one or more sheets. A later sheet corrects an earlier one."""

from __future__ import annotations

import collections
import dataclasses
import logging
import os
import pathlib
import unicodedata
from collections.abc import Iterator, Sequence

from phrasecap_jax.data.columns import Columns
from phrasecap_jax.data.dataset import (
    SENTENCES,
    SPLITS,
    Dataset,
    Example,
    Origin,
    PhotoFile,
    build_dataset,
    clean_captions,
    first_few,
    split_named,
)
from phrasecap_jax.data.finding import named_photo_folder
from phrasecap_jax.data.own_output import Author
from phrasecap_jax.data.photo_names import PhotoFinder, fold, parts
from phrasecap_jax.data.readers import ReadOptions, listed_paths
from phrasecap_jax.data.sheet_folders import read_folder
from phrasecap_jax.data.sheets import Line, NotASheet, Sheet, read_sheet
from phrasecap_jax.data.text_files import read_lines
from phrasecap_jax.errors import UserError

log = logging.getLogger(__name__)


@dataclasses.dataclass
class _Photo:
    id: int | None
    origin: Origin
    captions: tuple[str, ...] = ()


def read_custom(options: ReadOptions) -> Dataset:
    """Photos with no split of their own are in train, until pipeline/content_split.py has seen them."""
    paths = _paths(options)
    named = [named_photo_folder(options.images)] if options.images else []
    columns = Columns(options.file_column, options.caption_column, options.split_column)
    try:
        sheets = [(read_folder if p.is_dir() else read_sheet)(p, columns, options.encoding) for p in paths]
    except NotASheet:
        if len(paths) > 1 or options.images or columns != Columns():
            raise
        log.warning("%s names no photos, so the model learns from its sentences alone.", paths[0])
        return _read_sentences(paths[0], options.encoding)
    names = [name for sheet in sheets for name in sheet.column_names]
    if lacking := columns.lacking(names):
        setting, name = next(iter(lacking.items()))
        raise UserError(f"data.{setting} names {name!r}, but the columns are: {first_few(names, 20)}.")

    photos: dict[str, _Photo] = {}
    finder, missing = PhotoFinder(), dict[str, str]()
    for number, sheet in enumerate(sheets):
        folders = _photo_folders(named, sheet, sheets[0])
        for path, lines in _by_photo(sheet, finder, folders, missing).items():
            _correct(photos, path, lines, number)
    return _dataset(photos, [line for sheet in sheets for line in sheet.lines], options.path)


def _paths(options: ReadOptions) -> list[pathlib.Path]:
    if not (paths := listed_paths(options.path)):
        raise UserError("Set --config.data.path to a sheet of photos and captions, or to the photos' folder.")
    for path in paths:
        if not path.exists():
            raise UserError(f"--config.data.path names {path}, which does not exist.")
    return paths


def _read_sentences(path: pathlib.Path, encoding: str) -> Dataset:
    lines = enumerate(filter(str.strip, read_lines(path, encoding)), 1)
    examples = [Example(number, PhotoFile(f"sentence {number}"), (line,)) for number, line in lines]
    return build_dataset({"train": examples}, {"name": SENTENCES, "split": "all train"})


def _photo_folders(named: list[pathlib.Path], sheet: Sheet, first: Sheet) -> list[pathlib.Path]:
    own = [sheet.folder, *([sheet.folder.parent] if fold(sheet.folder.name) == "annotations" else [])]
    is_the_models = any(line.author is not Author.PERSON for line in sheet.lines)  # its paths start from it
    return list(dict.fromkeys([*(own if is_the_models else named), *named, *own, first.folder]))


def _by_photo(
    sheet: Sheet, finder: PhotoFinder, folders: Sequence[pathlib.Path], missing: dict[str, str]
) -> dict[str, list[Line]]:
    """A photo that is not found keeps its name, to be reported or to be joined to precomputed features."""
    path_of, lines = dict[str, str](), collections.defaultdict[str, list[Line]](list)
    for line in sheet.lines:
        if not parts(line.photo):
            continue
        if line.photo not in path_of:
            try:
                found = finder.find(line.photo, folders)
            except UserError as error:
                raise UserError(f"{line.where}: {error}") from error
            expected = os.path.normpath(folders[0] / line.photo.replace("\\", "/")) if not found else ""
            path_of[line.photo] = path = found or missing.setdefault(fold(expected), expected)
            if lines[path] and not _may_be_one(line.photo, other := lines[path][0].photo):
                raise UserError(
                    f"{line.where}: {line.photo} and {other} both lead to {path}. Is one missing?"
                )
        lines[path_of[line.photo]].append(line)
    return lines


def _may_be_one(name: str, other: str) -> bool:
    """2019/a.jpg and 2020/a.jpg are two photos, even if only one a.jpg is there."""
    folders = (parts(fold(path))[-2::-1] for path in (name, other))
    return all(one == two or ".." in (one, two) for one, two in zip(*folders, strict=False))


def _correct(photos: dict[str, _Photo], path: str, lines: Sequence[Line], sheet: int) -> None:
    """What a person wrote replaces earlier sheets' captions. What a person only approved fills a gap."""
    authors = {line.author for line in lines}
    if authors == {Author.MODEL}:
        return
    origin = Origin(sheet, _split_of(lines), is_drafted=Author.PERSON not in authors)
    if (photo := photos.get(path)) is None:
        photo = photos[path] = _Photo(lines[0].id, origin)
    else:
        split = origin.split or photo.origin.split
        photo.origin = (photo.origin if photo.captions else origin)._replace(split=split)
    if not photo.captions or _captions(lines, Author.PERSON, Author.CORRECTOR):
        photo.captions = _captions(lines, Author.PERSON, Author.CORRECTOR, Author.APPROVER)


def _captions(lines: Sequence[Line], *authors: Author) -> tuple[str, ...]:
    written = [unicodedata.normalize("NFC", line.caption) for line in lines if line.author in authors]
    return tuple(dict.fromkeys(clean_captions(written)))


def _split_of(lines: Sequence[Line]) -> str:
    split = ""
    for line in filter(lambda line: line.split, lines):
        if not (named := split_named(line.split)):
            raise UserError(
                f"{line.where}: the split is {line.split!r}; it must be train, val, test or blank."
            )
        if split not in ("", named):
            raise UserError(f"{line.where}: {line.photo} is in both {split} and {named}. Choose one.")
        split = named
    return split


def _dataset(photos: dict[str, _Photo], lines: Sequence[Line], source: str) -> Dataset:
    unedited = sum(line.author is Author.MODEL for line in lines)
    if unedited and not any(photo.captions for photo in photos.values()):
        raise UserError(
            f"All {unedited:,} captions in {source} are the model's own, which it never trains on. Correct them, "
            "or approve the right ones in the column 'checked'."
        )
    if unedited:
        log.warning("Left out %d caption(s) that the model wrote and nobody has edited or checked.", unedited)
    if unnamed := [line.where for line in lines if line.caption and not parts(line.photo)]:
        log.warning("Skipped %d caption(s) with no photo, the first at %s.", len(unnamed), unnamed[0])
    splits, origins = {name: list[Example]() for name in SPLITS}, {}
    for id_, (path, photo) in zip(_ids(photos), photos.items(), strict=True):
        split = photo.origin.split if photo.captions else ""
        splits[split or "train"].append(Example(id_, PhotoFile(path), photo.captions))
        origins[id_] = photo.origin
    left_out = {"unedited captions by the model": unedited, "captions with no photo": len(unnamed)}
    dataset = build_dataset(splits, {"name": "custom", "split": "the sheet's", "left_out": left_out})
    return dataclasses.replace(dataset, origins=origins)


def _ids(photos: dict[str, _Photo]) -> Iterator[str | int]:
    """COCO's number, else the file's name with as many of its folders as tell it from the others."""
    numbers = {photo.id for photo in photos.values()} - {None}
    if len(numbers) == len(photos):
        yield from (photo.id or 0 for photo in photos.values())
        return
    paths, namesakes = list(map(parts, photos)), collections.defaultdict[str, list[list[str]]](list)
    for path in paths:
        namesakes[path[-1]].append(path[:-1])
    shared = {name: len(os.path.commonprefix(folders)) for name, folders in namesakes.items()}  # noqa: RUF071
    yield from ("/".join(path[shared[path[-1]] :]) for path in paths)
