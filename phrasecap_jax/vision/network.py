"""A network that is ready to run: its stages compiled for the host's devices, and its weights read."""

import concurrent.futures
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import nnx

from phrasecap_jax.vision.devices import LocalDevices, RowMap


class Stage(NamedTuple):
    module: Any
    rows: int  # that a device takes at a time


class Network:
    """Stages of the same structure share one program. The `readers` fill them while JAX compiles."""

    def __init__(
        self,
        stages: Sequence[Stage],
        readers: Iterable[Callable[[], None]],
        row: jax.ShapeDtypeStruct,
        devices: LocalDevices,
    ) -> None:
        self.batch_size = devices.batch_size
        self._stages: list[tuple[RowMap, Any]] = []
        programs: dict[Hashable, RowMap] = {}
        unread = [nnx.clone(stage.module) for stage in stages]
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            reading = [pool.submit(read) for read in readers]
            for (module, rows), shapes in zip(stages, unread, strict=True):
                key = jax.tree.structure(shapes), row
                if key not in programs:
                    programs[key] = RowMap(type(module).__call__, shapes, row, rows, devices)
                self._stages.append((programs[key], module))
                row = programs[key].output_row
            for reader in reading:
                reader.result()

    def __call__(self, rows: np.ndarray, /) -> np.ndarray:
        for program, module in self._stages:
            rows = program(module, rows)
        return rows
