"""A pass of CoSMoS over Flickr8k, beside equations 9 and 10 applied to one example at a time in NumPy."""

import argparse
import copy
import itertools
import os
import time

import jax
import numpy as np
import threadpoolctl

from experiments.cells import percent
from experiments.cosmos_reference import PlainCoSMoS
from experiments.setting import Setting
from experiments.speed import figures
from phrasecap_jax.pipeline.preparing import prepare
from phrasecap_jax.pipeline.training import build_trainer
from phrasecap_jax.scoring import Head
from phrasecap_jax.training.loop import Trainer

PLAIN_RATE = 2**-3  # the highest of the paper's four


def train_ours(trainer: Trainer, rate: float) -> tuple[float, float, Head]:
    """Seconds to compile, seconds to train, and the result."""
    rates = np.array([rate], np.float32)
    state, began = trainer.init(rates, trainer.fixed), time.perf_counter()
    _, stretch = next(trainer.stretches(state, 0))
    state, _ = jax.block_until_ready(trainer.advance(state, rates, trainer.fixed, stretch, 0, 0))
    compiled = time.perf_counter()
    for steps, stretch in trainer.stretches(state, 0):
        state, _ = trainer.advance(state, rates, trainer.fixed, stretch, steps.start, len(steps))
    jax.block_until_ready(state)
    times = compiled - began, time.perf_counter() - compiled
    return *times, jax.tree.map(lambda leaf: np.asarray(leaf)[0], trainer.export(state, trainer.fixed))


def train_plainly(trainer: Trainer) -> tuple[float, float, Head]:
    data, constants = trainer.batches.data, trainer.fixed.constants
    start, x = (
        trainer.init(np.zeros(1, np.float32), trainer.fixed).params,
        data.scaling(data.features.read(slice(None))),
    )
    Y = np.asarray(constants.Y.shared_images.rows.todense() / constants.Y.images[:, None])
    plain = PlainCoSMoS(np.array(start.S[0]), np.array(start.M[0]).T, np.array(constants.X).T, Y.T)

    def seconds(model: PlainCoSMoS, steps: int, threads: int) -> float:
        began = time.perf_counter()
        with threadpoolctl.threadpool_limits(threads):
            for image in itertools.chain.from_iterable(map(trainer.batches.images, range(steps))):
                model.step(x[image], data.labels[image], PLAIN_RATE)
        return time.perf_counter() - began

    threads = min(1, os.cpu_count() or 1, key=lambda threads: seconds(copy.deepcopy(plain), 1, threads))
    return 0, seconds(plain, trainer.steps, threads), plain.head()


def compare(share: float, passes: int) -> list[dict[str, object]]:
    config = Setting().config(
        "cosmos", {"phrases.min_image_share": share, "train.epochs": passes, "train.min_steps": 0}
    )
    trainer = build_trainer(config, prepare(config))
    ours, plain = train_ours(trainer, config.train.learning_rate), train_plainly(trainer)
    results = {f"ours, batch {config.train.batch_size}": ours, "NumPy, one example at a time": plain}
    return [
        {
            "Phrases": f"{len(head.phrases):,}",
            "Trainer": name,
            "Seconds a pass": f"{seconds / passes:.2f}",
            "Speed-up": f"{plain[1] / seconds:.1f}×",
            "With compilation": f"{plain[1] / (compiling + seconds):.1f}×",
            "Validation mAP": percent(
                trainer.validate(trainer.scaling.fold_into(head)), "mean_average_precision"
            ),
        }
        for name, (compiling, seconds, head) in results.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=10)
    passes = parser.parse_args().passes
    jax.config.update("jax_enable_compilation_cache", False)
    rows = [
        row
        for share in (0.01, Setting().config("cosmos").phrases.min_image_share)
        for row in compare(share, passes)
    ]
    method = (
        f"{passes} passes over VGG-16 features of 6,000 photos, "
        "rank 128, the same start and order for both, at the paper's phrase threshold and at the recipe's. "
        "NumPy gets one thread or all, whichever is faster. "
        "mAP is the phrases' mean average precision × 100."
    )
    figures.write("cosmos_pass", "A pass of CoSMoS", method, rows)


if __name__ == "__main__":
    main()
