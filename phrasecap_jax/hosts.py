"""Training on several hosts. With one host, nothing here loads JAX or opens a socket."""

import contextlib
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from phrasecap_jax.errors import UserError

Tree = TypeVar("Tree")

_index, _count = 0, 1


def join(coordinator: str | None, count: int | None, index: int | None) -> None:
    """What is left as None, JAX reads from the cluster's environment."""
    import jax

    global _index, _count
    jax.config.update("jax_enable_preemption_service", False)  # it would take SIGTERM from us
    is_local = coordinator is not None and coordinator.startswith(("127.", "localhost:", "[::1]"))
    jax.distributed.initialize(
        coordinator,
        count,
        index,
        cluster_detection_method=None if None in (coordinator, count, index) else "deactivate",
        coordinator_bind_address=coordinator if is_local else None,
    )
    _index, _count = jax.process_index(), jax.process_count()
    highest(0)  # connects the hosts now: a first exchange waits only briefly for latecomers


def is_first() -> bool:
    """Whether this is the host that reads and writes the workdir."""
    return _index == 0


@contextlib.contextmanager
def failing_together() -> Iterator[None]:
    """An error on one host ends them all, where the others would wait for it. The block exchanges nothing."""
    try:
        yield
    except (UserError, OSError):
        highest(1)
        raise
    if highest(0) != [0]:
        raise UserError("Another host has stopped with an error; see its log.")


def from_first(tree: Tree) -> Tree:
    """The first host's arrays. They travel as bytes, which JAX neither narrows nor rounds."""
    if _count == 1:
        return tree
    import jax
    from jax.experimental.multihost_utils import broadcast_one_to_all

    def broadcast(leaf: Any) -> np.ndarray:
        array = np.asarray(leaf)
        received = broadcast_one_to_all(np.frombuffer(array.tobytes(), np.uint8))
        return np.asarray(received, np.uint8).view(array.dtype).reshape(array.shape)

    return jax.tree.map(broadcast, tree)


def highest(*numbers: int) -> list[int]:
    """Of each number, the highest that any host holds."""
    if _count == 1:
        return list(numbers)
    from jax.experimental.multihost_utils import process_allgather

    return process_allgather(np.array(numbers, np.int32)).max(0).tolist()
