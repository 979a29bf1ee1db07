"""What the pages of eval and caption hold. tests/report/test_page.py tests how a browser shows it."""

import base64
import io
import json
import re
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

from phrasecap_jax import tokens
from phrasecap_jax.data.dataset import PhotoFile
from phrasecap_jax.described import Description, Failure, ScoredPhrase
from phrasecap_jax.encoding import thumbnails
from phrasecap_jax.encoding.digests import digest_photos
from phrasecap_jax.pipeline.evaluation import Benchmark
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.serving import gallery, pages
from phrasecap_jax.serving.pictures import short_names
from phrasecap_jax.workdir import Workdir
from tests import toy


def read_page(path):
    """Its data, with each picture as an image."""
    page, pictures = map(json.loads, re.findall('json">(.*)</script>', path.read_text(encoding="utf-8")))
    return page | {"pictures": [Image.open(io.BytesIO(base64.b64decode(picture))) for picture in pictures]}


def support_of(page):
    return [source for card in page["cards"] for *_, support in card["phrases"] for source in support]


def nearest(picture, folder):
    """The name of the photo that a picture shows."""

    def small(image):
        return np.asarray(image.convert("RGB").resize((16, 16)), float)

    return min(folder.iterdir(), key=lambda path: np.abs(small(Image.open(path)) - small(picture)).sum()).name


@pytest.fixture
def model(finished):
    return Model.load(Workdir(finished()))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "page.html"


def test_the_eval_page_shows_what_was_scored_and_nothing_private(command, trained, clean_data, path):
    scores = json.loads(command("eval", f"--workdir={trained}", f"--html={path}").out)
    page, scored = read_page(path), toy.read(trained / "eval/val/captions.json")
    cards = page["cards"]
    assert [card["name"] for card in cards] == [row["image_id"] for row in scored]
    assert tokens.words([c["caption"] for c in cards]) == tokens.words([row["caption"] for row in scored])
    assert np.mean([card["cider"] for card in cards]) == pytest.approx(scores["cider"])
    assert page["scores"]["bleu4"] == scores["bleu4"]
    assert [step for step, _ in page["curves"]["val/mean_average_precision"]] == [14, 28, 42]
    assert nearest(page["pictures"][cards[3]["picture"]], clean_data / "images") == cards[3]["name"]
    assert len(page["pictures"]) == len(cards)
    assert not re.search(f"train_0|{clean_data.name}|{clean_data.parent.name}", path.read_text("utf-8"))


def test_each_cider_is_pycocoevalcaps_even_for_chosen_photos(model, path):
    cider = pytest.importorskip("pycocoevalcap.cider.cider")
    benchmark = Benchmark.read(model, "val")
    pages.write_eval_page(path, model, benchmark)
    cards = read_page(path)["cards"]

    def as_scored(texts):
        return {n: [" ".join(words) for words in tokens.words(text)] for n, text in enumerate(texts)}

    _, wanted = cider.Cider().compute_score(
        as_scored(card["references"] for card in cards), as_scored([card["caption"]] for card in cards)
    )
    pages.write_eval_page(path, model, benchmark, ids=[cards[7]["name"], cards[2]["name"]], top_phrases=2)
    chosen = read_page(path)["cards"]
    assert [card["cider"] for card in chosen] == pytest.approx(wanted[[7, 2]])
    (scores,) = model.scores(benchmark.split.features.read([7]))
    ranked = sorted(zip(-scores, model.language.phrases, strict=True))
    assert chosen[0]["predicted"]["NP"] == [phrase.text for _, phrase in ranked if phrase.kind == "NP"][:2]


@pytest.mark.parametrize("flag", ["--show_training_photos", "--split=train"])
def test_training_photos_are_shown_on_request(command, trained, clean_data, path, flag):
    command("eval", f"--workdir={trained}", f"--html={path}", flag)
    page = read_page(path)
    name, picture = support_of(page)[0]
    assert name.startswith("train_")
    assert nearest(page["pictures"][picture], clean_data / "images") == name


def test_a_training_photo_that_is_gone_or_changed_is_only_named(trained, data, path):
    record = toy.read(trained / "run.json")
    record["config"]["data"]["path"] = str(data)
    (trained / "run.json").write_text(json.dumps(record))
    shutil.copy(data / "images/test_00000.png", data / "images/train_00001.png")
    phrase = ScoredPhrase("A", 1.0, 0, 1, ("train_00000.png", "train_00001.png"))
    results, model = [Description("absent.jpg", "A", (phrase,))], Model.load(Workdir(trained))

    def written(**request):
        pages.write_caption_page(path, model, results, **request)
        return support_of(read_page(path))

    assert written() == []
    assert written(show_training_photos=True) == [["train_00000.png", 0], ["train_00001.png", None]]
    shutil.rmtree(data)
    assert written(show_training_photos=True) == [["train_00000.png", None], ["train_00001.png", None]]


def test_a_model_of_features_needs_no_photos(job, command, data, model, tmp_path, path):
    splits = [Benchmark.read(model, name).split for name in ("train", "val", "test")]
    ids = [example.id for split in splits for example in split.examples]
    features = np.vstack([split.features.read(slice(None)) for split in splits])
    np.savez(tmp_path / "features.npz", ids=ids, features=features)
    shutil.rmtree(data / "images")
    job("train", data=data, features__path=tmp_path / "features.npz")
    command("eval", f"--workdir={tmp_path / 'work'}", f"--html={path}", "--show_training_photos")
    page = read_page(path)
    assert (len(page["cards"]), page["pictures"]) == (10, [])
    assert all(name.startswith("train_") for name, _ in support_of(page))


def test_a_page_takes_the_scores_that_are_stored(command, trained, path, monkeypatch):
    monkeypatch.setattr(Benchmark, "evaluate", None)
    out = command("eval", f"--workdir={trained}", f"--html={path}").out
    assert read_page(path)["scores"]["cider"] == json.loads(out)["cider"]


def test_mistakes_are_refused_before_any_work(command, trained, path):
    shutil.rmtree(trained / "eval")
    path.write_text("my notes")
    for flags, message in [
        ([f"--html={path}"], "page.html exists"),
        ([f"--html={path}", "--follow"], "no --html"),
        (["--show_training_photos"], "needs --html"),
    ]:
        assert message in command("eval", f"--workdir={trained}", *flags, status=1).err
    assert path.read_text() == "my notes"
    assert not (trained / "eval").exists()


def test_the_caption_page_has_upright_pictures_without_exif_or_paths(command, finished, tmp_path, path):
    (folder := tmp_path / "Alice/photos/1950").mkdir(parents=True)
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: "Alice"})
    Image.new("RGB", (900, 600), "red").save(folder / "red.jpg", exif=exif, comment="Alice", xmp=b"Alice")
    (folder.parent / "broken.jpg").write_text("not a photo")
    command("caption", f"--workdir={finished()}", f"--html={path}", folder.parent, status=1)
    page = read_page(path)
    assert [card["name"] for card in page["cards"]] == ["1950/red.jpg"]
    assert [name for name, _ in page["failures"]] == ["broken.jpg"]
    assert page["pictures"][0].size == (149, 224)
    assert page["pictures"][0].info.keys().isdisjoint({"exif", "xmp", "icc_profile", "comment"})
    assert "Alice" not in path.read_text(encoding="utf-8")


def test_a_large_page_pictures_the_extremes_and_says_so(model, clean_data, path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_PICTURES", 5)
    for module in (gallery, pages):
        monkeypatch.setattr(module, "MOST_CAPTIONS", 11)
    photos = sorted((clean_data / "images").iterdir())
    described = [Description(str(photos[n]), "A", confidence=(n * 3 % 10) / 10) for n in range(14)]
    pages.write_caption_page(path, model, [Failure(str(photos[-1]), "missing"), *described])
    page = read_page(path)
    assert sorted(c["confidence"] for c in page["cards"] if c["picture"] is not None) == [
        0,
        0.1,
        0.2,
        0.3,
        0.9,
    ]
    assert "first 11 of 15 photos" in page["notes"][1]
    assert "5 photos have a picture" in page["notes"][2]


def test_even_noise_gets_a_thumbnail_and_it_is_made_once(tmp_path):
    noise = np.random.default_rng(0).integers(0, 2, (224, 224, 3), np.uint8) * 255
    Image.fromarray(noise).save(tmp_path / "noise.png")
    (tmp_path / "broken.png").write_text("not a photo")
    photos = [PhotoFile(tmp_path / name) for name in ("broken.png", "noise.png", "absent.png")]
    digests = digest_photos(photos, {})
    broken, made, absent = thumbnails.jpegs(photos, digests, 224)
    assert (broken, absent) == (None, None)
    assert len(made) <= 224**2 / thumbnails.PIXELS_A_BYTE
    assert np.asarray(Image.open(io.BytesIO(made))).mean() == pytest.approx(noise.mean(), abs=5)
    (tmp_path / "noise.png").unlink()
    assert thumbnails.jpegs(photos, digests, 224)[1] == made


@pytest.mark.parametrize(
    ("names", "short"),
    [
        (["/home/me/a.jpg"], ["a.jpg"]),
        (["/home/me/x/a.jpg", "/home/me/y/a.jpg"], ["x/a.jpg", "y/a.jpg"]),
        (["/home/me/a.jpg", "/mnt/b.jpg", "sub/c.jpg"], ["a.jpg", "b.jpg", "sub/c.jpg"]),
        ([r"C:\Users\me\x\a.jpg", r"C:\Users\me\b.jpg"], ["x/a.jpg", "b.jpg"]),
        ([r"C:\Users\me\a.jpg", r"\\server\share\me\b.jpg"], ["a.jpg", "b.jpg"]),
        (["../../home/me/a.jpg", "b.jpg"], ["a.jpg", "b.jpg"]),
        ([], []),
    ],
)
def test_names_hold_no_absolute_path(names, short):
    assert short_names(names) == short
