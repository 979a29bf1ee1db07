"""Ctrl-C and SIGTERM: they end the program at once, except where work must first be saved."""

import concurrent.futures
import contextlib
import signal
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


class Interrupted(KeyboardInterrupt):
    def __init__(self, signal_number: int) -> None:
        super().__init__(signal.Signals(signal_number).name)
        self.signal_number = signal_number


_received = 0
_deferrals: list[None] = []  # one for each block that is open, on any thread


def install() -> None:
    def handle(signal_number: int, _: object) -> None:
        global _received
        _received = signal_number  # kept as well, because Python drops what a finaliser raises
        if not _deferrals:
            raise Interrupted(signal_number)

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, handle)


def received() -> int:
    """The number of the signal that has asked us to stop, or 0."""
    return _received


def raise_if_received() -> None:
    if _received:
        raise Interrupted(_received)


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Holds signals until the block ends. The block polls `received`, saves its work and leaves."""
    _deferrals.append(None)
    try:
        yield
    finally:
        _deferrals.pop()
    raise_if_received()


def run_on_threads(work: Callable[[Item], None], items: Iterable[Item], threads: int) -> None:
    """Python runs signal handlers on the main thread, and only when it wakes, so it waits in short naps."""
    with deferred(), concurrent.futures.ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(work, item) for item in items]
        for future in futures:
            while concurrent.futures.wait([future], timeout=0.01).not_done:
                pass
            if future.exception():
                pool.shutdown(wait=False, cancel_futures=True)
                future.result()
