"""The training state on disk, through Orbax. It is saved from host memory, so any devices can restore it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import logging
import pathlib
import shutil
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from typing import TypeVar

import jax
import numpy as np
import orbax.checkpoint as ocp

from phrasecap_jax.errors import UserError

log = logging.getLogger(__name__)
Tree = TypeVar("Tree")

_IN_USE = threading.Lock()  # Orbax numbers its operations in a global

KEPT = 2  # the newest, and one to fall back on


@dataclasses.dataclass(frozen=True)
class Checkpoints:
    path: pathlib.Path

    def steps(self) -> list[int]:
        return sorted(int(entry.name) for entry in self.path.glob("*") if entry.name.isdigit())

    def save(self, step: int, state: object) -> None:
        """Orbax writes under another name and renames, so a folder named by a step is whole."""
        arrays = _named_arrays(state)
        try:
            with _checkpointer() as checkpointer:
                checkpointer.save(self._folder(step), arrays | {"checksum": _checksum(arrays)}, force=True)
        except (OSError, ValueError) as error:  # TensorStore reports a failed write as a ValueError
            raise UserError(
                f"Could not save the checkpoint of step {step} in {self.path}; is the disk full? Earlier "
                f"checkpoints are intact, and the same command resumes from them. ({_brief(error)})"
            ) from error
        finally:
            for partial in self.path.glob("*.orbax-checkpoint-tmp*"):
                shutil.rmtree(partial, ignore_errors=True)
        for old in self.steps()[:-KEPT]:
            shutil.rmtree(self._folder(old))

    def restore(self, like: Tree) -> tuple[int, Tree] | None:
        """The newest sound state and its step. A damaged one is set aside, as its step will be redone."""
        for step in reversed(self.steps()):
            try:
                return step, self._read(step, like)
            except (MemoryError, PermissionError):
                raise
            except Exception as error:  # each damaged file of a checkpoint fails in its own way
                aside = self.path / f"{step}.damaged"
                log.warning(
                    "Checkpoint %s is damaged (%s). Going back to before it.",
                    self._folder(step),
                    _brief(error),
                )
                shutil.rmtree(aside, ignore_errors=True)
                self._folder(step).rename(aside)
        return None

    def _read(self, step: int, like: Tree) -> Tree:
        with _checkpointer() as checkpointer:
            stored = checkpointer.restore(self._folder(step))
        arrays = {name: np.asarray(stored[name]) for name in _named_arrays(like)}
        if _checksum(arrays) != stored["checksum"]:
            raise ValueError("its checksum does not match")
        return jax.tree.unflatten(jax.tree.structure(like), arrays.values())

    def _folder(self, step: int) -> pathlib.Path:
        return self.path.absolute() / str(step)


@contextlib.contextmanager
def _checkpointer() -> Iterator[ocp.Checkpointer]:
    """It waits for no other host. Parameters hardly compress, and OCDBT loses files under a path with brackets."""
    alone = ocp.options.MultiprocessingOptions(active_processes={0}, barrier_sync_key_prefix="alone")
    handler = ocp.PyTreeCheckpointHandler(
        multiprocessing_options=alone, use_compression=False, use_ocdbt=False
    )
    _silence_echoes()
    with _IN_USE, ocp.Checkpointer(handler, multiprocessing_options=alone) as checkpointer:
        yield checkpointer


@functools.cache
def _silence_echoes() -> None:
    """Orbax raises an error once, and then its threads and tasks print it again for every other array."""

    def is_news(record: logging.LogRecord) -> bool:
        is_echo = record.exc_info and isinstance(record.exc_info[1], OSError | ValueError)
        return not is_echo and "Skipping merge of OCDBT" not in record.getMessage()  # which we switched off

    def report(
        unraisable: sys.UnraisableHookArgs, otherwise: Callable[..., object] = sys.unraisablehook
    ) -> None:
        if str(unraisable.exc_value) != "Event loop is closed":
            otherwise(unraisable)

    logging.getLogger("absl").addFilter(is_news)
    logging.getLogger("asyncio").addFilter(is_news)
    sys.unraisablehook = report


def _named_arrays(tree: object) -> dict[str, np.ndarray]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): np.asarray(leaf) for path, leaf in leaves}


def _checksum(arrays: dict[str, np.ndarray]) -> np.ndarray:
    return np.array([sum(zlib.crc32(np.ascontiguousarray(array).data) for array in arrays.values())])


def _brief(error: Exception) -> str:
    return str(error).split(" [")[0].partition("\n")[0][:300] or type(error).__name__
