"""The Python interface. It stands here because it shares the jobs' trained models."""

import io
import json
import pathlib
import re
import shutil
import subprocess
import sys
import types

import numpy as np
import openpyxl
import pytest
import scipy
from PIL import ExifTags, Image

import phrasecap_jax
from phrasecap_jax import Captioner, Description, Failure, Precomputed, UserError, train
from phrasecap_jax.config import loading
from phrasecap_jax.serving import searching
from tests import toy

RECIPES = ["lebret", "cosmos", "consensus"]


@pytest.fixture(scope="session")
def photos(clean_data):
    return sorted((clean_data / "images").glob("[tv][ea]*"))  # test and val


@pytest.fixture(scope="session")
def truth(clean_data):
    captions = {}
    for line in (clean_data / "Flickr8k.token.txt").read_text().splitlines():
        captions.setdefault(line.partition("#")[0], []).append(line.partition("\t")[2])
    return captions


def test_importing_the_package_loads_nothing_and_every_name_is_there():
    code = "import sys, phrasecap_jax; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert all(hasattr(phrasecap_jax, name) for name in phrasecap_jax.__all__)


def test_the_examples_in_the_docs_run(clean_data, truth, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(clean_data / "images", "photos")
    shutil.copy("photos/val_00000.png", "photos/first.png")
    rows = [(f"photos/{name}", caption) for name, captions in truth.items() for caption in captions[:2]]
    book = openpyxl.Workbook()
    for row in [("file", "caption"), *rows]:
        book.active.append(row)
    book.save("captions.xlsx")
    (tmp_path / "photos/broken.jpg").write_text("not a photo")
    small = loading.load_config(f"{toy.CONFIG}:consensus")  # so that no weights are needed
    small.data = loading.load_config("custom").data
    small.data.duplicate_similarity = 1.0  # thumbnails of drawings are all much alike
    monkeypatch.setattr(loading, "load_config", {"custom": small}.get)
    examples = re.findall(r"```python\n(.*?)```", (toy.ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)
    exec("".join(examples), {})
    assert "missing.jpg missing\n" in capsys.readouterr().out
    assert (tmp_path / "to_share/quoted.txt").exists()


@pytest.mark.parametrize("recipe", RECIPES)
def test_captions_are_those_of_eval_and_phrases_are_spans_that_training_photos_hold(
    recipe, finished, clean_data, truth
):
    stored = toy.read(finished(recipe) / "eval/val/captions.json")
    paths = [clean_data / "images" / row["image_id"] for row in stored]
    for row, result in zip(stored, Captioner.load(finished(recipe)).explain(paths, support=2), strict=True):
        assert result.caption == row["caption"].capitalize() + "."
        assert (result.confidence is not None) == (recipe == "consensus")
        assert result.phrases
        for phrase in result.phrases:
            assert phrase.text == result.caption[phrase.start : phrase.stop] != ""
            assert len(set(phrase.support)) == 2
            assert all(phrase.text.lower() in " ".join(truth[name]).lower() for name in phrase.support)
            assert all(name.startswith("train") for name in phrase.support)


def test_every_form_of_a_photo_gives_the_same_description(finished, photos, tmp_path):
    captioner, image = Captioner.load(finished("consensus")), Image.open(photos[0])
    pixels, exif = np.asarray(image.convert("RGB")), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.rotate(90).save(tmp_path / "turned.png", exif=exif)
    with Image.open(tmp_path / "turned.png") as turned:
        forms = [
            photos[0],
            str(tmp_path),
            image,
            turned,
            pixels,
            np.stack([pixels] * 2),
            image.convert("CMYK"),
        ]
        results = captioner.caption(iter(forms))
    assert [result.photo for result in results] == [str(photos[0]), str(tmp_path / "turned.png"), *"234567"]
    assert len({result.caption for result in results}) == 1
    assert [result.confidence for result in results] == pytest.approx([results[0].confidence] * 8, abs=1e-3)
    assert len(captioner.caption(pixels)) == len(captioner.caption(image)) == 1
    assert captioner.caption([]) == []


@pytest.mark.parametrize(
    ("suffix", "mode"), [("jpg", "RGB"), ("tif", "RGB"), ("png", "P"), ("png", "I;16"), ("gif", "P")]
)
def test_an_opened_image_is_treated_as_its_file_is(suffix, mode, finished, photos, tmp_path):
    exif, path = Image.Exif(), tmp_path / f"photo.{suffix}"
    exif[ExifTags.Base.Orientation] = 8
    picture = Image.open(photos[0]).convert("RGB").resize((20, 16))
    picture.convert("L" if mode == "I;16" else mode).convert(mode).save(path, exif=exif, transparency=0)
    with Image.open(path) as image:
        by_path, opened = Captioner.load(finished()).caption([path, image])
    assert [p.score for p in opened.phrases] == pytest.approx([p.score for p in by_path.phrases], abs=1e-4)


def test_a_damaged_image_is_a_failure_and_the_rest_go_on(finished, photos):
    cut = Image.open(io.BytesIO(photos[0].read_bytes()[:-300]))
    results = Captioner.load(finished()).stream([cut, Image.new("RGB", (0, 0)), photos[0]])
    assert [type(result) for result in results] == [Failure, Failure, Description]


@pytest.mark.parametrize(
    ("photo", "message"),
    [
        (np.zeros((4, 56), np.float32), r"Precomputed\(features\)"),
        (np.zeros((3, 8, 8), np.uint8), "height, width"),
        (b"\x89PNG", "not bytes"),
        ([[0.5, 0.1]], "not list"),
        ("nowhere.jpg", "nowhere.jpg: missing"),
        (Precomputed(np.zeros(55)), "55 dimensions"),
        (Precomputed(np.zeros((2, 56)), ["a"]), "1 ids"),
        (Precomputed(np.full(56, np.nan), ["a"]), "a: its features hold NaN"),
    ],
)
def test_what_is_not_a_photo_is_named(photo, message, finished):
    with pytest.raises(UserError, match=message):
        Captioner.load(finished()).caption(photo)


def test_a_stream_keeps_failures_in_their_places_and_reads_only_what_it_needs(finished, photos):
    def endless():
        while True:
            yield from (photos[0], "nowhere.jpg", photos[1])

    stream = Captioner.load(finished()).stream(endless())
    assert [type(next(stream)) for _ in range(4)] == [Description, Failure, Description, Description]


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_ban_holds_in_every_alternative(recipe, finished, photos):
    captioner = Captioner.load(finished(recipe))

    def said(**wishes):
        results = captioner.caption(photos, top=3, **wishes)
        assert all(len({r.caption, *r.alternatives}) == 1 + len(r.alternatives) for r in results)
        assert any(len(result.alternatives) == 2 for result in results)
        return " ".join(text for r in results for text in (r.caption, *r.alternatives)).lower()

    assert all(words in said() for words in ("red", "blue square"))
    assert not re.search("red|blue square", banned := said(banned="ＲＥＤ’s, Blue-Square"))
    assert re.search("blue", banned)
    assert re.search("square", banned)
    words = set(re.findall(r"\w+", " ".join(captioner._model.decoder.words)))
    assert [type(result) for result in captioner.stream(photos[:2], banned=words)] == [Failure] * 2


def test_required_words_are_taken_in_any_case_and_may_not_be_banned(finished, photos):
    captioner = Captioner.load(finished("consensus"))
    assert all("green" in result.caption for result in captioner.caption(photos[:5], required="GREEN"))
    with pytest.raises(UserError, match="both required and banned"):
        captioner.caption(photos[0], required="green", banned="Green's")
    with pytest.raises(UserError, match="top is 0"):
        captioner.caption(photos[0], top=0)


def test_confidence_is_low_for_noise_and_a_training_photo_supports_itself(finished, photos, clean_data):
    captioner = Captioner.load(finished("consensus"))
    noise = np.random.default_rng(0).integers(256, size=(5, 16, 16, 3), dtype=np.uint8)
    assert max(result.confidence for result in captioner.caption(noise)) < 0.05
    assert np.median([result.confidence for result in captioner.caption(photos)]) > 0.5
    (result,) = captioner.explain(clean_data / "images/train_00007.png")
    supports = [phrase.support for phrase in result.phrases if "train_00007.png" in phrase.support]
    assert {support[0] for support in supports} == {"train_00007.png"}


def test_a_model_of_features_takes_features_and_refuses_photos(clean_data, truth, photos, tmp_path, command):
    words = ["red", "green", "blue", "yellow", "circle", "square", "triangle"]
    features = np.array([[word in captions[0] for word in words] for captions in truth.values()], np.float32)
    features += np.random.default_rng(0).normal(0, 0.01, features.shape)  # or they count as copies
    np.savez(path := tmp_path / "features.npz", ids=list(truth), features=features)
    config = loading.load_config(f"{toy.CONFIG}:lebret")
    captioner = train(config, tmp_path / "work", {"data.path": clean_data, "features.path": path})
    assert not config.features.path
    assert captioner.caption(tmp_path / "f*.npz") == captioner.caption(Precomputed(features, list(truth)))
    with pytest.raises(UserError, match="precomputed features"):
        captioner.caption(photos)
    with pytest.raises(UserError, match="cannot change"):
        Captioner.load(tmp_path / "work", {"features.encoder": "vgg16"})
    out = command(
        "search", f"--workdir={tmp_path / 'work'}", "--query=red", "--top=5", "--format=jsonl", path
    ).out
    assert [("red" in truth[json.loads(line)["file"]][0]) for line in out.splitlines()] == [True] * 5


@pytest.mark.parametrize("recipe", RECIPES)
def test_search_puts_the_photos_of_a_colour_first(recipe, finished, photos, truth, command):
    out = command("search", f"--workdir={finished(recipe)}", "--query=YELLOW", *photos).out
    is_yellow = ["yellow" in truth[re.search(r"\w+\.png", line)[0]][0] for line in out.splitlines()]
    assert len(is_yellow) == 20
    assert np.mean(is_yellow[: sum(is_yellow)]) >= 0.8 > np.mean(is_yellow)


def test_search_scores_do_not_depend_on_the_scorers_scale():
    scores = np.random.default_rng(0).normal(size=(4, 30))
    model = types.SimpleNamespace(scores=lambda x: x * [[1], [10], [0.1], [1]] + [[0], [0], [5], [-5]])
    expected = scipy.special.log_softmax(scipy.stats.zscore(scores, axis=1), axis=1)
    weights = np.random.default_rng(1).random((3, 30))
    np.testing.assert_allclose(searching.phrase_match(model, scores, weights), weights @ expected.T)


def test_train_recalls_how_to_read_a_sheet(clean_data, truth, tmp_path):
    rows = (f"{name}\t{captions[0]}\n" for name, captions in truth.items())
    (sheet := tmp_path / "sheet.tsv").write_text("Nr\tNotes\n" + "".join(rows))
    data = {"data.name": "custom", "data.path": sheet, "data.duplicate_similarity": 1}
    how = {"data.file_column": "Nr", "data.caption_column": "Notes", "data.images": clean_data / "images"}
    first = train(toy.CONFIG, tmp_path / "work", data | how)._model.record
    assert train(toy.CONFIG, tmp_path / "work", data)._model.record == first


def test_search_reports_what_it_cannot_use(finished, photos, command):
    search = "search", f"--workdir={finished('consensus')}"
    for query in ("a xylophone", "BOS", "?", ""):
        result = command(*search, f"--query={query}", *photos, status=1)
        assert "no word that the model can search by" in result.err
        assert not result.out
    result = command(*search, "--query=red xylophone", photos[0], "nowhere.jpg", status=1)
    assert len(result.out.splitlines()) == 1
    assert re.search(r"'xylophone': .* for at least \d+ photos", result.err)
    assert "nowhere.jpg: missing.\nDone: searched all photos but the 1 skipped" in result.err


def test_without_training_photos_confidence_and_search_go_by_the_text_tower(truth, photos, tmp_path):
    said = [caption for name, captions in truth.items() if name.startswith("train") for caption in captions]
    (path := tmp_path / "said.txt").write_text("\n".join(said))
    config = toy.ROOT / "tests/toy_text_config.py"
    captioner = train(config, tmp_path / "work", {"data.name": "custom", "data.path": path})
    assert np.median([result.confidence for result in captioner.caption(photos)]) > 0.3
    assert captioner.caption(Precomputed(np.eye(56)[0]))[0].confidence < 0.01  # it has no colour at all
    with pytest.raises(UserError, match="no training photos"):
        captioner.explain(photos[0])

    def first(query):
        return truth[pathlib.Path(captioner.search(query, photos)[0].photo).name][0]

    assert all(colour in first(f"{colour} circle") for colour in ("red", "blue"))
    scores = [[match.score for match in captioner.search(query, photos)] for query in ("red", "RED")]
    assert scores[0] != scores[1]  # the same to the phrases, but this tower knows only lower case


def test_the_text_tower_finds_a_word_that_no_phrase_holds(data, truth, photos, tmp_path, command):
    path = data / "Flickr8k.token.txt"
    path.write_text(path.read_text().replace(" yellow ", " golden "))
    train(toy.ROOT / "tests/toy_text_config.py", tmp_path / "work", {"data.path": data})
    result = command("search", f"--workdir={tmp_path / 'work'}", "--query=the yellow", "--top=3", *photos)
    assert [("yellow" in truth[name][0]) for name in re.findall(r"\w+\.png", result.out)] == [True] * 3
    assert not result.err
    queries = (["a", "dog"], []), (["a", "dog"], ["pigeons"]), (["a"], ["pigeons"]), ([], ["a"])
    assert [searching.text_share(*words) for words in queries] == pytest.approx([0.6, 0.8, 1, 1])
