"""The bilinear model's training step at COCO's shape, beside PyTorch. It runs on a GPU if there is one."""

import itertools
from collections.abc import Callable

import jax
import numpy as np
import torch
from torch.nn.functional import softplus

from experiments.measuring import best_seconds
from experiments.speed import figures
from phrasecap_jax.features import Features
from phrasecap_jax.models.bilinear import Bilinear
from phrasecap_jax.models.options import ModelOptions
from phrasecap_jax.phrases import Phrase, Ragged
from phrasecap_jax.scoring import Scaling, TrainingSet
from phrasecap_jax.training.loop import Trainer
from phrasecap_jax.training.options import PRECISIONS, TrainOptions

SIZE, RANK, BATCH = 4096, 400, TrainOptions.batch_size
KINDS = {"NP": (8982, 11), "VP": (3083, 3), "PP": (189, 6)}  # Table 2's phrases, and an image's uses of them
MODEL = ModelOptions(rank=RANK, phrase_init="random")


def synthetic_set(images: int) -> TrainingSet:
    """Random features, and phrases drawn by Zipf's law."""
    rng, first, uses = np.random.default_rng(0), 0, []
    for count, per_image in KINDS.values():
        weights = 1 / np.arange(1, count + 1)
        uses.append(first + rng.choice(count, (images, 2 * per_image), p=weights / weights.sum()))
        first += count
    drawn = np.hstack(uses)
    labels, counts = Ragged.from_lists([row[rng.random(len(row)) < 0.5] for row in drawn]).distinct()
    features = Features(rng.random((images, SIZE), np.float32), np.arange(images))
    phrases = [Phrase((), kind) for kind, (count, _) in KINDS.items() for _ in range(count)]
    scaling = Scaling(True, np.full(SIZE, 0.0135, np.float32), 2.0)
    return TrainingSet(features, scaling, phrases, labels, counts, lambda rank: np.empty(0))


def ours(data: TrainingSet, precision: str) -> Callable[[], None]:
    options = TrainOptions(batch_size=BATCH, epochs=1, min_steps=0, checkpoints=1, precision=precision)
    trainer, rates = (
        Trainer(Bilinear(MODEL, BATCH), data, options, 0, lambda head: {}),
        np.full(1, 1e-3, "f4"),
    )
    state = trainer.init(rates, trainer.fixed)

    def epoch() -> None:
        nonlocal state
        with jax.default_matmul_precision(PRECISIONS[precision]):
            for steps, stretch in trainer.stretches(state, 0):
                state, _ = trainer.advance(state, rates, trainer.fixed, stretch, steps.start, len(steps))
        jax.block_until_ready(state)

    return epoch


def pytorch(data: TrainingSet, by_rows: bool) -> Callable[[], None]:
    """Features scaled and batches cut beforehand, positives unpadded, shared negatives, fused Adam.

    With `by_rows`, U has our optimizer, written with index_add_.
    """
    device = "cuda" if torch.cuda.is_available() else "cpu"
    x = torch.tensor(data.scaling(data.features.read(slice(None))), device=device)
    bounds = list(itertools.accumulate((count for count, _ in KINDS.values()), initial=0))
    U = (torch.randn(bounds[-1], RANK, device=device) / RANK**0.5).requires_grad_(not by_rows)
    V = (torch.randn(SIZE, RANK, device=device) / SIZE**0.5).requires_grad_()
    optimizer, batches = torch.optim.Adam([V] if by_rows else [U, V], 1e-3, fused=True), []
    squares = torch.zeros(len(U), device=device)
    for start in range(0, len(x) - BATCH + 1, BATCH):
        labels = data.labels.section(slice(start, start + BATCH))
        counts = data.counts[data.labels.offsets[start] :][: len(labels.values)].astype(np.float32)
        per_kind = np.zeros((BATCH, len(KINDS)), np.float32)
        np.add.at(per_kind, (labels.owners, np.searchsorted(bounds, labels.values, "right") - 1), counts)
        weights = np.repeat(per_kind, MODEL.shared_negatives, 1) * MODEL.negatives / MODEL.shared_negatives
        parts = np.arange(start, start + BATCH), labels.owners, labels.values.astype(int), counts, weights
        batches.append([torch.tensor(part, device=device) for part in parts])

    def epoch() -> None:
        for step, (images, owners, positives, counts, weights) in enumerate(batches, 1):
            kinds = itertools.pairwise(bounds)
            negatives = [torch.randint(*kind, (MODEL.shared_negatives,), device=device) for kind in kinds]
            ids = torch.cat([positives, *negatives])
            image, rows = x.index_select(0, images) @ V, U.index_select(0, ids).requires_grad_()
            own, others = rows.split([len(positives), len(rows) - len(positives)])
            pull = counts @ softplus(-(own * image.index_select(0, owners)).sum(1))
            optimizer.zero_grad()
            ((pull + (weights * softplus(image @ others.T)).sum()) / BATCH).backward()
            optimizer.step()
            if by_rows:
                squares.mul_(0.999).index_add_(0, ids, rows.grad.norm(dim=1) ** 2, alpha=0.001 / RANK)
                scales = (squares[ids] / (1 - 0.999**step)).sqrt_().add_(1e-8)
                U.index_add_(0, ids, rows.grad.div_(scales[:, None]), alpha=-1e-3)
        U[0, 0].item()  # waits for a GPU

    return epoch


def products(steps: int) -> Callable[[], None]:
    """Only the two products that every step needs, V z and its gradient."""
    z, V, image = (np.ones(shape, np.float32) for shape in ((BATCH, SIZE), (SIZE, RANK), (BATCH, RANK)))
    gradient = np.empty_like(V)

    def epoch() -> None:
        for _ in range(steps):
            np.matmul(z, V, image)
            np.matmul(z.T, image, gradient)

    return epoch


def main() -> None:
    on_cpu = jax.default_backend() == "cpu"
    steps = 60 if on_cpu else 82_783 // BATCH
    data = synthetic_set(steps * BATCH)
    peers = {"PyTorch, fused Adam": pytorch(data, False), "PyTorch, our Adam by rows": pytorch(data, True)}
    precisions = ["float32"] if on_cpu else ["float32", "bfloat16"]
    contenders = peers | {f"ours, {precision}": ours(data, precision) for precision in precisions}
    contenders |= {"ceiling: the two large products alone, in BLAS": products(steps)} if on_cpu else {}
    seconds = best_seconds(contenders, rounds=4)
    rows = [
        {
            "Step": name,
            "Photos/s": f"{steps * BATCH / time:,.0f}",
            "COCO epoch": f"{time * 82_783 / (steps * BATCH):.3g} s",
            "Against fused Adam": f"{seconds['PyTorch, fused Adam'] / time:.2f}×",
            "Against the faster PyTorch": f"{min(seconds[peer] for peer in peers) / time:.2f}×",
        }
        for name, time in seconds.items()
    ]
    method = (
        f"{SIZE} → {RANK}, 12,254 phrases, {data.labels.lengths.mean():.0f} different ones an image, batch {BATCH}, "
        f"{MODEL.shared_negatives} shared negatives of each kind. PyTorch is in float32. "
        f"The best of four runs of {steps} steps."
    )
    accelerator = "" if on_cpu else jax.devices()[0].device_kind
    figures.write("lebret_step", "The bilinear model's step", method, rows, accelerator)


if __name__ == "__main__":
    main()
