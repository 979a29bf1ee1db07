"""The tables in an .xlsx workbook."""

import itertools
import pathlib
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from phrasecap_jax.data.columns import Columns
from phrasecap_jax.data.tables import MAX_TITLE_ROWS, Row, Table, cell_text
from phrasecap_jax.errors import UserError
from phrasecap_jax.files import reading
from phrasecap_jax.limits import MAX_TEXT_BYTES, MAX_WORKSHEET_ROWS, check_size


def worksheets(path: pathlib.Path) -> dict[str, list[Row]]:
    """The visible sheets of an .xlsx file, by their names for messages. A formula gives its last value."""
    import openpyxl

    with reading(path), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            check_size(path, size, MAX_TEXT_BYTES, "bytes when unpacked")
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            visible = {f"{path} ({sheet.title})": sheet for sheet in sheets if sheet.sheet_state == "visible"}
            return {name: _worksheet_rows(sheet, name) for name, sheet in visible.items()}
        except UserError:
            raise
        except Exception as error:  # a damaged workbook fails in any of openpyxl's parsers
            raise UserError(
                f"Cannot read {path} as an .xlsx workbook without a password: {error}."
            ) from error


def _worksheet_rows(sheet: Any, name: str) -> list[Row]:
    """Only the columns that the header may name are read: formatting can take each row to the 16,384th."""
    from openpyxl.utils.escape import unescape

    def filled_rows(width: int | None) -> Iterator[Row]:
        for line, values in enumerate(sheet.iter_rows(max_col=width, values_only=True), 1):
            if line > MAX_WORKSHEET_ROWS:
                raise UserError(f"{name} is over the limit of {MAX_WORKSHEET_ROWS:,} rows.")
            if values.count(None) < len(values):
                yield Row(line, [unescape(cell_text(value)) for value in values])

    sheet.reset_dimensions()  # other programs than Excel often state them wrongly
    top = list(itertools.islice(filled_rows(None), MAX_TITLE_ROWS))
    width = max((place for row in top for place, cell in enumerate(row.cells, 1) if cell), default=0)
    return top if len(top) < MAX_TITLE_ROWS else list(filled_rows(max(width, 2)))


def table_in(rows: list[Row], source: str, columns: Columns) -> Table | None:
    for place, (line, cells) in enumerate(rows[:MAX_TITLE_ROWS]):
        if header := columns.find(cells):
            return Table(source, "", rows[place + 1 :], header, line)
    return None
