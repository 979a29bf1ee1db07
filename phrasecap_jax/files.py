"""Files that are whole or absent whenever the process is killed, and one message for each failure to read."""

import contextlib
import gzip
import json
import os
import pathlib
import time
import tokenize
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Any, BinaryIO

import numpy as np

from phrasecap_jax.errors import UserError

Arrays = dict[str, np.ndarray]
PARTIAL = ".{}.partial"
ABANDONED_SECONDS = 24 * 3600  # a writer may be asleep in a closed laptop
# What zipfile and NumPy raise for a damaged archive, or for an array's header, which is Python's syntax.
ARRAY_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    TypeError,
    SyntaxError,
    tokenize.TokenError,
)


class DamagedFile(UserError):
    def __init__(self, path: pathlib.Path) -> None:
        super().__init__(f"{path} is damaged.")


def expanded(path: str | os.PathLike[str]) -> pathlib.Path:
    """A path as a user types it. `Path.expanduser` would raise on a name such as "~draft.csv"."""
    return pathlib.Path(os.path.expanduser(path))  # noqa: PTH111


def user_path(path: str | os.PathLike[str]) -> pathlib.Path:
    return expanded(path).absolute()


@contextlib.contextmanager
def reading(path: pathlib.Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


@contextlib.contextmanager
def unpacked(path: pathlib.Path, mode: str, **text: str) -> Iterator[IO[Any]]:
    """Opens a user's file, which may be gzipped."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with reading(path), opener(path, mode, **text) as file:
        yield file


@contextlib.contextmanager
def replacing(path: pathlib.Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(PARTIAL.format(uuid.uuid4().hex))
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _move_over(partial, path)
    except OSError as error:
        error.filename = str(path)  # a full disk names no file by itself
        raise
    finally:
        partial.unlink(missing_ok=True)


def _move_over(partial: pathlib.Path, path: pathlib.Path) -> None:
    """Windows refuses while either file is open, if only in a virus scanner for a moment."""
    for pause in (0.05, 0.25, 1.0) if os.name == "nt" else ():
        with contextlib.suppress(PermissionError):
            partial.replace(path)
            return
        time.sleep(pause)
    partial.replace(path)


def check_writable(folder: pathlib.Path) -> None:
    """Raises OSError if not. On Windows, `os.access` cannot tell and `tempfile` retries without end."""
    folder.mkdir(parents=True, exist_ok=True)
    (probe := folder / PARTIAL.format(uuid.uuid4().hex)).touch()
    probe.unlink()


def remove_abandoned(folder: pathlib.Path) -> None:
    """What `replacing` left there in processes that were killed."""
    for partial in folder.glob(PARTIAL.format("[0-9a-f]" * 32)):
        with contextlib.suppress(OSError):
            if time.time() - partial.stat().st_mtime > ABANDONED_SECONDS:
                partial.unlink()


def write_text(path: pathlib.Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_json(path: pathlib.Path, value: Any, indent: int | None = 1) -> None:
    write_text(path, json.dumps(value, indent=indent) + "\n")


def read_json(path: pathlib.Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise DamagedFile(path) from error


def write_arrays(path: pathlib.Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_arrays(path: pathlib.Path) -> Arrays:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return dict(archive)
    except ARRAY_ERRORS as error:
        raise DamagedFile(path) from error


def pack_json(value: Any) -> np.ndarray:
    """Text as bytes for an archive of arrays, where NumPy's own strings would all take the longest's size."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpack_json(packed: np.ndarray) -> Any:
    return json.loads(packed.tobytes())
