"""The consensus recipe's whole command beside an LSTM's training."""

import pathlib
import tempfile

from experiments.cells import ENCODER_NAMES, percent
from experiments.measuring import hardware, run_command, write_table
from experiments.setting import Setting
from phrasecap_jax import files
from phrasecap_jax.pipeline.preparing import prepare

LSTM_ENCODERS = ("vgg16",)  # each takes twenty minutes
VARIANTS = {"defaults": {}, "first look": {"phrases.max_ngrams": 10_000, "train.epochs": 6}}


def lstm_training(encoder: str) -> dict[str, float]:
    """Its best epoch and the seconds until then. Delete the file to train it again."""
    if not (path := Setting().workdirs / "seconds" / f"lstm-{encoder}.json").exists():
        from experiments.lstm_peer import Lstm

        splits = prepare(Setting().config("consensus", encoder=encoder)).splits
        epoch, seconds = Lstm(splits["train"]).fit(splits["val"])
        files.write_json(path, {"epoch": epoch, "seconds": seconds})
    return files.read_json(path)


def command() -> None:
    rows = []
    for encoder in ("vgg16", "siglip"):
        config, features = (
            Setting().config("consensus", encoder=encoder),
            {"Features": ENCODER_NAMES[encoder]},
        )
        if lstm := encoder in LSTM_ENCODERS and lstm_training(encoder):
            rows.append(
                features | {"System": f"LSTM, {lstm['epoch']} epochs", "Seconds": f"{lstm['seconds']:.0f}"}
            )
        for name, changes in VARIANTS.items():
            settings = {
                "data.path": config.data.path,
                "features.path": config.features.path,
                "eval.meteor": False,
            }
            with tempfile.TemporaryDirectory() as folder:
                run = run_command(
                    "--config=flickr8k:consensus",
                    f"--workdir={folder}/work",
                    *(f"--config.{field}={value}" for field, value in (settings | changes).items()),
                    environment={"PHRASECAP_CACHE": f"{folder}/cache"},
                )
                scores = files.read_json(pathlib.Path(folder, "work/eval/val/scores.json"))
            rows.append(
                features
                | {
                    "System": f"`consensus`, {name}",
                    "Seconds": f"{run.seconds:.0f}",
                    "Of the LSTM's": f"1/{lstm['seconds'] / run.seconds:.1f}" if lstm else "",
                    "Validation CIDEr": percent(scores, "cider"),
                    "Peak memory": f"{run.peak_gigabytes:.1f} GB",
                }
            )
    method = (
        f"`python -m experiments.speed.consensus` on {hardware()}. Ours is one run of the main job on Flickr8k, "
        "from stored features and an empty cache to scored captions of val and test, without METEOR. The first look "
        "sets `phrases.max_ngrams=10000` and `train.epochs=6`. The LSTM's time runs from its first step to the end of "
        "its best epoch, without start-up or decoding. It was cut off after 1,250 s, which can only have shortened that "
        "time, and was trained on this machine shortly before ours ran, on VGG-16 only."
    )
    write_table("speed_consensus_command", "The consensus recipe's whole command", method, rows)


if __name__ == "__main__":
    command()
