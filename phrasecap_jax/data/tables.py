"""Tables as spreadsheets save them. The header is the first row that names a photo and a caption column."""

from __future__ import annotations

import csv
import dataclasses
import itertools
import pathlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from phrasecap_jax.data.columns import NO_HEADER, Columns, Header
from phrasecap_jax.data.text_files import split_lines
from phrasecap_jax.errors import UserError
from phrasecap_jax.limits import MAX_COLUMNS, check_size

SEPARATORS = "\t,;|*"
MAX_TITLE_ROWS = 30
_QUOTED_CELL = re.compile(r'\s*"((?>(?:[^"]|"")*))"\s*')


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclasses.dataclass(frozen=True)
class Table:
    source: str  # for messages
    separator: str  # "" in a workbook
    rows: list[Row]  # below the header
    header: Header = NO_HEADER
    header_line: int = 0

    def body(self) -> Iterator[Row]:
        """The rows, without blank ones. None is wider than the header; some are narrower."""
        width = len(self.header.names)
        for line, cells in self.rows:
            if not "".join(cells).strip() or cells == self.header.names:  # joined files repeat the header
                continue
            if len(cells) > width and self.separator and "".join(cells[width:]).strip():
                if self.separator == "\t" or self.header.captions != (width - 1,) or cells[width][:1] != " ":
                    raise UserError(
                        f"{self.source}, line {line}: found {len(cells)} columns, expected {self.layout}."
                    )
                cells = [*cells[: width - 1], self.separator.join(cells[width - 1 :])]  # an unquoted comma
            yield Row(line, [_unquoted(cell) if cell.startswith(' "') else cell for cell in cells[:width]])

    @property
    def layout(self) -> str:
        if self.header_line:
            return f"the {len(self.header.names)} columns of the header on line {self.header_line}"
        return "an image's name, a tab and a caption (or a header such as image,caption)"


def find_table(text: str, path: pathlib.Path, columns: Columns) -> Table | None:
    """The table under the header, split by the separator that makes it one."""
    lines = split_lines(text, path)
    for number, separator, cells in top_rows(lines):
        if header := columns.find(cells):
            check_size(f"{path}, line {number},", sum(map(bool, cells)), MAX_COLUMNS, "columns")
            rows = split_rows(lines[number:], separator, path, first_line=number + 1)
            return Table(str(path), separator, rows, header, number)
    return None


def top_rows(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each row that might be the header, as each separator would split it, with the number of its last line."""
    top = [line[: csv.field_size_limit()].removesuffix("\n") for line in lines[:MAX_TITLE_ROWS]]
    for start, separator in itertools.product(range(len(top)), SEPARATORS):
        reader = csv.reader((f"{line}\n" for line in top[start:]), delimiter=separator, strict=True)
        try:
            cells = next(reader)  # a quoted name may run over several lines
            last_line = start + reader.line_num
        except csv.Error:
            cells, last_line = next(csv.reader([top[start]], delimiter=separator)), start + 1
        if len(cells) > 1:
            yield last_line, separator, cells


def csv_rows(lines: Iterable[str], separator: str, path: pathlib.Path, first_line: int) -> Iterator[Row]:
    """From lines that keep their ends."""
    reader, number = csv.reader(lines, delimiter=separator, strict=True), first_line
    try:
        for cells in reader:
            yield Row(number, cells)
            number = first_line + reader.line_num
    except csv.Error as error:
        raise UserError(
            f"{path}, line {number}: this is not valid CSV ({error}). Check its quotes."
        ) from error


def split_rows(lines: Sequence[str], separator: str, path: pathlib.Path, first_line: int = 1) -> list[Row]:
    """Files with other separators than a comma or a semicolon, such as Flickr's, may hold bare quotes."""
    try:
        rows = list(csv_rows((f"{line}\n" for line in lines), separator, path, first_line))
        swallowed_rows = ("\n" in cell and "\t" in cell for row in rows for cell in row.cells)
        if separator != "\t" or not any(swallowed_rows):
            return rows
    except UserError:
        if separator in ",;":
            raise
    numbered = enumerate(lines, first_line)
    return [Row(number, list(map(_unquoted, line.split(separator)))) for number, line in numbered]


def cell_text(value: object) -> str:
    """Spreadsheets and data frames hold 1001 as 1001.0, and a gap as NaN."""
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _unquoted(cell: str) -> str:
    """The csv module takes quotes after a space for text."""
    quoted = _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell
