"""One mesh over every device of every host. Batches are split across it, and all else is replicated."""

import functools
from typing import TypeVar

import jax
import numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec

Tree = TypeVar("Tree")


@functools.cache
def sharding(*axes: str | None) -> NamedSharding:
    """With no axes, a copy on every device."""
    mesh = jax.sharding.Mesh(jax.devices(), ("batch",), axis_types=(AxisType.Auto,))
    return NamedSharding(mesh, PartitionSpec(*axes))


def replicate(tree: Tree) -> Tree:
    """Every host must hold the same values."""
    return jax.make_array_from_process_local_data(sharding(), jax.tree.map(np.asarray, tree))
