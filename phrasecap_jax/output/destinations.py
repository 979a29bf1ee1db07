"""Writes captions to the place, and in the format, that --output and --format choose."""

from __future__ import annotations

import dataclasses
import errno
import logging
import os
import pathlib
import sys
from collections.abc import Callable, Iterable, Iterator

import tqdm

from phrasecap_jax import cache, files
from phrasecap_jax.described import Description
from phrasecap_jax.errors import UserError
from phrasecap_jax.limits import check_limits
from phrasecap_jax.output.beside import TextFiles
from phrasecap_jax.output.journal import Journal
from phrasecap_jax.output.json_formats import Coco, JsonLines
from phrasecap_jax.output.marks import ExactLedger
from phrasecap_jax.output.rows import Format, Row, as_row, escaped
from phrasecap_jax.output.sheet import Csv
from phrasecap_jax.output.tsv import Tsv
from phrasecap_jax.output.updating import UpdatedFile

log = logging.getLogger(__name__)

FORMATS = ("tsv", "csv", "jsonl", "coco", "txt")
BY_SUFFIX = {".tsv": "tsv", ".csv": "csv", ".jsonl": "jsonl", ".json": "coco"}
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")

IsDone = Callable[[pathlib.Path], bool]
Describe = Callable[[IsDone], Iterable[Description]]  # it may leave out the photos that are done
UsersCaption = Callable[[str], str | None]  # what the user wrote or checked for a photo, if anything


def chosen_format(output: str | None, name: str | None, explain: bool) -> str:
    if (suffix := pathlib.Path(output or "").suffix.lower()) in WORKBOOKS:
        raise UserError(
            f"--output is {output}, but `caption` writes no workbooks. Name a .csv file. If this one holds "
            'your corrections, first save it as CSV (in Excel, "CSV UTF-8") in the same folder.'
        )
    if output and not name and not (name := BY_SUFFIX.get(suffix)):
        raise UserError(f"--output is {output}. End it with one of {', '.join(BY_SUFFIX)}, or give --format.")
    name = name or ("jsonl" if explain else "tsv")
    check_limits({"format": name}, {"format": FORMATS}, {}, "--")
    if output and name == "txt":
        raise UserError("--format=txt writes a file beside each photo, so it takes no --output.")
    if explain and name in ("tsv", "txt"):
        raise UserError(f"The {name} format has no room for --explain. Choose csv, jsonl or coco.")
    return name


@dataclasses.dataclass(frozen=True)
class Destination:
    output: str | None
    format: str
    top: int
    explain: bool
    overwrite: bool
    encoding: str  # of a sheet that comes back in neither Unicode nor Windows-1252

    def write(self, describe: Describe, run: str) -> UsersCaption:
        """An unfinished file is resumed if `run`, a key of all that decides the captions, is the same."""
        if self.output:
            return self._update(pathlib.Path(os.path.realpath(files.expanded(self.output))), describe, run)
        if self.format == "txt":
            beside = TextFiles(self.overwrite)
            for described in describe(lambda _: False):
                beside.add(described)
            _report("the .txt files", len(beside.kept))
            return beside.kept.get
        self._print(describe(lambda _: False))
        return lambda photo: None

    def _format(self, ledger: ExactLedger) -> Format:
        if self.format == "tsv":
            return Tsv(ledger, self.encoding)
        if self.format == "csv":
            return Csv(self.top, self.explain, self.encoding)
        return Coco() if self.format == "coco" else JsonLines()

    def _update(self, path: pathlib.Path, describe: Describe, run: str) -> UsersCaption:
        if path.exists() and not path.is_file():
            raise UserError(f"--output is {self.output}, which is not a file.")
        try:
            files.check_writable(path.parent)
        except OSError as error:
            raise UserError(f"Cannot write {self.output}: {error.strerror}.") from error
        with Journal.of(path, cache.key(run, self.format, self.explain)) as journal:
            file = UpdatedFile(
                path, self._format(ExactLedger(path.parent)), journal, self.explain, self.overwrite
            )
            try:
                for described in describe(file.is_done):
                    file.add(described)
            except BaseException:
                file.try_to_save()
                raise
            file.save()
            if not journal.is_empty():
                _report(self.output, len(file.kept))
        return file.users_caption

    def _print(self, descriptions: Iterable[Description]) -> None:
        """Where the lines will end up is unknown, so the marks of TSV go to a ledger in the cache."""
        cache.folder().mkdir(parents=True, exist_ok=True)
        form, is_terminal = self._format(ExactLedger(cache.folder())), sys.stdout.isatty()

        def rows() -> Iterator[Row]:
            for described in descriptions:
                row = as_row(described, form.spelt(described.photo), self.explain)
                if not is_terminal:
                    form.will_write(row)
                yield row

        for text in form.text(rows()):
            if self.format != "tsv":  # which alone passes on the very bytes of a name that is not UTF-8
                text = escaped(text)
            try:
                if is_terminal:
                    tqdm.tqdm.write(text, end="")
                else:
                    print(text, end="", flush=True)
            except OSError as error:  # Windows calls a closed pipe an invalid argument
                raise BrokenPipeError if error.errno == errno.EINVAL else error from None


def _report(written: object, kept: int) -> None:
    yours = f", and kept {kept:,} caption(s) that you wrote or checked" if kept else ""
    log.info("Wrote %s%s.", written, yours)
