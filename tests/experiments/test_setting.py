import dataclasses
import sys

import pytest

from experiments import all as everything
from experiments import measuring, runs
from experiments.runs import Skip
from experiments.setting import Setting


def test_changes_win_over_flags_and_flags_over_toy_sizes(setting, monkeypatch):
    flags = ["--toy", "--config=flickr30k", "--config.model.rank=7", "--config.train.epochs=3"]
    monkeypatch.setattr(sys, "argv", ["script", *flags])
    config = Setting.from_flags("experiments.example", "").config("cosmos", {"train.epochs": 5})
    assert (config.model.rank, config.train.epochs, config.train.checkpoints) == (7, 5, 1)
    assert (config.model.scorer, config.data.path) == ("cosmos", str(setting.file("flickr30k")))


def test_stored_features_stand_in_for_their_own_encoder_only(setting):
    assert setting.config("lebret", encoder="siglip").features.path.endswith("siglip.npz")
    assert not setting.config("lebret", encoder="fisher").features.path
    assert not setting.config("lebret", {"features.path": ""}).features.path


def test_only_a_run_without_flags_writes_the_committed_tables(setting, monkeypatch, tmp_path):
    monkeypatch.setattr(measuring, "RESULTS", tmp_path)
    plain = dataclasses.replace(setting, toy=False)
    others = [{"toy": True}, {"data_set": "coco"}, {"data_set": "../coco.py"}, {"overrides": {"seed": "1"}}]
    folders = {dataclasses.replace(plain, **change).results.resolve() for change in others}
    assert plain.results == tmp_path
    assert len(folders - {tmp_path.resolve()}) == len(others)


def test_a_workdir_is_shared_unless_training_or_data_differ(setting):
    def name(changes):
        return runs.folder_name(setting.config("lebret", changes))

    assert name({"decoder.rerank": False, "eval.resamples": 5}) == name({})
    others = [{"seed": 1}, {"data.split_seed": 1}, {"features.path": ""}, {"model.tune_phrases": False}]
    assert len({name({}), *map(name, others)}) == 1 + len(others)


def test_missing_data_skips_with_a_reason(setting, monkeypatch):
    captions_only = dataclasses.replace(setting, data_set="flickr30k")
    with pytest.raises(Skip, match="photos of flickr30k"):
        captions_only.train(captions_only.config("lebret"))
    with pytest.raises(Skip, match="conll2000, which does not exist"):
        setting.file("conll2000")
    monkeypatch.delenv("PHRASECAP_DATA")
    with pytest.raises(Skip, match="PHRASECAP_DATA"):
        setting.config("lebret")


def test_all_goes_on_after_a_skip_or_a_failure_and_then_fails(setting, monkeypatch, capsys):
    def run_script(name, _):
        if name != "third":
            raise {"first": Skip("No photos."), "second": ValueError("A bug.")}[name]

    monkeypatch.setattr(everything, "scripts", lambda: ["first", "second", "third"])
    monkeypatch.setattr(everything, "run_script", run_script)
    with pytest.raises(SystemExit, match="1"):
        everything.run(setting)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[-3:] == ["first skipped No photos.", "second failed A bug.", "third done"]
