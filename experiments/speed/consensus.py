"""The consensus recipe: the whole command's time, the decoder beside an LSTM's, and memory at COCO's size."""

import argparse
import pathlib
import tempfile

from experiments.consensus_runs import ENCODERS, consensus_config, features_file, trained
from experiments.measuring import best_seconds, data_folder, hardware, run_command, write_table
from experiments.speed import scale
from phrasecap_jax.config.defaults import options
from phrasecap_jax.decoding.options import DecoderOptions


def command() -> None:
    rows = []
    for encoder, name in ENCODERS.items():
        with tempfile.TemporaryDirectory() as folder:
            run = run_command(
                "--config=configs/flickr8k.py:consensus",
                f"--config.data.path={data_folder() / 'flickr8k'}",
                f"--config.features.path={features_file(encoder)}",
                "--config.eval.meteor=false",
                f"--workdir={folder}/work",
                environment={"PHRASECAP_CACHE": f"{folder}/cache"},
            )
        rows.append(
            {"Features": name, "Seconds": f"{run.seconds:.0f}", "Peak memory": f"{run.peak_gigabytes:.1f} GB"}
        )
    method = (
        f"`python -m experiments.speed.consensus command` on {hardware()}. One run of the main job on Flickr8k, from "
        "stored features and an empty cache to scored captions of val and test, without METEOR. The LSTM was not "
        "trained in this run, so there is no measured ratio: on a faster machine (2 cores, AVX-512) it took 900 s to "
        "its best epoch on SigLIP and 590 s on VGG-16."
    )
    write_table("speed_consensus_command", "The consensus recipe's whole command", method, rows)


def decoder() -> None:
    from experiments.speed import decoders

    model, val = trained(consensus_config("vgg16", {"eval.meteor": False, "eval.resamples": 0}), "val")
    features, settings = val.split.features.read(slice(None)), options(model.config.decoder, DecoderOptions)
    searches = {
        decoders.LSTM: decoders.lstm_search(),
        "`agreement`": decoders.phrase_search(model, features, settings),
    }
    seconds = best_seconds(searches)
    rows = [
        {
            "Decoder": name,
            "Photos/s": f"{len(features) / own:,.0f}",
            "× LSTM": f"{seconds[decoders.LSTM] / own:.1f}",
        }
        for name, own in seconds.items()
    ]
    method = (
        f"`python -m experiments.speed.consensus decoder` on {hardware()}. Flickr8k's 1,000 validation photos, from "
        "VGG-16 features to captions, phrase scoring included; best of three. The LSTM is that of "
        "[the other decoders' benchmark](speed_decoders.md)."
    )
    write_table("speed_consensus_decoder", "The agreement decoder's speed", method, rows)


def memory() -> None:
    size = scale.SIZES["coco"]["COCO"]
    with tempfile.TemporaryDirectory() as folder:
        scale.write_data(pathlib.Path(folder), size)
        row = scale.measure("COCO", size, "consensus", pathlib.Path(folder))
    del row["Seconds"]
    method = (
        "`python -m experiments.speed.consensus memory`. The main job from an empty cache: prepare, one epoch, and "
        "scoring val and test. Features are random; captions are drawn with repetition from 107,820 of COCO's, so "
        "they hold fewer rare n-grams than the real set. Memory is the process's own, besides the page cache."
    )
    write_table("scale_consensus", "The consensus recipe at COCO's size", method, [row])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (command, decoder, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
