"""What every experiment shares: where the data is, how time is taken, and where tables go."""

import contextlib
import os
import pathlib
import platform
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

RESULTS = pathlib.Path(__file__).parent / "results"
PHRASECAP = ("-m", "phrasecap_jax.main")


def data_folder() -> pathlib.Path:
    return pathlib.Path(
        os.environ.get("PHRASECAP_DATA") or sys.exit("Set PHRASECAP_DATA to the data folder.")
    )


def best_seconds(contenders: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Each contender's best time. They take turns, so that a slow spell of the machine hits them alike."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, run in contenders.items():
            began = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - began)
    return best


def matrix_product_rate(precision: str, side: int = 2048) -> float:
    """Operations a second in XLA's product of two square matrices: the machine's ceiling."""
    import jax
    import jax.numpy as jnp

    x = jnp.ones((side, side), precision)
    square = jax.jit(lambda x: jnp.matmul(x, x, precision="highest", preferred_element_type=jnp.float32))
    return 2 * side**3 / best_seconds({"": lambda: square(x).block_until_ready()}, rounds=6)[""]


def hardware() -> str:
    import cpuinfo

    cpu = cpuinfo.get_cpu_info()
    extensions = [flag for flag in ("avx2", "avx512f", "avx512_bf16", "amx_bf16") if flag in cpu["flags"]]
    return f"{cpu['brand_raw']}, {cpu['count']} cores ({', '.join(extensions) or platform.machine()})"


def markdown_table(rows: Sequence[Mapping[str, object]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [columns, ["---"] * len(columns), *([str(row.get(c, "")) for c in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def write_table(
    name: str, title: str, method: str, rows: Sequence[Mapping[str, object]], folder: pathlib.Path = RESULTS
) -> None:
    """Prints a Markdown table, and saves it as NAME.md."""
    print(page := f"# {title}\n\n{method}\n\n{markdown_table(rows)}\n")
    (folder / f"{name}.md").write_text(page, encoding="utf-8")


class Run(NamedTuple):
    seconds: float
    peak_gigabytes: float  # of the process's own memory: mapped files, which are page cache, do not count


def run_command(*arguments: object, environment: Mapping[str, str] | None = None) -> Run:
    return run_python(*PHRASECAP, *arguments, environment=environment)


def run_python(*arguments: object, environment: Mapping[str, str] | None = None) -> Run:
    """In a new process, so that start-up and compilation count. It keeps .pyc files, as an installation has them."""
    import psutil

    command = [sys.executable, *map(str, arguments)]
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(environment or {})}
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(command, env=variables, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            memory = process.memory_info()
            peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"This failed: {' '.join(command)}")
    seconds = time.perf_counter() - began
    print(
        f"{seconds:.1f} s, {peak / 1e9:.1f} GB: {textwrap.shorten(' '.join(command[1:]), 90)}",
        file=sys.stderr,
    )
    return Run(seconds, peak / 1e9)
