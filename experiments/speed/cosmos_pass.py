"""A pass of CoSMoS over Flickr8k, beside equations 9 and 10 applied to one example at a time in NumPy."""

import argparse
import copy
import functools
import itertools
import os
import time

import jax
import numpy as np
import threadpoolctl

from experiments.cosmos_reference import PlainCoSMoS
from experiments.flickr8k import config_for
from experiments.measuring import best_seconds, hardware, write_table
from phrasecap_jax.pipeline.preparing import prepare
from phrasecap_jax.pipeline.training import build_trainer

PLAIN_RATE = 2**-3  # the highest of the paper's four


def compare(share: float, passes: int) -> list[dict[str, object]]:
    settings = {"phrases.min_image_share": share, "train.epochs": passes, "train.min_steps": 0}
    config = config_for("cosmos", settings)
    trainer = build_trainer(config, prepare(config))
    data, constants, rates = (
        trainer.batches.data,
        trainer.fixed.constants,
        np.float32([config.train.learning_rate]),
    )

    state = trainer.init(rates, trainer.fixed)
    Y = np.asarray(constants.Y.shared_images.todense() / constants.Y.images[:, None])
    plain = PlainCoSMoS(
        np.array(state.params.S[0]), np.array(state.params.M[0]).T, np.array(constants.X).T, Y.T
    )
    began = time.perf_counter()
    for steps, stretch in trainer.stretches(state, 0):
        state, _ = trainer.advance(state, rates, trainer.fixed, stretch, steps.start, len(steps))
    head = jax.tree.map(lambda leaf: np.asarray(leaf)[0], trainer.export(state, trainer.fixed))
    results = {f"ours, batch {config.train.batch_size}": (time.perf_counter() - began, head)}

    x = data.scaling(data.features.read(slice(None)))

    def train(model: PlainCoSMoS, steps: int, threads: int) -> None:
        with threadpoolctl.threadpool_limits(threads):
            for image in itertools.chain.from_iterable(map(trainer.batches.images, range(steps))):
                model.step(x[image], data.labels[image], PLAIN_RATE)

    probes = {str(n): functools.partial(train, copy.deepcopy(plain), 1, n) for n in {1, os.cpu_count() or 1}}
    threads, began = (
        int(min(best_seconds(probes, 1).items(), key=lambda probe: probe[1])[0]),
        time.perf_counter(),
    )
    train(plain, trainer.steps, threads)
    results["NumPy, one example at a time"] = (plain_seconds := time.perf_counter() - began, plain.head())
    return [
        {
            "Phrases": f"{len(data.phrases):,}",
            "Trainer": name,
            "Seconds a pass": f"{seconds / passes:.2f}",
            "Speed-up": f"{plain_seconds / seconds:.1f}×",
            "Validation mAP": f"{100 * trainer.validate(data.scaling.fold_into(head))['mean_average_precision']:.1f}",
        }
        for name, (seconds, head) in results.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=10)
    passes = parser.parse_args().passes
    rows = [
        row
        for share in (0.01, config_for("cosmos").phrases.min_image_share)
        for row in compare(share, passes)
    ]
    method = (
        f"`python -m experiments.speed.cosmos_pass --passes={passes}` on {hardware()}. VGG-16 features of 6,000 photos, "
        "rank 128, the same start and order for both, at the paper's phrase threshold and at the recipe's. Our time "
        "includes compilation, or loading from its cache; NumPy gets one thread or all, whichever is faster. "
        "mAP is the phrases' mean average precision × 100."
    )
    write_table("speed_cosmos_pass", "A pass of CoSMoS", method, rows)


if __name__ == "__main__":
    main()
