"""SigLIP's image tower from JPEG files to pooled features, beside transformers.

With --start-up, the time from a new process to its first photo's features.
"""

import pathlib
from collections.abc import Sequence

from experiments.speed.contest import Contest, Run, data_loader, main
from phrasecap_jax.vision.encoders import EncoderOptions, weights_file
from phrasecap_jax.vision.siglip import BASE


def transformers_tower(precision: str, paths: Sequence[pathlib.Path]) -> Run:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()  # it would list the text tower's tensors as unused
    transformers.logging.disable_progress_bar()
    gpu, dtype = torch.cuda.is_available(), getattr(torch, precision)
    device = "cuda" if gpu else "cpu"
    folder, config = weights_file(EncoderOptions("siglip")).parent, transformers.SiglipVisionConfig()
    model = transformers.SiglipVisionModel.from_pretrained(
        folder, config=config, dtype=dtype, attn_implementation="sdpa"
    ).to(device)
    loader = data_loader(paths, gpu)

    def pooled(pixels: torch.Tensor) -> torch.Tensor:
        x = (pixels.to(device, non_blocking=True) / 127.5 - 1).permute(0, 3, 1, 2)
        return model(x.to(dtype)).pooler_output

    return torch.inference_mode()(
        lambda: torch.cat([pooled(batch) for batch in loader]).float().cpu().numpy()
    )


def gflop() -> float:
    tokens, width = (BASE.image // BASE.patch) ** 2, BASE.width
    block = 4 * width + 2 * BASE.hidden + 2 * tokens  # projections, feed-forward, attention
    embedding, pooling = 3 * BASE.patch**2, 2 * width
    return round(2 * tokens * width * (embedding + BASE.blocks * block + pooling) / 1e9, 1)


REMARKS = "transformers uses PyTorch's fused attention, and takes the photos as one batch on a CPU."
CONTEST = Contest("siglip", "SigLIP", "transformers", transformers_tower, 8, gflop(), REMARKS)

if __name__ == "__main__":
    main(CONTEST)
