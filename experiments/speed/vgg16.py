"""VGG-16 from JPEG files to fc7, beside PyTorch, on whichever device JAX finds.

With --start-up, the time from a new process to its first photo's features. Other networks'
benchmarks share this code, through `Contest`.
"""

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
from phrasecap_jax.data.images import decode_photo
from phrasecap_jax.vision.encoders import PRECISIONS, EncoderOptions, load_encoder, weights_file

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
    loader = data_loader(paths, gpu)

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
                "Worst relative error": f"{max(norm(found - exact) / norm(exact)):.1e}",
                "Worst cosine": f"{min((found * exact).sum(axis=1) / norm(found) / norm(exact)):.5f}",
            }
        )
    method = (
        f"`python -m experiments.speed.{contest.encoder}`. Flickr8k's JPEG files to features, best of three "
        f"rounds taken in turn, on {measuring.hardware()}"
        f"{'' if cpu else f' with {jax.devices()[0].device_kind}'}. PyTorch {torch.__version__} runs behind "
        f"a DataLoader; JAX is {jax.__version__}. Errors are against PyTorch's float32 features. The ceiling "
        "is the rate of one large matrix product in XLA ("
        + ", ".join(f"{rate:.0f} GFLOP/s in {precision}" for precision, rate in ceilings.items())
        + f") over {contest.gflop} GFLOP a photo. {contest.remarks}"
    )
    if emulated:
        method += (
            " This CPU has no bfloat16 unit: both libraries emulate it, so those rows say little about CPUs "
            "that have one. Read them against the peer's float32."
        )
    name = f"speed_{contest.encoder}{'' if cpu else '_gpu'}"
    measuring.write_table(name, f"{contest.title} speed", method, rows)


def start_up(contest: Contest) -> None:
    def first_photo(build: str, **variables: str) -> Callable[[], object]:
        imports = (
            f"from experiments.speed.vgg16 import *; from experiments.speed.{contest.encoder} import CONTEST"
        )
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
        f"`python -m experiments.speed.{contest.encoder} --start-up`. A new process imports its library, "
        "reads the weights from disk and encodes one photo in float32. Best of two, on "
        f"{measuring.hardware()}."
    )
    rows = [{"System": name, "Seconds": f"{time:.1f}"} for name, time in seconds.items()]
    measuring.write_table(f"speed_{contest.encoder}_start_up", f"{contest.title} start-up", method, rows)


def main(contest: Contest) -> None:
    start_up(contest) if "--start-up" in sys.argv else throughput(contest)


REMARKS = "Winograd's method needs about a quarter of those. PyTorch's arrays are channels-last."
CONTEST = Contest("vgg16", "VGG-16", "PyTorch", pytorch, cpu_photos=16, gflop=30.9, remarks=REMARKS)

if __name__ == "__main__":
    main(CONTEST)
