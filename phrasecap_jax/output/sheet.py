"""A CSV file that a spreadsheet opens correctly, and that may come back saved in the spreadsheet's own way."""

import codecs
import csv
import io
import itertools
import pathlib
import re
from collections.abc import Iterable, Iterator, Sequence

from phrasecap_jax.data.columns import Columns, Header, key
from phrasecap_jax.data.own_output import CHECKED, MARK
from phrasecap_jax.data.tables import MAX_TITLE_ROWS, csv_rows, top_rows
from phrasecap_jax.data.text_files import read_lines
from phrasecap_jax.files import reading
from phrasecap_jax.formulas import FORMULA_START, as_text
from phrasecap_jax.limits import MAX_COLUMNS, MAX_TEXT_BYTES, check_size
from phrasecap_jax.output.rows import Format, Row, not_ours

COLUMNS = ("file", "caption", "confidence", CHECKED, MARK)
PHRASES = "model_phrases"
_ALTERNATIVE = re.compile(r"alternative\d+")
_CHECKED_KEY, _MARK_KEY, _PHRASES_KEY = map(key, (CHECKED, MARK, PHRASES))


class Csv(Format):
    def __init__(self, top: int, explain: bool, encoding: str = "") -> None:
        self._names = [*COLUMNS, *(f"alternative_{n}" for n in range(1, top)), *[PHRASES] * explain]
        self._explain, self._encoding = explain, encoding
        self._separator, self._above = ",", [self._names]
        self._place_of = {key(name): place for place, name in enumerate(self._names)}  # the model's columns

    def spelt(self, file: str) -> str:
        file = file.replace("\r", r"\r")  # which would come back as \n
        return f"./{file}" if FORMULA_START.match(file) else file

    def text(self, rows: Iterable[Row]) -> Iterator[str]:
        yield "\ufeff"  # without it, Excel takes UTF-8 for the system's code page
        body = (row["cells"] if "cells" in row else self._filled([], row) for row in rows)
        # Every cell is quoted, so that a spreadsheet which expects another separator cuts no formula out of one.
        writer = csv.writer(line := io.StringIO(), delimiter=self._separator, quoting=csv.QUOTE_ALL)
        for cells in itertools.chain(self._above, body):
            writer.writerow(cells)
            yield line.getvalue()
            line.truncate(line.seek(0))

    def read(self, path: pathlib.Path) -> Iterable[Row]:
        """It reads the file twice, first for its width, and holds no more than a row."""
        top = list(itertools.islice(_lines(path, self._encoding), MAX_TITLE_ROWS))
        find = Columns("file", "caption").find
        headers = ((number, separator, find(cells)) for number, separator, cells in top_rows(top))
        number, separator, header = next((found for found in headers if found[2]), (0, "", None))
        if header is None or header.mark is None:
            raise not_ours(path)

        def body() -> Iterator[list[str]]:
            lines = itertools.islice(_lines(path, self._encoding), number, None)
            return (row.cells for row in csv_rows(lines, separator, path, number + 1))

        first_line = number - "".join(header.names).count("\n")
        title = list(csv.reader(top[: first_line - 1], delimiter=separator))
        width = max(map(len, itertools.chain(title, [header.names], body())))
        check_size(path, width, MAX_COLUMNS, "columns")
        names = self._with_our_columns(_padded(header.names, width), header)  # the user's may have no name
        self._separator, self._above = separator, [*title, names]
        places = {name: self._place_of[key(name)] for name in COLUMNS}
        rows = (_padded(cells, len(names)) for cells in body())
        return ({name: cells[place] for name, place in places.items()} | {"cells": cells} for cells in rows)

    def _with_our_columns(self, names: list[str], header: Header) -> list[str]:
        """Finds the model's columns among the file's, and adds those that it lacks."""
        self._place_of = {"file": header.photo, "caption": header.captions[0]}
        for place, name in enumerate(map(key, names)):
            if name in map(key, (*COLUMNS, PHRASES)) or _ALTERNATIVE.fullmatch(name):
                self._place_of.setdefault(name, place)
        for name in self._names:
            if self._place_of.setdefault(key(name), len(names)) == len(names):
                names.append(name)
        return names

    def refreshed(self, saved: Row, new: Row) -> Row:
        kept = {"file": saved["file"], CHECKED: saved[CHECKED]}
        return {"cells": self._filled(saved["cells"], new | kept)}

    def _filled(self, cells: Sequence[str], row: Row) -> list[str]:
        confidence = "" if row["confidence"] is None else f"{row['confidence']:.3f}"
        values = {
            "file": row["file"],
            "caption": as_text(row["caption"]),
            # Spreadsheets save with semicolons where the comma is the decimal point.
            "confidence": confidence.replace(".", ",") if self._separator == ";" else confidence,
            _CHECKED_KEY: row[CHECKED] or "",
            _MARK_KEY: row[MARK],
            _PHRASES_KEY: as_text("; ".join(map(_explained, row["phrases"]))) if self._explain else "",
            **{f"alternative{n}": as_text(caption) for n, caption in enumerate(row["alternatives"], 1)},
        }
        filled = _padded(cells, len(self._above[-1]))
        for name, place in self._place_of.items():
            filled[place] = values.get(name, "")
        return filled


def _lines(path: pathlib.Path, encoding: str) -> Iterator[str]:
    """A file that a spreadsheet has saved in another encoding than ours is held whole, until our first save."""
    with reading(path), path.open("rb") as file:
        check_size(path, path.stat().st_size, MAX_TEXT_BYTES, "bytes")
        if file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
            with io.TextIOWrapper(file, "utf-8") as lines:
                yield from lines
        else:
            yield from (f"{line}\n" for line in read_lines(path, encoding))


def _explained(phrase: Row) -> str:
    support = f" ({', '.join(phrase['support'])})" if phrase["support"] else ""
    return f"{phrase['phrase']}: {phrase['score']:.2g}{support}"


def _padded(cells: Sequence[str], width: int) -> list[str]:
    return [*cells, *[""] * (width - len(cells))]
