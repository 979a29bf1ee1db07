"""Every job of every recipe in a process of its own, so that start-up and compilation count."""

import argparse
import math
import pathlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping

from experiments import measuring
from experiments.measuring import PHRASECAP, Run
from experiments.speed import figures, inputs, peers
from experiments.speed.inputs import Input
from phrasecap_jax.config import default_config
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.workdir import Workdir

RECIPES = ("lebret", "cosmos", "consensus", "consensus_best")
MAIN = "the main job"
PYTHON = {
    "train": "import phrasecap_jax; phrasecap_jax.train({config!r}, {workdir!r}, {settings!r})",
    "caption": "from phrasecap_jax import Captioner; Captioner.load({workdir!r}).caption({photos!r})",
}


def commands(data: Input, recipe: str, folder: pathlib.Path) -> Iterator[tuple[str, tuple[object, ...]]]:
    """Python's arguments for each job, in an order in which each finds what the last one left."""
    settings = {field: str(value) for field, value in (data.settings | {"eval.meteor": False}).items()}
    name, model = f"{data.config}:{recipe}", f"--workdir={folder / 'model'}"
    config = f"--config={name}", *(f"--config.{field}={value}" for field, value in settings.items())
    if not data.references:
        yield MAIN, (*PHRASECAP, *config, model)
        return
    rate = default_config("", recipe).train.learning_rate
    grid = f"--config.sweep.grid=(('train.learning_rate', {(rate / 2, rate * 2)}),)"
    output = f"--captions={folder / 'model/eval/val/captions.json'}"
    yield "prepare", (*PHRASECAP, "prepare", *config)
    yield "train", (*PHRASECAP, "train", *config, model)
    yield "eval", (*PHRASECAP, "eval", model)
    yield "sweep", (*PHRASECAP, "sweep", *config, grid, f"--workdir={folder / 'sweep'}")
    yield "caption", (*PHRASECAP, "caption", model, data.to_caption)
    yield "search", (*PHRASECAP, "search", model, f"--query={peers.QUERY}", "--top=10", data.to_search)
    yield "export", (*PHRASECAP, "export", model, folder / "export")
    yield "score", (*PHRASECAP, "score", output, f"--references={data.references}")
    if data.cache:  # the Python names run the same code as the jobs, so one input is enough
        given = {"config": name, "settings": settings, "photos": str(data.to_caption)}
        for job, code in PYTHON.items():
            yield f"{job}, in Python", ("-c", code.format(workdir=str(folder / "python"), **given))


def time_jobs(data: Input, recipe: str, folder: pathlib.Path) -> dict[str, Run]:
    if data.cache:
        shutil.copytree(data.cache, folder / "cache")
    cache = {"PHRASECAP_CACHE": str(folder / "cache")}
    return {
        job: measuring.run_python(*arguments, environment=cache)
        for job, arguments in commands(data, recipe, folder)
    }


def least_training_seconds(workdir: pathlib.Path, flops_a_second: float) -> float:
    """Those of its large matrix products alone."""
    model = Model.load(Workdir(workdir), "latest")
    phrases, size, batch = len(model.head.bias), model.head.feature_size, model.config.train.batch_size
    with_phrases = {"bilinear": 0, "cosmos": (2 * size + batch) * phrases, "counts": 3 * batch * phrases}
    products = model.config.model.rank * (2 * batch * size + with_phrases[model.config.model.scorer])
    return model.step * 2 * products / flops_a_second


def cell(run: Run) -> str:
    return f"{run.seconds:.1f} s, {run.peak_gigabytes:.1f} GB"


def by_job(cells: Mapping[str, Mapping[str, str]]) -> list[dict[str, str]]:
    """From a column for each recipe."""
    jobs = next(iter(cells.values()))
    return [{"Job": job} | {f"`{recipe}`": own[job] for recipe, own in cells.items()} for job in jobs]


def usual(scratch: pathlib.Path) -> None:
    data, rate = inputs.flickr8k(scratch), measuring.matrix_product_rate("float32")
    runs = {recipe: time_jobs(data, recipe, scratch / recipe) for recipe in RECIPES}
    cells = {recipe: {job: cell(run) for job, run in own.items()} for recipe, own in runs.items()}
    for recipe in RECIPES:
        cells[recipe]["train"] += f" ({least_training_seconds(scratch / recipe / 'model', rate):.1f} s)"
    inputs.for_peers(scratch)
    rows, lstm = by_job(cells), {"PYTHONPATH": str(measuring.data_folder().resolve().parent / "peers")}
    for row in rows:
        if job := row["Job"] in peers.PEERS and row["Job"]:
            peer = measuring.run_python("-m", peers.__name__, job, scratch, environment=lstm)
            ratios = (f"{peer.seconds / own[job].seconds:.1f}" for own in runs.values())
            row |= {"Peer": f"{peers.PEERS[job][0]}: {cell(peer)}", "× peer": " / ".join(ratios)}
    method = (
        "Flickr8k at the recipes' defaults. The cache starts with the photos' features and nothing else. `eval`, "
        "`caption` and `score` take the 1,000 validation photos, `search` all 8,091, and `sweep` two learning rates. "
        "The Python rows come last, and find the cache warm. In brackets is the time of training's large matrix "
        f"products alone, at {rate / 1e9:.0f} GFLOP/s. The peers start from features or text in one file, and the LSTM "
        "searches with a beam of 3. Training and sweeps have their peers in tables of their own."
    )
    figures.write("jobs.usual", "Every job", method, rows)


def tenfold(scratch: pathlib.Path) -> None:
    captions, runs = inputs.flickr30k_captions(), dict[str, list[dict[str, Run]]]()
    for tenths in (1, 10):
        photos = len(captions) * tenths // 10
        data = inputs.synthetic(scratch / "data", captions[:photos], 100 * tenths, 4096)
        for recipe in RECIPES:
            phrases = default_config("", recipe).phrases
            same_phrases = {
                "phrases.min_count": math.ceil(phrases.min_count / 5 * tenths),
                "phrases.min_images": 1 + phrases.min_images // 10 * tenths * 5,
                "phrases.max_ngrams": 10_000,
            }
            with tempfile.TemporaryDirectory() as folder:
                own = data._replace(settings=data.settings | same_phrases)
                runs.setdefault(recipe, []).append(time_jobs(own, recipe, pathlib.Path(folder)))
    cells = {
        recipe: {job: f"{cell(run)} ({run.seconds / small[job].seconds:.1f}×)" for job, run in large.items()}
        for recipe, (small, large) in runs.items()
    }
    method = (
        f"Flickr30k's captions, with random features of 4,096 values for its {len(captions):,} photos, from an empty "
        "cache. In brackets is the time over that for a tenth of the photos. Training takes one epoch, and the "
        "thresholds keep the phrase set near one size. `eval`, `caption` and `score` take 1,000 photos (or 100), and "
        "`search` all."
    )
    figures.write("jobs.tenfold", "Every job at ten times the size", method, by_job(cells))


def unusual(scratch: pathlib.Path) -> None:
    photos = inputs.flickr8k(scratch)
    joined = [[" ".join(own)] for own in inputs.flickr30k_captions()[:6000]]
    words = sum(len(caption.split()) for (caption,) in joined) / len(joined)
    long = inputs.synthetic(scratch / "long", joined, 200, 4096)
    cases = {
        "A sheet of 500 photos": inputs.sheet(photos, scratch, 500),
        "A sheet of 5,000 photos": inputs.sheet(photos, scratch, 5000),
        f"6,000 captions of {words:.0f} words": long._replace(references=None),
    }
    rows = [
        {"Input": name} | {f"`{r}`": cell(time_jobs(data, r, scratch / f"{r}_{n}")[MAIN]) for r in RECIPES}
        for n, (name, data) in enumerate(cases.items())
    ]
    method = (
        "The main job. A sheet is a CSV for the `custom` config, with one caption for each of Flickr8k's photos, whose "
        "features are all that the cache holds. With 500, `consensus_best` also encodes the captions. A long caption "
        "is the five of a Flickr30k photo in a row; its features are random, and training takes one epoch."
    )
    figures.write("jobs.unusual", "The main job on other inputs", method, rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (usual, tenfold, unusual)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as scratch:
        parts[parser.parse_args().part](pathlib.Path(scratch))
