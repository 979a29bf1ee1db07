import json
import shutil

import pytest

from phrasecap_jax import tokens
from phrasecap_jax.models.options import SCORERS
from phrasecap_jax.phrases import Caption
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.vision.encoders import ENCODERS
from phrasecap_jax.workdir import Workdir
from tests import toy


def test_a_moved_workdir_gives_the_same_scores(command, trained, finished):
    scores = json.loads(command("eval", f"--workdir={trained}", "--split=test").out)
    assert scores == toy.read(finished() / "eval/test/scores.json")


def test_other_steps_and_settings_write_to_folders_of_their_own(command, trained):
    own = (trained / "eval/val/scores.json").read_text()
    assert json.loads(command("eval", f"--workdir={trained}", "--step=latest").out)["step"] == 42
    assert json.loads(command("eval", f"--workdir={trained}", "--step=14").out)["step"] == 14
    command("eval", f"--workdir={trained}", "--config.decoder.rerank=false")
    folders = {"val", "test", "val-step42", "val-step14", "val-decoder.rerank=false"}
    assert {folder.name for folder in (trained / "eval").iterdir()} == folders
    assert (trained / "eval/val/scores.json").read_text() == own


def test_the_best_step_is_the_best_on_validation(trained):
    (trained / "heads/28.json").write_text('{"mean_average_precision": 1.0}')
    assert Workdir(trained).choose_step("best") == 28


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--step=15", "best, latest, 14, 28, 42"),
        ("--split=dev", "only in: train, val, test"),
        ("--config.model.rank=3", "trained with model.rank=16"),
    ],
)
def test_what_cannot_be_scored_is_named(command, trained, flag, message):
    assert message in command("eval", f"--workdir={trained}", flag, status=1).err


def test_a_damaged_head_or_a_newer_format_is_named(command, trained):
    (trained / "heads/14.npz").write_bytes((trained / "heads/14.npz").read_bytes()[:-50])
    assert "14.npz is damaged" in command("eval", f"--workdir={trained}", "--step=14", status=1).err
    (trained / "run.json").write_text(json.dumps(toy.read(trained / "run.json") | {"format_version": 2}))
    assert "newer phrasecap" in command("eval", f"--workdir={trained}", status=1).err


def test_other_encoder_weights_are_refused(command, trained):
    record = toy.read(trained / "run.json")
    record["encoder"]["weights_sha256"] = "abc"
    (trained / "run.json").write_text(json.dumps(record))
    assert "SHA-256 is abc" in command("eval", f"--workdir={trained}", status=1).err


def test_on_another_data_set_photos_that_trained_are_left_out_and_counted(command, trained, data):
    shutil.copy(data / "images/train_00007.png", data / "images/renamed.png")
    names = ["renamed.png", "test_00000.png", "test_00001.png"]
    images = [{"filename": name, "split": "test", "sentences": [{"raw": "a red circle"}]} for name in names]
    (data / "dataset_other.json").write_text(json.dumps({"images": images}))
    flags = "--config.data.name=karpathy", f"--config.data.path={data / 'dataset_other.json'}"
    result = command("eval", f"--workdir={trained}", "--split=test", *flags)
    scores = json.loads(result.out)
    assert (scores["images"], scores["left_out_as_trained_on"]) == (2, 1)
    assert "renamed.png" in result.err


def test_a_config_file_that_moves_only_the_photos_is_followed(command, trained, tmp_path):
    body = "config = default_config('flickr8k'); config.data.images = 'elsewhere'; return config"
    (tmp_path / "moved.py").write_text(
        f"from phrasecap_jax.config import default_config\ndef get_config(): {body}"
    )
    flags = (
        f"--config={tmp_path / 'moved.py'}",
        f"--config.data.path={toy.read(trained / 'run.json')['config']['data']['path']}",
    )
    assert "elsewhere" in command("eval", f"--workdir={trained}", *flags, status=1).err


def test_other_photos_under_the_training_photos_names_are_scored(command, trained, data):
    shutil.copy(data / "images/test_00000.png", data / "images/train_00000.png")
    (data / toy.LISTS["test"]).write_text("train_00000.png")
    (data / toy.LISTS["train"]).write_text("train_00001.png")
    scores = json.loads(
        command("eval", f"--workdir={trained}", "--split=test", f"--config.data.path={data}").out
    )
    assert (scores["images"], scores["left_out_as_trained_on"]) == (1, 0)


def test_a_split_without_references_gives_a_submission_that_misses_no_photo(command, trained, data):
    (data / "annotations").mkdir()
    (data / "test2014").mkdir()
    images = [{"id": n, "file_name": f"COCO_test2014_{n:012}.jpg"} for n in (7, 8, 9)]
    for n, image in enumerate(images):
        shutil.copy(data / f"images/train_0000{n}.png", data / "test2014" / image["file_name"])
    (data / "annotations/image_info_test2014.json").write_text(json.dumps({"images": images}))
    karpathy = {
        "cocoid": 1,
        "filename": "a.jpg",
        "filepath": "val2014",
        "split": "val",
        "sentences": [{"raw": "a"}],
    }
    (data / "dataset_coco.json").write_text(json.dumps({"images": [karpathy]}))
    flags = (
        "--config=coco",
        f"--config.data.path={data}",
        "--config.data.coco_test_server=test2014",
        "--split=test",
    )
    command("eval", f"--workdir={trained}", *flags)
    (path,) = trained.glob("eval/*/captions_test2014_phrasecap_results.json")
    assert [row["image_id"] for row in toy.read(path)] == [7, 8, 9]
    assert all(row.keys() == {"image_id", "caption"} and row["caption"] for row in toy.read(path))

    (data / "test2014" / images[1]["file_name"]).unlink()
    assert "needs a caption for every one" in command("eval", f"--workdir={trained}", *flags, status=1).err


def test_following_gives_up_after_the_stated_silence(command, trained):
    (trained / "status.json").unlink()
    result = command("eval", f"--workdir={trained}", "--follow", "--config.eval.patience_seconds=0", status=1)
    assert [json.loads(line)["step"] for line in result.out.splitlines()] == [14, 28, 42]
    assert "No new checkpoint" in result.err


def test_curves_hold_each_step_once_in_json_lines_and_for_tensorboard(finished):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    lines = [json.loads(line) for line in (finished() / "curves.jsonl").read_text().splitlines()]
    assert [line["step"] for line in lines] == list(range(1, 43))
    assert [line["step"] for line in lines if "val/mean_average_precision" in line] == [14, 28, 42]
    board = EventAccumulator(str(finished() / "tensorboard")).Reload()
    for name in ("train/loss", "val/mean_average_precision"):
        expected = {line["step"]: line[name] for line in lines if name in line}
        assert [event.step for event in board.Scalars(name)] == list(expected)
        assert [event.value for event in board.Scalars(name)] == pytest.approx(list(expected.values()))


def test_a_config_file_brings_its_own_scorer_and_a_workdir_never_runs_code(
    command, clean_data, tmp_path, monkeypatch
):
    example = (
        (toy.ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("```python")[1].split("```")[0]
    )
    on_toy_data = f"__import__('runpy').run_path({str(toy.CONFIG)!r})['get_config']()"
    (tmp_path / "mine.py").write_text(example.replace('default_config("demo")', on_toy_data))
    workdir = f"--workdir={tmp_path / 'work'}"
    command(
        f"--config={tmp_path / 'mine.py'}",
        f"--config.data.path={clean_data}",
        "--config.model.penalty=0.1",
        workdir,
    )
    del SCORERS["ridge"]
    assert json.loads(command("eval", workdir).out)["images"] == 10
    assert "ridge" not in SCORERS
    monkeypatch.delitem(ENCODERS, "thumbnail")
    assert "'thumbnail', is not built in" in command("eval", workdir, status=1).err
    command("eval", workdir, f"--config={toy.CONFIG}")


def test_the_share_of_new_captions_tokenizes_the_training_captions_once(command, trained, data, monkeypatch):
    lines = (data / "Flickr8k.token.txt").read_text().splitlines()
    known = tokens.words([line.partition("\t")[2] for line in lines if line.startswith("train_")])
    old, new = Caption(tuple(known[0]), ()), Caption((*known[0], "zebra"), ())
    monkeypatch.setattr(Model, "ranked", lambda _, x, *rest: [[new]] * 7 + [[old]] * (len(x) - 7))
    first = json.loads(command("eval", f"--workdir={trained}", "--split=train").out)
    assert first["new"] == 7 / first["images"]
    monkeypatch.delattr(Model, "trained_on")
    assert json.loads(command("eval", f"--workdir={trained}", "--split=train").out) == first


def test_an_export_knows_no_training_captions_so_calls_none_new(command, trained, clean_data, tmp_path):
    command("export", f"--workdir={trained}", tmp_path / "out")
    flags = f"--config={toy.CONFIG}", f"--config.data.path={clean_data}", f"--html={tmp_path / 'page.html'}"
    scores = json.loads(command("eval", f"--workdir={tmp_path / 'out'}", *flags).out)
    assert scores["images"] == 10
    assert "new" not in scores
