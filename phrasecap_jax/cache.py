"""What runs share. An entry is named by a hash of all that it was made from, so none can go stale."""

import hashlib
import json
import logging
import os
import pathlib
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
import platformdirs

from phrasecap_jax import files

log = logging.getLogger(__name__)

VERSION = 1  # raise it when code changes what an entry holds
DIGEST_LENGTH = 32  # hexadecimal digits


def folder() -> pathlib.Path:
    return files.user_path(os.environ.get("PHRASECAP_CACHE") or platformdirs.user_cache_dir("phrasecap"))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]


def content_digest(file: BinaryIO) -> str:
    """The `digest` of an open file, which may be larger than memory."""
    return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]  # type: ignore[call-overload]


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
    files.remove_abandoned(path.parent)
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
