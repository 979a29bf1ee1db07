"""One file of a user's captions, in any format, as a list of lines that each give a photo a caption."""

from __future__ import annotations

import ast
import contextlib
import logging
import pathlib
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from phrasecap_jax import cache
from phrasecap_jax.data import own_output, tables, workbooks
from phrasecap_jax.data.caption_json import is_karpathy, parse_coco, parse_karpathy, records
from phrasecap_jax.data.caption_tables import NUMBERED_NAME
from phrasecap_jax.data.columns import Columns, Header, key
from phrasecap_jax.data.dataset import first_few
from phrasecap_jax.data.own_output import Author
from phrasecap_jax.data.photo_folders import SUFFIXES
from phrasecap_jax.data.text_files import JSON_START, parse_json, read_text, split_lines, unpacked_name
from phrasecap_jax.errors import UserError
from phrasecap_jax.formulas import unguarded
from phrasecap_jax.limits import MAX_COLUMNS, check_caption, check_size

log = logging.getLogger(__name__)

_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers", ".parquet")
_LONGEST_LIST = 2**17  # characters: the csv module's longest cell
_NO_CAPTION = re.compile(r"#(N/A|NAME\?|REF!|VALUE!)|n/a|nan|null|none", re.IGNORECASE)
_EXTENSIONS = "|".join(map(re.escape, SUFFIXES))
_PHOTO_NAME = re.compile(rf".+({_EXTENSIONS})(#\d+)?\s*", re.IGNORECASE)
# A tab, a photo's name, a first word with a digit, or a separator that no space follows.
_LIKE_A_ROW = re.compile(rf"\t\S|({_EXTENSIONS})\b|^\S*\d\S*\d|^\S*[,;|]\S|[;|]\S", re.IGNORECASE)


class Line(NamedTuple):
    where: str  # for messages
    photo: str  # as the sheet names it
    caption: str
    split: str = ""
    author: Author = Author.PERSON
    id: int | None = None  # COCO's


class Sheet(NamedTuple):
    folder: pathlib.Path
    lines: list[Line]
    column_names: Sequence[str] = ()


class NotASheet(UserError):
    """The file is plain sentences."""


def read_sheet(path: pathlib.Path, columns: Columns, encoding: str = "") -> Sheet:
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise UserError(f"{path}: {path.suffix} files cannot be read. Save it as .xlsx, or as CSV in UTF-8.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        found = _workbook_tables(path, columns)
    else:
        text = read_text(path, encoding)
        if not text.strip():
            raise UserError(f"{path} is empty.")
        if JSON_START.match(text) or path.suffix.lower() in (".json", ".jsonl"):
            return _json_sheet(text, path, columns)
        found = [tables.find_table(text, path, columns) or _headerless_table(split_lines(text, path), path)]
    lines = [line for table in found for line in _table_lines(table, path.parent)]
    return Sheet(path.parent, lines, [name for table in found for name in table.header.names])


def _workbook_tables(path: pathlib.Path, columns: Columns) -> list[tables.Table]:
    sheets = workbooks.worksheets(path)
    if found := [
        table for name, rows in sheets.items() if (table := workbooks.table_in(rows, name, columns))
    ]:
        return found
    for name, rows in sheets.items():
        if rows and _is_photo_and_caption(rows[0].cells):
            return [tables.Table(name, "", rows)]
    raise _no_header(path, [row.cells for rows in sheets.values() for row in rows[: tables.MAX_TITLE_ROWS]])


def _headerless_table(lines: list[str], path: pathlib.Path) -> tables.Table:
    filled = [line for line in lines if line.strip()]
    for _, separator, cells in tables.top_rows(filled[:1]):
        is_listed = separator == "\t" and cells[0] in _ledger(path.parent)
        if is_listed or _is_photo_and_caption(cells):
            rows = tables.split_rows(lines, separator, path)
            if is_listed:  # the caption job puts alternatives after the caption
                rows = [tables.Row(line, cells[:2]) for line, cells in rows]
            return tables.Table(str(path), separator, rows)
    is_txt = unpacked_name(path).endswith(".txt")
    if is_txt and 4 * sum(1 for line in filled if _LIKE_A_ROW.search(line)) < len(filled):
        raise NotASheet(f"{path} holds sentences but names no photos, so it can only be trained on alone.")
    raise _no_header(path, [cells for *_, cells in tables.top_rows(lines)] or [filled[:1]])


def _is_photo_and_caption(cells: Sequence[str]) -> bool:
    """What follows an unquoted comma starts with a space."""
    has_more = any(cell[:1].strip() for cell in cells[2:])
    return len(cells) > 1 and bool(_PHOTO_NAME.fullmatch(cells[0])) and not has_more


def _no_header(where: object, rows: Sequence[Sequence[str]]) -> UserError:
    likeliest = max(([cell.strip() for cell in row if cell.strip()] for row in rows), key=len, default=[])
    names = [repr(name[:40]) for name in likeliest]
    return UserError(
        f"{where}: found no header with a photo column and a caption column among {first_few(names, 12)}. Put "
        f"one such as file,caption in the first {tables.MAX_TITLE_ROWS} rows, or name them with "
        "--config.data.file_column and --config.data.caption_column. "
        "Sentences without photos go in a .txt file, one a line."
    )


def _ledger(folder: pathlib.Path) -> own_output.Ledger:
    return own_output.Ledger(folder, cache.folder())  # the second has what went to standard output


def _table_lines(table: tables.Table, folder: pathlib.Path) -> list[Line]:
    header = table.header
    captions = ", ".join(repr(header.names[column]) for column in header.captions)
    log.info("%s: photos are in %r, captions in %s.", table.source, header.names[header.photo], captions)
    _refuse_lost_marks(header, table.source)
    rows = ((cells, f"{table.source}, line {number}") for number, cells in table.body())
    lines = [line for cells, where in rows for line in _row_lines(cells, header, where)]
    if table.separator != "\t" or header.mark is not None:
        return lines
    # A ledger does not say which file it speaks of. One with other photos than it lists is the user's own.
    ledger = _ledger(folder)
    lines = [line._replace(author=ledger.author(line.photo, line.caption)) for line in lines]
    if any(line.author is Author.PERSON for line in lines):
        return [
            line if line.author is Author.MODEL else line._replace(author=Author.PERSON) for line in lines
        ]
    return lines


def _refuse_lost_marks(header: Header, where: str) -> None:
    if header.mark is None and header.checked is not None and "confidence" in map(key, header.names):
        raise UserError(
            f"{where} looks like the caption job's, but has lost its {own_output.MARK} column, which tells the "
            "model's captions from yours. Put it back or, if you approve of every row, delete confidence too."
        )


def _row_lines(cells: Sequence[Any], header: Header, where: str) -> Iterator[Line]:
    def text(column: int | None) -> str:
        return tables.cell_text(cells[column]).strip() if column is not None and column < len(cells) else ""

    photo = unguarded(text(header.photo))
    if "#" in photo and (numbered := NUMBERED_NAME.fullmatch(photo)) and _PHOTO_NAME.match(photo):
        photo = numbered[1]
    mark, checked, split = text(header.mark), text(header.checked), text(header.split)
    for column in header.captions:
        for caption in _captions_in(cells[column] if column < len(cells) else "", where):
            check_caption(caption, where)
            yield Line(where, photo, caption, split, own_output.author(caption, mark, checked))


def _captions_in(cell: Any, where: str) -> list[str]:
    """A data frame writes a list of captions as Python would."""
    if isinstance(cell, str) and cell.startswith(("['", '["')) and len(cell) <= _LONGEST_LIST:
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            cell = ast.literal_eval(cell)
    values = cell if isinstance(cell, list) and cell else [cell or ""]
    if any(isinstance(value, dict | list) for value in values):
        raise UserError(f"{where}: a caption should be text or a list of texts, not {cell!r:.60}.")
    texts = (unguarded(tables.cell_text(value).strip()) for value in values)
    return ["" if _NO_CAPTION.fullmatch(text) else text for text in texts]


def _json_sheet(text: str, path: pathlib.Path, columns: Columns) -> Sheet:
    rows = [(number, line) for number, line in enumerate(split_lines(text, path), 1) if line.strip()]
    if len(rows) > 1 and re.fullmatch(r"\s*\{.*\}\s*", rows[0][1]):  # JSON Lines
        listed = [(parse_json(line, path, number), f"{path}, line {number}") for number, line in rows]
    elif isinstance(content := parse_json(text, path), list):
        listed = [(record, f"{path}, item {number}") for number, record in enumerate(content, 1)]
    elif isinstance(content, dict) and (isinstance(content.get("images"), list) or "annotations" in content):
        return Sheet(path.parent, list(_coco_lines(content, path)))
    else:
        listed = [(content, str(path))]
    for record, where in listed:
        if not isinstance(record, dict):
            raise UserError(f'{where} should be like {{"file": "a.jpg", "caption": "A dog."}}.')
    names = list(dict.fromkeys(name for record, _ in listed for name in record))
    check_size(path, len(names), MAX_COLUMNS, "different keys")
    if not (header := columns.find(names)):
        raise _no_header(path, [names])
    _refuse_lost_marks(header, str(path))
    lines = [line for row, where in listed for line in _row_lines(list(map(row.get, names)), header, where)]
    return Sheet(path.parent, lines, names)


def _coco_lines(content: Any, path: pathlib.Path) -> Iterator[Line]:
    if is_karpathy(content):
        for entry in parse_karpathy(content, path):
            split = "train" if entry.split == "restval" else entry.split
            yield from (Line(str(path), entry.file, caption, split) for caption in entry.captions)
        return
    entries = {str(entry.id): entry for entry in parse_coco(content, path)}
    for note, where in records(content, "annotations", path):
        entry = entries[tables.cell_text(note["image_id"])]
        marks = (tables.cell_text(note.get(name)) for name in (own_output.MARK, own_output.CHECKED))
        author = own_output.author(caption := note["caption"] or "", *marks)
        yield Line(where, entry.file, caption, "", author, entry.id if isinstance(entry.id, int) else None)
