"""Spreads photos over a host's devices, in pieces of one shape so that each function compiles once."""

import concurrent.futures
import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

MAX_THREADS = 16  # each holds one photo's intermediate arrays


class LocalDevices:
    def __init__(self) -> None:
        devices = jax.local_devices()
        self.count = len(devices)
        self.are_cpus = devices[0].platform == "cpu"
        self._mesh = Mesh(np.array(devices), ("photos",))

    def replicate(self, parameters: Any) -> Any:
        return jax.device_put(parameters, NamedSharding(self._mesh, PartitionSpec()))

    def map(self, function: Callable[..., jax.Array], rows_per_device: int) -> Callable[..., np.ndarray]:
        """Makes `function(parameters, rows)`, which must treat each row on its own, take any number of rows.

        Every device runs the same program on `rows_per_device` rows. On a CPU several pieces are in
        flight at once: a core with a photo to itself keeps it in its cache and waits for no other.
        """
        rows = PartitionSpec("photos")
        size = rows_per_device * self.count
        specs = (PartitionSpec(), rows)
        compiled = jax.jit(
            jax.shard_map(function, mesh=self._mesh, in_specs=specs, out_specs=rows, check_vma=False)
        )
        threads = min(os.cpu_count() or 1, MAX_THREADS) if self.are_cpus else 2

        def run(parameters: Any, inputs: np.ndarray) -> np.ndarray:
            def run_piece(start: int) -> np.ndarray:
                piece = inputs[start : start + size]
                padded = np.pad(piece, [(0, size - len(piece))] + [(0, 0)] * (piece.ndim - 1))
                spread = jax.device_put(padded, NamedSharding(self._mesh, rows))
                return np.asarray(compiled(parameters, spread))[: len(piece)]

            with concurrent.futures.ThreadPoolExecutor(threads) as pool:
                return np.concatenate(list(pool.map(run_piece, range(0, max(len(inputs), 1), size))))

        return run
