import signal
import subprocess
import sys

import pytest

from tests import toy

SIGNAL_TO_A_WORKER = """
import signal, threading, time
from phrasecap_jax import interrupts

def work(item):
    time.sleep(0.2)
    signal.pthread_kill(threading.get_ident(), signal.SIGTERM)
    while not interrupts.received():
        time.sleep(0.01)

interrupts.install()
try:
    interrupts.run_on_threads(work, [0], threads=2)
except interrupts.Interrupted as stop:
    raise SystemExit(stop.signal_number)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_signal_that_lands_on_a_worker_thread_is_still_heard():
    finished = subprocess.run([sys.executable, "-c", SIGNAL_TO_A_WORKER], cwd=toy.ROOT, timeout=60)
    assert finished.returncode == signal.SIGTERM
