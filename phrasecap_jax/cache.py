"""What runs share. An entry is named by a hash of all that it was made from, so none can go stale."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import json
import logging
import os
import pathlib
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import platformdirs
from jaxtyping import Int, Shaped

from phrasecap_jax import files

log = logging.getLogger(__name__)

VERSION = 1  # raise it when code changes what an entry holds
DIGEST_LENGTH = 32  # hexadecimal digits


def folder() -> pathlib.Path:
    chosen = os.environ.get("PHRASECAP_CACHE") or platformdirs.user_cache_dir("phrasecap")
    return pathlib.Path(chosen).expanduser().absolute()


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]


def key(*parts: Any) -> str:
    """A hash of settings and of other keys."""
    return digest(json.dumps(parts, sort_keys=True).encode())


def remember(stage: str, entry_key: str, compute: Callable[[], files.Arrays]) -> files.Arrays:
    path = folder() / stage / f"{key(VERSION, entry_key)}.npz"
    try:
        return files.read_arrays(path)
    except FileNotFoundError:
        pass
    except files.DamagedFile as error:
        log.warning("%s Computing it again.", error)
        path.unlink(missing_ok=True)
    arrays = compute()
    if path.exists():  # another run was quicker, and on other hardware its last bits may differ
        return remember(stage, entry_key, compute)
    files.write_arrays(path, arrays)
    return arrays


def file_digest(path: str | pathlib.Path) -> str:
    """A hash of a file's content. The file is read again only once its size or times change."""
    path = pathlib.Path(path).resolve()

    def read() -> files.Arrays:
        with path.open("rb") as file:
            return {"digest": np.array(hashlib.file_digest(file, "sha256").hexdigest())}

    status = path.stat()
    stamp = key(str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return str(remember("files", stamp, read)["digest"])


@dataclasses.dataclass(frozen=True)
class RowStore:
    """Rows of one width, found by digest. Each writer adds files of its own, so writers need no lock.

    A file is a run of digests followed by their rows; its size gives their number.
    """

    path: pathlib.Path
    width: int
    dtype: np.dtype

    @classmethod
    def open(cls, stage: str, entry_key: str, width: int, dtype: Any) -> RowStore:
        return cls(folder() / stage / key(VERSION, entry_key), width, np.dtype(dtype))

    @property
    def row_bytes(self) -> int:
        return self.width * self.dtype.itemsize

    def add(self, digests: Sequence[str], rows: Shaped[np.ndarray, "rows width"]) -> None:
        if len(digests):
            with files.replacing(self.path / f"{uuid.uuid4().hex}.{len(digests)}.rows") as file:
                file.write("".join(digests).encode())
                file.write(np.ascontiguousarray(rows, self.dtype).data)

    def find(self, digests: Sequence[str]) -> StoredRows:
        wanted = np.array(digests, f"S{DIGEST_LENGTH}")
        parts, names, offsets = [], [np.array([b""], wanted.dtype)], [np.zeros(1, int)]
        for part in sorted(self.path.glob("*.*.rows")):
            count = int(part.suffixes[0][1:])
            with contextlib.suppress(FileNotFoundError):
                if part.stat().st_size == count * (DIGEST_LENGTH + self.row_bytes):  # else cut short
                    names.append(np.fromfile(part, wanted.dtype, count))
                    offsets.append(count * DIGEST_LENGTH + np.arange(count) * self.row_bytes)
                    parts.append(part)
        owners = np.repeat(np.arange(-1, len(parts)), [len(run) for run in names])  # -1 owns the blank name
        stored = np.concatenate(names)
        order = np.argsort(stored, kind="stable")
        places = order[np.searchsorted(stored[order], wanted).clip(max=len(stored) - 1)]
        part_of = np.where(stored[places] == wanted, owners[places], -1)
        return StoredRows(self, parts, part_of, np.concatenate(offsets)[places])


@dataclasses.dataclass(frozen=True)
class StoredRows:
    """The rows that a search found. It indexes like an array, and reads only the rows asked for."""

    store: RowStore
    parts: list[pathlib.Path]
    part_of: Int[np.ndarray, " rows"]  # -1 where the store has no such row
    offsets: Int[np.ndarray, " rows"]

    @property
    def found(self) -> np.ndarray:
        return self.part_of >= 0

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets), self.store.width

    @property
    def dtype(self) -> np.dtype:
        return self.store.dtype

    def __getitem__(self, indices: Int[np.ndarray, " picked"]) -> Shaped[np.ndarray, "picked width"]:
        rows = np.empty((len(indices), self.store.width), self.dtype)
        part_of, offsets = self.part_of[indices], self.offsets[indices]
        if (part_of < 0).any():
            raise KeyError("The store has no such row.")
        order = np.argsort(part_of, kind="stable")
        parts, starts = np.unique(part_of[order], return_index=True)
        for part, places in zip(parts, np.split(order, starts[1:]), strict=False):
            with self.parts[part].open("rb") as file:
                for place in places.tolist():
                    file.seek(offsets[place])
                    file.readinto(rows[place].data)
        return rows
