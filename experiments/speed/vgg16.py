"""VGG-16 from JPEG files to fc7, beside PyTorch. With --start-up, the time to a new process's first photo."""

import pathlib
from collections.abc import Sequence
from typing import Any

from experiments.speed.contest import Contest, Run, data_loader, main
from phrasecap_jax.vision.encoders import EncoderOptions, weights_file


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


REMARKS = "Winograd's method needs about a quarter of those. PyTorch's arrays are channels-last."
CONTEST = Contest("vgg16", "VGG-16", "PyTorch", pytorch, cpu_photos=16, gflop=30.9, remarks=REMARKS)

if __name__ == "__main__":
    main(CONTEST)
