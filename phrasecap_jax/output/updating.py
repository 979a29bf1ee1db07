"""A file of captions that is kept up to date while the user may be correcting it.

New rows go to a journal. Now and then the file is replaced by a merge of the journal with whatever the file then
holds, so it is whole at every moment, in every format.
"""

import contextlib
import logging
import pathlib
import shutil
import time
from collections.abc import Iterable, Iterator

from phrasecap_jax import files
from phrasecap_jax.data.dataset import PhotoFile
from phrasecap_jax.described import Description
from phrasecap_jax.errors import UserError
from phrasecap_jax.output.journal import Journal
from phrasecap_jax.output.relative_paths import RelativePaths
from phrasecap_jax.output.rows import Format, Row, as_row, escaped

log = logging.getLogger(__name__)

SAVE_SECONDS = 5.0
SAVE_SHARE = 0.05  # of the run's time at most, however long the file grows


class UpdatedFile:
    def __init__(
        self, path: pathlib.Path, form: Format, journal: Journal, explain: bool, overwrite: bool
    ) -> None:
        self._path, self._format, self._journal, self._explain = path, form, journal, explain
        self._paths, self._is_resumed = RelativePaths(path.parent), not journal.is_empty()
        self._due, self._has_warned = 0.0, False
        self.kept: dict[str, str] = {}  # the user's captions of this run's photos, by key
        # The file's stamp when it is known to hold nothing of the user's, and so need not be read.
        self._spare = _stamp(path) if overwrite or (path.exists() and not path.stat().st_size) else ""
        files.remove_abandoned(path.parent)
        self._saved_rows(_stamp(path))  # a file that cannot be updated is refused before any work

    def is_done(self, photo: pathlib.Path) -> bool:
        if not self._is_resumed:
            return False
        return self._journal.has(self._paths.key(self._written(str(photo))), _stamp(photo))

    def users_caption(self, photo: str) -> str | None:
        return self.kept.get(self._paths.key(self._written(photo)))

    def add(self, described: Description) -> None:
        row = as_row(described, self._written(described.photo), self._explain)
        self._format.will_write(row)
        self._journal.add(self._paths.key(row["file"]), _stamp(described.photo), row)
        if (began := time.monotonic()) >= self._due:
            self.try_to_save()
            self._due = time.monotonic() + max(SAVE_SECONDS, (time.monotonic() - began) / SAVE_SHARE)

    def try_to_save(self) -> None:
        try:
            self.save()
        except (UserError, OSError) as error:
            if not self._has_warned:
                log.warning("Not saved for now: %s", error)
            self._has_warned = True

    def save(self) -> None:
        if self._journal.is_empty():
            return
        saved = self._saved_rows(before := _stamp(self._path))
        try:
            with self._journal.merging(), files.replacing(self._path) as file:
                for text in self._format.text(self._merged(saved or ())):
                    file.write(escaped(text).encode())
                with contextlib.suppress(FileNotFoundError):
                    shutil.copymode(self._path, file.name)
                if _stamp(self._path) != before:
                    raise UserError(f"{self._path} was being changed. Run the same command again.")
        except PermissionError as error:
            raise UserError(
                f"Cannot write {self._path}: {error.strerror}. If a spreadsheet has it open, close it and run "
                "the same command again; no work is lost."
            ) from error
        if saved is None:
            self._spare = _stamp(self._path)

    def _saved_rows(self, stamp: str) -> Iterable[Row] | None:
        return None if stamp in ("", self._spare) else self._format.read(self._path)

    def _merged(self, saved_rows: Iterable[Row]) -> Iterator[Row]:
        """The file's rows in their order, the model's own brought up to date, and then the new ones."""
        self.kept.clear()
        for saved in saved_rows:
            new = self._journal.see(key := self._paths.key(str(saved.get("file"))))
            is_own = new is not None and self._format.is_own(saved)
            if new and not is_own:
                self.kept.setdefault(key, str(saved.get("caption") or ""))
            yield self._format.refreshed(saved, new) if new and is_own else saved
        yield from self._journal.unseen()

    def _written(self, photo: str) -> str:
        return self._format.spelt(self._paths.written(photo))


def _stamp(path: str | pathlib.Path) -> str:
    try:
        return escaped(PhotoFile(path).stamp())
    except (OSError, ValueError):
        return ""
