"""Spreads photos over a host's devices, in pieces of one shape so that each function compiles once."""

import concurrent.futures
import functools
import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from phrasecap_jax.vision.weights import ALIGNMENT, aligned_empty

MAX_THREADS = 16  # each holds one piece's intermediate arrays
WHOLE, BY_ROWS = PartitionSpec(), PartitionSpec("photos")


class LocalDevices:
    def __init__(self) -> None:
        devices = jax.local_devices()
        self.count = len(devices)
        self.are_cpus = devices[0].platform == "cpu"
        self.mesh = Mesh(np.array(devices), ("photos",))
        # Pieces in flight. A core with a piece to itself waits for no other; an accelerator computes one
        # piece while the next is copied.
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.threads = min(cores, MAX_THREADS) if self.are_cpus else 2
        self.batch_size = 8 * max(self.threads, self.count) if self.are_cpus else 256 * self.count

    def replicate(self, array: np.ndarray) -> jax.Array:
        if self.are_cpus and array.ctypes.data % ALIGNMENT:
            array, unaligned = aligned_empty(array.shape, array.dtype), array
            array[...] = unaligned
        return jax.device_put(array, NamedSharding(self.mesh, WHOLE))


class RowMap:
    """Runs `function(parameters, rows)`, which must treat each row on its own, on any number of rows.

    Every device runs the same program on `rows_per_device` rows, padded with zeros if need be, so a row's
    result does not depend on how many came with it. The program is compiled in the background from shapes
    alone, while the caller reads the parameters.
    """

    def __init__(
        self,
        function: Callable[[Any, jax.Array], Any],
        parameters: Any,
        row: jax.ShapeDtypeStruct,
        rows_per_device: int,
        devices: LocalDevices,
    ) -> None:
        self._size, self._threads = rows_per_device * devices.count, devices.threads
        sharding = functools.partial(NamedSharding, devices.mesh)
        spread = jax.shard_map(
            function, mesh=devices.mesh, in_specs=(WHOLE, BY_ROWS), out_specs=BY_ROWS, check_vma=False
        )
        piece = jax.ShapeDtypeStruct((self._size, *row.shape), row.dtype)
        lowered = jax.jit(spread, in_shardings=(sharding(WHOLE), sharding(BY_ROWS))).lower(parameters, piece)
        self.output_row = jax.ShapeDtypeStruct(lowered.out_info.shape[1:], lowered.out_info.dtype)
        compiler = concurrent.futures.ThreadPoolExecutor(1)
        self._program = compiler.submit(lowered.compile)
        compiler.shutdown(wait=False)

    def __call__(self, parameters: Any, rows: np.ndarray) -> np.ndarray:
        results = np.empty((len(rows), *self.output_row.shape), self.output_row.dtype)

        def run(start: int) -> None:
            piece = rows[start : start + self._size]
            count = len(piece)
            if count < self._size:
                piece = np.pad(piece, [(0, self._size - count)] + [(0, 0)] * (piece.ndim - 1))
            results[start : start + count] = np.asarray(self._program.result()(parameters, piece))[:count]

        with concurrent.futures.ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(run, range(0, len(rows), self._size)))
        return results
