import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from phrasecap_jax import files
from phrasecap_jax.encoding.photos import PhotoEncoder
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.workdir import Workdir
from tests import toy

COLOURS = {"red", "green", "blue", "yellow", "white", "black"}


def references(data):
    found = {}
    for line in (data / "Flickr8k.token.txt").read_text().splitlines():
        found.setdefault(line.partition("#")[0], []).append(line.partition("\t")[2])
    return found


def save_features(path, data, width=5, order=1, seed=0):
    ids = sorted(references(data))
    features = np.random.default_rng(seed).normal(size=(len(ids), width))
    np.savez(path, ids=ids[::order], features=features[::order])
    return path


@pytest.mark.parametrize("recipe", ["lebret", "cosmos"])
def test_captions_name_the_colours_in_their_own_pictures(finished, clean_data, recipe):
    rows = [
        row for split in ("val", "test") for row in toy.read(finished(recipe) / f"eval/{split}/captions.json")
    ]
    truth = {image: set(" ".join(captions).split()) for image, captions in references(clean_data).items()}
    right = [
        word in truth[row["image_id"]] for row in rows for word in row["caption"].split() if word in COLOURS
    ]
    assert len(rows) == 20
    assert len(right) >= 20
    assert np.mean(right) > 0.7  # chance is a half


def test_the_score_job_agrees_with_the_main_job(command, finished, clean_data):
    folder = finished() / "eval" / "test"
    flags = f"--captions={folder / 'captions.json'}", f"--references={clean_data / 'Flickr8k.token.txt'}"
    scores, stored = (
        json.loads(command("score", *flags, "--resamples=20").out),
        toy.read(folder / "scores.json"),
    )
    assert {"bleu1", "bleu4", "rouge_l", "cider", "intervals", "signature"} <= scores.keys()
    assert scores.items() <= stored.items()
    assert stored["data"] == {"name": "flickr8k", "split": "official"}
    compared = json.loads(command("score", *flags, f"--baseline={folder / 'captions.json'}").out)
    assert (compared["cider"]["difference"], compared["cider"]["p_value"]) == (0, 1)


def test_a_second_run_does_no_work_and_neither_it_nor_score_loads_jax(trained, clean_data):
    times = {path: path.stat().st_mtime_ns for path in trained.glob("*/**/*")}
    main = [f"--config={toy.CONFIG}", f"--config.data.path={clean_data}", f"--workdir={trained}"]
    score = [
        "score",
        f"--captions={trained}/eval/val/captions.json",
        f"--references={clean_data}/Flickr8k.token.txt",
    ]
    code = f"import sys, phrasecap_jax.main as m; sys.exit(m.run({main}) or m.run({score}) or 'jax' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=toy.ROOT)
    assert times == {path: path.stat().st_mtime_ns for path in trained.glob("*/**/*")}


def test_changed_training_settings_are_refused_by_name(job, trained):
    assert "model.rank=16 (now 8)" in job(model__rank=8, status=1).err


def test_changed_decoder_settings_rescore_without_retraining(job, trained):
    before = toy.read(trained / "eval/val/captions.json")
    assert "Step" not in job(decoder__min_noun_phrases=1, decoder__max_noun_phrases=1).err
    assert toy.read(trained / "eval/val/captions.json") != before


def test_changed_captions_retrain_from_cached_features_and_keep_the_earlier_model(
    job, trained, data, monkeypatch
):
    before, tokens = toy.heads(trained), data / "Flickr8k.token.txt"
    tokens.write_text(tokens.read_text().replace("circle", "disc"))
    monkeypatch.setattr(PhotoEncoder, "_extract", None)
    assert "earlier" in job(data=data).err
    assert "disc" in Model.load(Workdir(trained)).decoder.words
    assert (trained / "eval/val/captions.json").exists()
    assert toy.heads(trained / "earlier" / "1") == before
    job("eval", workdir=trained / "earlier" / "1")


def test_when_a_missing_photo_comes_back_so_does_the_model(job, trained, data, finished):
    (data / "images/val_00000.png").rename(data / "away.png")
    assert "Step 42" in job(data=data).err
    (data / "away.png").rename(data / "images/val_00000.png")
    assert "Step" not in job(data=data).err
    assert toy.read(trained / "eval/val/scores.json") == toy.read(finished() / "eval/val/scores.json")


def test_an_encoder_that_gives_nans_is_named_and_nothing_is_cached(job, tmp_path, monkeypatch):
    def broken(pixels):
        return np.full((len(pixels), 56), np.nan)

    broken.batch_size = 8
    monkeypatch.setenv("PHRASECAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(PhotoEncoder, "network", staticmethod(broken))
    assert "thumbnail encoder must give finite features" in job(status=1).err
    assert not (tmp_path / "cache/features").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows gives no change time")
def test_a_changed_photo_is_encoded_again_even_with_its_old_size_and_time(job, data, tmp_path):
    first, *others = sorted((data / "images").glob("test_*"))
    size = max(photo.stat().st_size for photo in (first, *others))
    first.write_bytes(first.read_bytes().ljust(size, b"\0"))
    job(data=data)
    before, status = toy.read(tmp_path / "work/eval/test/captions.json"), first.stat()
    unlike = next(n for n, row in enumerate(before) if row["caption"] != before[0]["caption"])
    first.write_bytes(others[unlike - 1].read_bytes().ljust(size, b"\0"))
    os.utime(first, ns=(status.st_atime_ns, status.st_mtime_ns))
    job(data=data)
    after = toy.read(tmp_path / "work/eval/test/captions.json")
    assert after[0]["caption"] == before[unlike]["caption"]


def test_nothing_of_val_or_test_reaches_the_model(job, finished, data, tmp_path):
    tokens = data / "Flickr8k.token.txt"
    lines = tokens.read_text().splitlines()
    tokens.write_text("\n".join(line if "train_" in line else f"{line} near a red zebra" for line in lines))
    job("train", data=data)
    assert toy.heads(tmp_path / "work") == toy.heads(finished())
    np.testing.assert_equal(*(Workdir(path).part("language") for path in (tmp_path / "work", finished())))


def test_bad_photos_and_captions_are_skipped_named_and_counted(job, data, tmp_path):
    images, tokens = data / "images", data / "Flickr8k.token.txt"
    (images / "train_00001.png").unlink()
    (images / "test_00002.png").write_text("not a photo")
    shutil.copy(images / "val_00000.png", images / "train_00002.png")
    lines = [line for line in tokens.read_text().splitlines() if not line.startswith("train_00004")]
    tokens.write_text("\n".join([*lines, "train_00003.png#5\t ", "train_00004.png#0\tzyx"]))
    result = job(data=data)
    for name in ("train_00001.png: missing", "test_00002.png: not a readable", "train_00002", "train_00003"):
        assert name in result.err
    assert "Trained on 97 images" in result.out
    assert (
        "photos: 2; empty captions: 1; training copies of val or test photos: 1; training images"
        in result.out
    )
    scores = toy.read(tmp_path / "work/eval/test/scores.json")
    assert (scores["images"], scores["skipped_photos"]) == (9, 1)


def test_a_mostly_missing_split_or_too_little_data_stops_before_any_encoding(job, data, monkeypatch):
    monkeypatch.setattr(PhotoEncoder, "encode", None)
    assert "Too little data to form phrases" in job(data=data, phrases__min_count=10_000, status=1).err
    for photo in sorted((data / "images").glob("test_*"))[:5]:
        photo.unlink()
    assert "5 of the 10 images in test cannot be used" in job(data=data, status=1).err


def test_precomputed_features_join_by_id_and_need_no_photos(job, command, data, tmp_path):
    shutil.rmtree(data / "images")
    for name, order in (("work", 1), ("reversed", -1)):
        path = save_features(tmp_path / f"{name}.npz", data, order=order)
        job(data=data, features__path=path, workdir=tmp_path / name)
    assert toy.heads(tmp_path / "work") == toy.heads(tmp_path / "reversed")

    evaluate = "eval", f"--workdir={tmp_path / 'work'}"
    wider = save_features(tmp_path / "wider.npz", data, width=6)
    assert (
        "6 dimensions; the model was trained on 5"
        in command(*evaluate, f"--config.features.path={wider}", status=1).err
    )
    assert "and not photos" in command(*evaluate, "--config.features.path=", status=1).err
    save_features(tmp_path / "work.npz", data, seed=1)
    assert "no longer holds the features" in command(*evaluate, status=1).err


@pytest.mark.parametrize("factor", [np.nan, np.inf, 1e20, 1e-25])
def test_unusable_features_are_refused_by_image(job, clean_data, tmp_path, factor):
    arrays = files.read_arrays(save_features(tmp_path / "features.npz", clean_data))
    arrays["features"][3] *= factor
    np.savez(tmp_path / "features.npz", **arrays)
    assert f"image {arrays['ids'][3]} hold NaN" in job(features__path=tmp_path / "features.npz", status=1).err


def test_divergence_names_the_step_and_the_rate_and_keeps_the_last_good_checkpoint(job, tmp_path):
    settings = {"recipe": "cosmos", "train__learning_rate": 500, "train__checkpoints": 14, "status": 1}
    message, workdir = job(**settings).err, Workdir(tmp_path / "work")
    assert f"at step {workdir.status()['step']}, with learning rate 500" in message
    assert f"step {workdir.steps()[-1]}, stays" in message
    assert all(np.isfinite(part).all() for part in workdir.head(workdir.steps()[-1]))
    assert "diverged" in job(**settings).err


def test_cosmos_at_its_default_rate_and_batch_learns_from_well_separated_classes(job, tmp_path):
    job(recipe="cosmos", model__rank=128, train__batch_size=256, train__min_steps=200)
    assert toy.read(tmp_path / "work/eval/val/scores.json")["phrase_mean_average_precision"] > 0.65


def test_streaming_from_disk_trains_the_same_model(job, finished, tmp_path):
    job("train", train__resident_gigabytes=0)
    toy.assert_close_heads(tmp_path / "work", finished())


@pytest.mark.parametrize(
    "settings",
    [
        {"recipe": "lebret", "model__scorer": "cosmos", "train__learning_rate": 8},
        {"recipe": "cosmos", "model__scorer": "bilinear", "train__learning_rate": 0.03},
        {"recipe": "lebret_paper", "train__batch_size": 1, "train__learning_rate": 0.0025},
    ],
)
def test_each_scorer_learns_from_each_extractor(job, tmp_path, settings):
    job(**settings)
    scores = toy.read(tmp_path / "work/eval/val/scores.json")
    assert scores["bleu1"] > 0.5
    assert scores["phrase_mean_average_precision"] > 0.4


def test_a_folder_with_somebody_elses_files_is_left_alone(job, tmp_path):
    (tmp_path / "work" / "checkpoints").mkdir(parents=True)
    assert "not a workdir, yet holds checkpoints" in job(status=1).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian"], "Unknown job 'trian'"),
        (["train"], "Name a config"),
        (["--confg=demo"], "Unknown command line flag 'confg'"),
        (["train", "--config=demo", "--follow"], "train takes no --follow"),
        (["--config=demo", "--config.seed", "one"], "seed is 'one'; it must be a whole number"),
        (["prepare", "--config=demo", "--shard=3/2"], "--shard is '3/2'"),
        (["train", "--config=demo", "--hosts=2"], "--coordinator, --hosts and --host together"),
        (["eval", "--workdir=nowhere"], "nowhere is not a workdir"),
        (["score", "--captions=nowhere.json", "--references=nowhere.json"], "nowhere.json"),
    ],
)
def test_a_mistake_on_the_command_line_is_one_message(command, arguments, message):
    (line,) = command(*arguments, status=1).err.splitlines()
    assert message in line
