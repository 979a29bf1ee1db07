"""The rows that an unfinished run has made. They are on disk, so they survive a kill and take no memory."""

from __future__ import annotations

import contextlib
import json
import os
import pathlib
import sqlite3
from collections.abc import Iterator

from phrasecap_jax import cache
from phrasecap_jax.errors import UserError
from phrasecap_jax.output.rows import Row

_SET_UP = """
    PRAGMA locking_mode = EXCLUSIVE;  -- so one run at a time writes a file, and a killed one holds no lock
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS rows (photo TEXT UNIQUE, run TEXT, stamp TEXT, row TEXT, seen INTEGER);
"""


class Journal:
    def __init__(self, database: sqlite3.Connection, run: str) -> None:
        self._database, self._execute, self._run = database, database.execute, run
        database.executescript(_SET_UP)
        self._execute("DELETE FROM rows WHERE run != ?", [run])

    @classmethod
    @contextlib.contextmanager
    def of(cls, output: pathlib.Path, run: str) -> Iterator[Journal]:
        """`run` is a key of all that decides the rows. The journal is deleted unless its block raises."""
        path = cache.folder() / "captioning" / f"{cache.digest(os.fsencode(output))}.sqlite"
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with contextlib.closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
                yield cls(database, run)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise UserError(f"Another process is writing {output}. Wait for it.") from None
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                path.unlink()
            raise UserError(
                f"{path}: {error}. Run the same command again, with room on that disk."
            ) from error
        path.unlink(missing_ok=True)

    def add(self, photo: str, stamp: str, row: Row) -> None:
        values = photo, self._run, stamp, json.dumps(row)
        self._execute("INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?, 0)", values)

    def has(self, photo: str, stamp: str) -> bool:
        found = self._execute("SELECT 1 FROM rows WHERE photo = ? AND stamp = ?", [photo, stamp])
        return bool(found.fetchone())

    @contextlib.contextmanager
    def merging(self) -> Iterator[None]:
        """What is seen in this block is unseen again after it."""
        try:
            self._execute("BEGIN")
            yield
        finally:
            self._database.rollback()

    def see(self, photo: str) -> Row | None:
        """The photo's row, which `unseen` then leaves out."""
        if not (found := self._execute("SELECT rowid, row FROM rows WHERE photo = ?", [photo]).fetchone()):
            return None
        self._execute("UPDATE rows SET seen = 1 WHERE rowid = ?", found[:1])
        return json.loads(found[1])

    def unseen(self) -> Iterator[Row]:
        found = self._execute("SELECT row FROM rows WHERE NOT seen ORDER BY rowid")
        return (json.loads(row) for (row,) in found)

    def is_empty(self) -> bool:
        return not self._execute("SELECT 1 FROM rows").fetchone()
