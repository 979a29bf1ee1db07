"""The three recipes on each encoder beside an LSTM and a nearest neighbour, with the time that each trains for."""

import pathlib
import tempfile
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ml_collections import ConfigDict

from experiments import cells, measuring, runs
from experiments.compared.plot import Point, quality_against_time
from experiments.runs import Output, Run, Skip
from experiments.setting import Setting, main
from experiments.speed import consensus, figures
from phrasecap_jax import files
from phrasecap_jax.config import fields
from phrasecap_jax.config.loading import load_config
from phrasecap_jax.data.caption_files import read_captions
from phrasecap_jax.metrics.scores import score_captions

RECIPES = ("lebret", "cosmos", "consensus")
ENCODERS = ("vgg16", "siglip")
PEERS = {"lstm": "LSTM", "nearest_neighbour": "Nearest neighbour"}


class System(NamedTuple):
    output: Output
    seconds: float | None


def training_seconds(setting: Setting, config: ConfigDict) -> float:
    """The `train` job in a new process with an empty cache. Delete the file to take the time again."""
    path = setting.workdirs / "seconds" / f"{runs.folder_name(config)}.json"
    if not path.exists():
        name = f"{setting.data_set}:{config.recipe}"
        plain = fields.flatten(load_config(name))
        changes = [
            f"--config.{f}={value}" for f, value in fields.flatten(config).items() if value != plain[f]
        ]
        with tempfile.TemporaryDirectory() as folder:
            cache = {"PHRASECAP_CACHE": str(pathlib.Path(folder, "cache"))}
            job = ["train", f"--config={name}", f"--workdir={pathlib.Path(folder, 'work')}", *changes]
            seconds = measuring.run_command(*job, environment=cache).seconds
        files.write_json(path, {"seconds": seconds})
    return files.read_json(path)["seconds"]


def peers(setting: Setting, encoder: str, ours: Run) -> dict[str, System]:
    """Their stored captions of Flickr8k's test split, where we have them."""
    test, found = ours.on("test").benchmark, {}
    for peer, name in {} if setting.names_data else PEERS.items():
        try:
            said = read_captions(setting.file(f"../peers/outputs/{peer}_{encoder}.json"))
        except Skip as reason:
            print(f"{name} is left out. {reason}")
            continue
        captions = [said[str(example.id)] for example in test.split.examples]
        scores = score_captions(
            captions,
            test.references,
            training_captions=ours.model.trained_on("captions"),
            meteor=ours.model.config.eval.meteor,
            resamples=ours.model.config.eval.resamples,
        )
        found[name] = System(
            Output(test, captions, scores), lstm_seconds(encoder) if peer == "lstm" else None
        )
    return found


def lstm_seconds(encoder: str) -> float | None:
    if encoder != "vgg16":  # on SigLIP, its benchmark stops it long before it could write these captions
        return None
    for row in figures.read(consensus.TITLE):
        if row["Features"] == cells.ENCODER_NAMES[encoder] and row.get("System", "").startswith("LSTM"):
            return float(row["Seconds"].replace(",", ""))
    return None


def table_rows(features: str, systems: Mapping[str, System]) -> Sequence[dict[str, str]]:
    lstm, rows = systems.get(PEERS["lstm"]), []
    for name, (output, seconds) in systems.items():
        row = {
            "Features": features,
            "System": f"`{name}`" if name in RECIPES else name,
            "Training, s": "" if seconds is None else f"{seconds:,.0f}",
            "BLEU 1 to 4": cells.bleu(output.scores),
            "METEOR": cells.percent(output.scores, "meteor"),
            "ROUGE-L": cells.percent(output.scores, "rouge_l"),
            "CIDEr": cells.with_interval(output.scores, "cider"),
            "Words": f"{output.scores['mean_length']:.1f}",
            "Distinct": cells.percent(output.scores, "distinct"),
            "New": cells.percent(output.scores, "new"),
        }
        if lstm and output is not lstm.output:
            row["CIDEr less the LSTM's"] = cells.difference(output.against(lstm.output), "cider")
        rows.append(row)
    return rows


def run(setting: Setting) -> None:
    try:
        import psutil  # noqa: F401 (for measuring.run_command)

        hardware = measuring.hardware()
    except ImportError as error:
        raise Skip("Timing needs the peers extra.") from error
    rows: list[dict[str, str]] = []
    points = {}
    for encoder in setting.size(ENCODERS, ENCODERS[:1]):
        systems = {}
        for recipe in setting.size(RECIPES, RECIPES[:1]):
            config = setting.config(recipe, encoder=encoder)
            trained = setting.train(config)
            systems[recipe] = System(trained.on("test"), training_seconds(setting, config))
        systems |= peers(setting, encoder, trained)
        rows += table_rows(cells.ENCODER_NAMES[encoder], systems)
        points[cells.ENCODER_NAMES[encoder]] = [
            Point(name, seconds, output.scores["cider"], output.scores["intervals"]["cider"], name in RECIPES)
            for name, (output, seconds) in systems.items()
        ]
    method = (
        f"{cells.data_name(config)}'s test split; each recipe's defaults, one seed, scores × 100, with 95% bootstrap "
        "intervals, paired for the difference. New captions are those that no training caption equals. Training is "
        f"the wall-clock time of one `train` job on {hardware}, from an empty cache, with start-up, phrases and compilation"
        f"{' but from stored features' if config.features.path else ' and the encoding of photos'}. "
        "The peers' captions are stored outputs. The LSTM's time, to its best epoch, is the lower bound in "
        "[its benchmark](../../docs/performance.md). A system with no time is drawn as a line: a nearest "
        "neighbour does not train, and the LSTM ran long enough on VGG-16 only."
        + setting.write_plot("compared_recipes", quality_against_time(points))
    )
    setting.write_table("compared_recipes", "The recipes and their peers", method, rows)


if __name__ == "__main__":
    main(run)
