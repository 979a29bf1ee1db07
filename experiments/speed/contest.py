"""Times an encoder beside a peer, on whichever device JAX finds: its rate, or with --start-up its start."""

import concurrent.futures
import functools
import os
import pathlib
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from experiments import measuring
from experiments.speed import figures
from phrasecap_jax.data.images import decode_photo
from phrasecap_jax.vision.encoders import PRECISIONS, EncoderOptions, load_encoder

Run = Callable[[], np.ndarray]


class Contest(NamedTuple):
    encoder: str  # also the name of its script
    title: str
    peer_name: str
    peer: Callable[[str, Sequence[pathlib.Path]], Run]
    cpu_photos: int
    gflop: float  # one photo's multiplications and additions, as the peer does them
    remarks: str


def photos(count: int) -> list[pathlib.Path]:
    return sorted((measuring.data_folder() / "flickr8k" / "images").iterdir())[:count]


def read(path: pathlib.Path) -> np.ndarray:
    return np.array(decode_photo(path.read_bytes(), 224))


def ours(name: str, precision: str, paths: Sequence[pathlib.Path]) -> Run:
    encoder = load_encoder(EncoderOptions(name, precision=precision))

    def run() -> np.ndarray:
        with concurrent.futures.ThreadPoolExecutor() as pool:
            pixels, size = pool.map(read, paths), encoder.batch_size
            counts = (min(size, len(paths) - start) for start in range(0, len(paths), size))
            return np.concatenate([encoder(np.stack([next(pixels) for _ in range(n)])) for n in counts])

    return run


def collate(paths: list[pathlib.Path]) -> Any:
    import torch

    return torch.from_numpy(np.stack([read(path) for path in paths]))


def data_loader(paths: Sequence[pathlib.Path], gpu: bool) -> Any:
    import torch

    workers = {"num_workers": os.cpu_count(), "persistent_workers": True, "pin_memory": True} if gpu else {}
    return torch.utils.data.DataLoader(paths, 128 if gpu else 16, collate_fn=collate, **workers)


def throughput(contest: Contest) -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch shares the GPU
    import jax
    import torch

    cpu = jax.default_backend() == "cpu"
    emulated = cpu and not torch.ops.mkldnn._is_mkldnn_bf16_supported()
    runs, counts, features, peer = {}, {}, {}, contest.peer_name
    for precision in PRECISIONS:
        for name, build in ((peer, contest.peer), ("phrasecap", functools.partial(ours, contest.encoder))):
            key = f"{name}, {precision}"
            counts[key] = (
                1 if emulated and key == f"{peer}, bfloat16" else contest.cpu_photos if cpu else 8000
            )
            run = build(precision, photos(counts[key]))
            runs[key] = lambda key=key, run=run: features.update({key: run()})
    speeds = {key: counts[key] / seconds for key, seconds in measuring.best_seconds(runs).items()}
    ceilings = {
        precision: measuring.matrix_product_rate(precision, 1536 if cpu else 8192) / 1e9
        for precision in PRECISIONS
    }
    oracle = np.load(measuring.data_folder() / f"flickr8k/features/{contest.encoder}_exact.npz")["features"]
    norm, rows = functools.partial(np.linalg.norm, axis=1), []
    for key, speed in speeds.items():
        precision = key.split(", ")[1]
        found, exact = features[key][: len(oracle)], oracle[: counts[key]]
        rows.append(
            {
                "System": key,
                "Photos": counts[key],
                "Photos/s": f"{speed:.1f}",
                f"× {peer}, same precision": f"{speed / speeds[f'{peer}, {precision}']:.2f}",
                f"× {peer}, float32": f"{speed / speeds[f'{peer}, float32']:.2f}",
                "Ceiling of the direct method, photos/s": f"{ceilings[precision] / contest.gflop:.1f}",
                "Worst relative error": f"{np.max(norm(found - exact) / norm(exact)):.1e}",
                "Worst cosine": f"{np.min((found * exact).sum(axis=1) / norm(found) / norm(exact)):.5f}",
            }
        )
    method = (
        f"Flickr8k's JPEG files to features, best of three. PyTorch {torch.__version__} runs behind a DataLoader; "
        f"JAX is {jax.__version__}. Errors are against PyTorch's float32 features. The ceiling is XLA's rate for one "
        f"large product ({ceilings['float32']:.0f} GFLOP/s in float32) over {contest.gflop} GFLOP a photo. "
        f"{contest.remarks}"
    )
    if emulated:
        method += " This CPU has no bfloat16 unit, so those rows say little about CPUs that have one."
    figures.write(
        f"{contest.encoder}.rate", contest.title, method, rows, "" if cpu else jax.devices()[0].device_kind
    )


def start_up(contest: Contest) -> None:
    def first_photo(build: str, **variables: str) -> Callable[[], object]:
        imports = f"from experiments.speed.contest import *; from experiments.speed.{contest.encoder} import CONTEST"
        code = f"{imports}; {build}('float32', photos(1))()"
        return lambda: subprocess.run([sys.executable, "-c", code], env=os.environ | variables, check=True)

    build_ours = "functools.partial(ours, CONTEST.encoder)"
    with tempfile.TemporaryDirectory() as cache:
        cached = {"JAX_COMPILATION_CACHE_DIR": cache, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
        contenders = {
            contest.peer_name: first_photo("CONTEST.peer"),
            "phrasecap": first_photo(build_ours),
            "phrasecap, with JAX's compilation cache warm": first_photo(build_ours, **cached),
        }
        seconds = measuring.best_seconds(contenders, rounds=2)
    method = (
        "A new process imports its library, reads the weights and encodes one photo in float32. Best of two."
    )
    rows = [{"System": name, "Seconds": f"{time:.1f}"} for name, time in seconds.items()]
    figures.write(f"{contest.encoder}.start", f"{contest.title}'s start-up", method, rows)


def main(contest: Contest) -> None:
    start_up(contest) if "--start-up" in sys.argv else throughput(contest)
