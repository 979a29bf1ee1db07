"""Each recipe's default sweep on Flickr8k, beside the same trials as separate commands."""

import itertools
import pathlib
import tempfile

from experiments.measuring import run_command
from experiments.setting import Setting
from experiments.speed import figures


def compare(recipe: str, folder: pathlib.Path) -> dict[str, object]:
    config = Setting().config(recipe)
    shared = [
        f"--config=flickr8k:{recipe}",
        f"--config.data.path={config.data.path}",
        "--config.eval.meteor=false",
    ]
    shared += ["--config.phrases.min_image_share=0.01"] * (recipe == "cosmos")
    axes = dict(config.sweep.grid)
    trials = [
        [f"--config.{f}={v}" for f, v in zip(axes, values, strict=True)]
        for values in itertools.product(*axes.values())
    ]
    for rank in axes["model.rank"]:  # fills the cache, compiled programs included
        run_command(*shared, f"--config.model.rank={rank}", f"--workdir={folder / f'warm{rank}'}")
    sweep = run_command("sweep", *shared, f"--workdir={folder / 'sweep'}")
    separate = sum(
        run_command(*shared, *trial, f"--workdir={folder / str(n)}").seconds for n, trial in enumerate(trials)
    )
    return {
        "Recipe": f"`{recipe}`",
        "Trials": len(trials),
        "Separate commands": f"{separate:.0f} s",
        "`sweep`": f"{sweep.seconds:.0f} s",
        "Speed-up": f"{separate / sweep.seconds:.2f}×",
        "Peak memory": f"{sweep.peak_gigabytes:.1f} GB",
    }


def main() -> None:
    rows = []
    for recipe in ("lebret", "cosmos"):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(compare(recipe, pathlib.Path(folder)))
    method = (
        "Four ranks × four learning rates on Flickr8k with VGG-16, "
        "from a warm cache, start-up included and METEOR off. A separate command is the main job. "
        "CoSMoS has the paper's phrase threshold; a lower one spends more on training, which a sweep cannot save."
    )
    figures.write("sweep", "Sweeps", method, rows)


if __name__ == "__main__":
    main()
