"""VGG-16 from JPEG files to fc7, beside PyTorch, on whichever device JAX finds.

With --start-up, the time from a new process to its first photo's features.
"""

import concurrent.futures
import functools
import os
import pathlib
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from experiments import measuring
from phrasecap_jax.data.images import decode_photo
from phrasecap_jax.vision.encoders import PRECISIONS, EncoderOptions, load_encoder, weights_file

GFLOP = 30.9  # one photo's multiplications and additions, by direct convolution
Run = Callable[[], np.ndarray]


def photos(count: int) -> list[pathlib.Path]:
    return sorted((measuring.data_folder() / "flickr8k" / "images").iterdir())[:count]


def read(path: pathlib.Path) -> np.ndarray:
    return np.array(decode_photo(path.read_bytes(), 224))


def ours(precision: str, paths: Sequence[pathlib.Path]) -> Run:
    encoder = load_encoder(EncoderOptions(precision=precision))

    def run() -> np.ndarray:
        with concurrent.futures.ThreadPoolExecutor() as pool:
            pixels, size = pool.map(read, paths), encoder.batch_size
            counts = (min(size, len(paths) - start) for start in range(0, len(paths), size))
            return np.concatenate([encoder(np.stack([next(pixels) for _ in range(n)])) for n in counts])

    return run


def collate(paths: list[pathlib.Path]) -> Any:
    import torch

    return torch.from_numpy(np.stack([read(path) for path in paths]))


def pytorch(precision: str, paths: Sequence[pathlib.Path]) -> Run:
    import safetensors.torch
    import torch
    from torch.nn import functional

    gpu, dtype = torch.cuda.is_available(), getattr(torch, precision)
    device = "cuda" if gpu else "cpu"
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    weights = safetensors.torch.load_file(weights_file(EncoderOptions()), device)
    layers = [(weights[name], weights[name.replace("weight", "bias")]) for name in _layer_names(weights)]
    convolutions = [(w.to(dtype, memory_format=torch.channels_last), b.to(dtype)) for w, b in layers[:-2]]
    dense = [(w.flatten(1).to(dtype), b.to(dtype)) for w, b in layers[-2:]]
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=device)
    workers = {"num_workers": os.cpu_count(), "persistent_workers": True, "pin_memory": True} if gpu else {}
    loader = torch.utils.data.DataLoader(paths, 128 if gpu else 16, collate_fn=collate, **workers)

    def pool5(pixels: torch.Tensor) -> torch.Tensor:
        x = ((pixels.to(device, non_blocking=True) / 255 - mean) / deviation).permute(0, 3, 1, 2).to(dtype)
        for number, (w, b) in enumerate(convolutions, 1):
            x = functional.conv2d(x, w, b, padding=1).relu_()
            x = functional.max_pool2d(x, 2) if number in (2, 4, 7, 10, 13) else x
        return x.flatten(1)

    def fc7(pixels: torch.Tensor) -> torch.Tensor:
        x = torch.cat([pool5(few) for few in pixels.split(128 if gpu else 2)])  # a CPU is fastest on few
        for w, b in dense:
            x = functional.linear(x, w, b).relu_()
        return x

    return torch.inference_mode()(lambda: torch.cat([fc7(batch) for batch in loader]).float().cpu().numpy())


def _layer_names(weights: dict[str, Any]) -> list[str]:
    convolutions = [name for number in range(31) if (name := f"features.{number}.weight") in weights]
    return [*convolutions, "pre_logits.fc1.weight", "pre_logits.fc2.weight"]


def ceiling(precision: str, side: int) -> float:
    """GFLOP/s of XLA's product of two square matrices."""
    import jax
    import jax.numpy as jnp

    x = jnp.ones((side, side), precision)
    square = jax.jit(lambda x: jnp.matmul(x, x, precision="highest", preferred_element_type=jnp.float32))
    seconds = measuring.best_seconds({"": lambda: square(x).block_until_ready()}, rounds=6)[""]
    return 2 * side**3 / seconds / 1e9


def throughput() -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch shares the GPU
    import jax
    import torch

    cpu = jax.default_backend() == "cpu"
    emulated = cpu and not torch.ops.mkldnn._is_mkldnn_bf16_supported()
    runs, counts, features = {}, {}, {}
    for precision in PRECISIONS:
        for name, build in (("PyTorch", pytorch), ("phrasecap", ours)):
            key = f"{name}, {precision}"
            counts[key] = 1 if emulated and key == "PyTorch, bfloat16" else 16 if cpu else 8000
            run = build(precision, photos(counts[key]))
            runs[key] = lambda key=key, run=run: features.update({key: run()})
    speeds = {key: counts[key] / seconds for key, seconds in measuring.best_seconds(runs).items()}
    ceilings = {precision: ceiling(precision, 1536 if cpu else 8192) for precision in PRECISIONS}
    oracle = np.load(measuring.data_folder() / "flickr8k" / "features" / "vgg16_exact.npz")["features"]
    norm, rows = functools.partial(np.linalg.norm, axis=1), []
    for key, speed in speeds.items():
        precision = key.split(", ")[1]
        found, exact = features[key][: len(oracle)], oracle[: counts[key]]
        rows.append(
            {
                "System": key,
                "Photos": counts[key],
                "Photos/s": f"{speed:.1f}",
                "× PyTorch, same precision": f"{speed / speeds[f'PyTorch, {precision}']:.2f}",
                "× PyTorch, float32": f"{speed / speeds['PyTorch, float32']:.2f}",
                "Ceiling of direct convolution, photos/s": f"{ceilings[precision] / GFLOP:.1f}",
                "Worst relative error": f"{max(norm(found - exact) / norm(exact)):.1e}",
                "Worst cosine": f"{min((found * exact).sum(axis=1) / norm(found) / norm(exact)):.5f}",
            }
        )
    method = (
        "`python -m experiments.speed.vgg16`. Flickr8k's JPEG files to fc7, best of three rounds taken in "
        f"turn, on {measuring.hardware()}{'' if cpu else f' with {jax.devices()[0].device_kind}'}. PyTorch "
        f"{torch.__version__} runs channels-last behind a DataLoader; JAX is {jax.__version__}. Errors are "
        "against PyTorch's float32 features. The ceiling is the rate of one large matrix product in XLA ("
        + ", ".join(f"{rate:.0f} GFLOP/s in {precision}" for precision, rate in ceilings.items())
        + f") over {GFLOP} GFLOP a photo; Winograd's method needs about a quarter of those."
    )
    if emulated:
        method += (
            " This CPU has no bfloat16 unit: both libraries emulate it, so those rows say little about CPUs "
            "that have one. Read them against PyTorch's float32."
        )
    measuring.write_table("speed_vgg16" if cpu else "speed_vgg16_gpu", "VGG-16 speed", method, rows)


def start_up() -> None:
    def first_photo(system: str, **variables: str) -> Callable[[], object]:
        code = f"from experiments.speed.vgg16 import *; {system}('float32', photos(1))()"
        return lambda: subprocess.run([sys.executable, "-c", code], env=os.environ | variables, check=True)

    with tempfile.TemporaryDirectory() as cache:
        cached = {"JAX_COMPILATION_CACHE_DIR": cache, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
        contenders = {
            "PyTorch": first_photo("pytorch"),
            "phrasecap": first_photo("ours"),
            "phrasecap, with JAX's compilation cache warm": first_photo("ours", **cached),
        }
        seconds = measuring.best_seconds(contenders, rounds=2)
    method = (
        "`python -m experiments.speed.vgg16 --start-up`. A new process imports its library, reads the "
        f"weights from disk and encodes one photo in float32. Best of two, on {measuring.hardware()}."
    )
    rows = [{"System": name, "Seconds": f"{time:.1f}"} for name, time in seconds.items()]
    measuring.write_table("speed_vgg16_start_up", "VGG-16 start-up", method, rows)


if __name__ == "__main__":
    start_up() if "--start-up" in sys.argv else throughput()
