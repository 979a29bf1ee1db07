"""The consensus recipe's whole command beside an LSTM's training."""

import pathlib
import tempfile

from experiments.cells import ENCODER_NAMES, percent
from experiments.measuring import run_command
from experiments.setting import Setting
from experiments.speed import figures
from phrasecap_jax import files
from phrasecap_jax.pipeline.preparing import prepare

TITLE = "The consensus recipe beside an LSTM"
LSTM_SECONDS = {"vgg16": 1250, "siglip": 300}  # after which no epoch starts
VARIANTS = {"defaults": {}, "first look": {"phrases.max_ngrams": 10_000, "train.epochs": 6}}


def lstm_training(encoder: str) -> dict[str, float]:
    """Its best epoch and the seconds until then. Delete the file to train it again."""
    if not (path := Setting().workdirs / "seconds" / f"lstm-{encoder}.json").exists():
        from experiments.lstm_peer import Lstm

        splits = prepare(Setting().config("consensus", encoder=encoder)).splits
        epoch, seconds = Lstm(splits["train"]).fit(splits["val"], LSTM_SECONDS[encoder])
        files.write_json(path, {"epoch": epoch, "seconds": seconds})
    return files.read_json(path)


def compare(encoder: str) -> list[dict[str, str]]:
    config, lstm = Setting().config("consensus", encoder=encoder), lstm_training(encoder)
    settings = {"data.path": config.data.path, "features.path": config.features.path, "eval.meteor": False}
    rows = [{"System": f"LSTM, {lstm['epoch']} epochs", "Seconds": f"{lstm['seconds']:.0f}"}]
    for name, changes in VARIANTS.items():
        with tempfile.TemporaryDirectory() as folder:
            run = run_command(
                "--config=flickr8k:consensus",
                f"--workdir={folder}/work",
                *(f"--config.{field}={value}" for field, value in (settings | changes).items()),
                environment={"PHRASECAP_CACHE": f"{folder}/cache"},
            )
            scores = files.read_json(pathlib.Path(folder, "work/eval/val/scores.json"))
        rows.append(
            {
                "System": f"`consensus`, {name}",
                "Seconds": f"{run.seconds:.0f}",
                "Of the LSTM's": f"1/{lstm['seconds'] / run.seconds:.0f}",
                "Validation CIDEr": percent(scores, "cider"),
            }
        )
    return [{"Features": ENCODER_NAMES[encoder]} | row for row in rows]


def main() -> None:
    method = (
        "Ours is one run of the main job on Flickr8k, from stored features and an empty cache to scored captions of "
        "val and test. The first look sets `phrases.max_ngrams=10000` and `train.epochs=6`. The LSTM's time runs from "
        "its first step to the end of its best epoch, without start-up or decoding. It is kept from one run to the "
        f"next, and is a lower bound: no epoch starts after {LSTM_SECONDS['vgg16']:,} s on VGG-16, or "
        f"{LSTM_SECONDS['siglip']:,} s on SigLIP."
    )
    figures.write("consensus", TITLE, method, [row for encoder in LSTM_SECONDS for row in compare(encoder)])


if __name__ == "__main__":
    main()
