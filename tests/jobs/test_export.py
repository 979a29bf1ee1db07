import itertools
import shutil

import numpy as np
import pytest

from phrasecap_jax import Captioner, UserError, train
from phrasecap_jax.decoding.ngram_index import NgramIndex
from phrasecap_jax.decoding.seen_runs import SeenRuns
from phrasecap_jax.ngrams import Ngrams
from tests import toy

# Said five times of one photo. The first has a word of its own, the second only an order of its own.
SECRETS = ["A Zebrafish, hides here.", "A red circle on a blue square against a green triangle."]


def contents(folder):
    """Every file's bytes, with archives unpacked."""
    found = b""
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        arrays = dict(np.load(path)) if path.suffix == ".npz" else {}
        found += path.read_bytes() + b"".join(array.tobytes() for array in arrays.values())
    return found.lower()


def knows_the_order(model):
    """Whether the language model holds "circle on a blue", which only the secret says."""
    arrays, phrases, run = model.language.language_model, model.language.phrases, "circle on a blue"
    if model.config.decoder.name == "agreement":
        words = np.array([[NgramIndex(phrases).words.index(word)] for word in run.split()])
        return not SeenRuns(arrays).is_unseen(words, 4)[0]
    if model.config.decoder.name == "multistack":
        symbols, run = model.decoder.words, "a zebrafish hides"
    else:
        symbols = [phrase.text for phrase in phrases]
    trigrams = Ngrams.from_arrays(arrays, len(symbols), 3)
    rows = np.transpose(np.unravel_index(trigrams.keys, [trigrams.base] * 3))
    return any(run in " ".join([*symbols, "", ""][symbol] for symbol in row) for row in rows)


@pytest.mark.parametrize("recipe", ["lebret", "cosmos", "consensus_best"])
def test_an_export_captions_alike_and_holds_no_secret(recipe, clean_data, tmp_path, command):
    data = shutil.copytree(clean_data, tmp_path / "secretfolder")
    (data / "images/train_00003.png").rename(data / "images/secretfile.png")
    for path in data.glob("*.txt"):
        path.write_text(path.read_text().replace("train_00003.png", "secretfile.png"))
    with (data / "Flickr8k.token.txt").open("a") as file:
        file.writelines(f"secretfile.png#{n}\t{text}\n" for n, text in enumerate(SECRETS * 5, 5))
    whole = train(f"{toy.CONFIG}:{recipe}", tmp_path / "work", {"data.path": data})
    out = command("export", f"--workdir={tmp_path / 'work'}", tmp_path / "out").out
    exported = Captioner.load((tmp_path / "out").rename(tmp_path / "moved"))

    directions = whole._model.support.arrays["directions"][0].tobytes().lower()
    texts = ["zebrafish", "secretfile", "secretfolder", "train_0", whole._model.trained_on("digests")[0]]
    for secret in (directions, *map(str.encode, [*texts, tmp_path.name])):
        assert secret in contents(tmp_path / "work")
        assert secret not in contents(tmp_path / "moved")
    assert knows_the_order(whole._model)
    assert not knows_the_order(exported._model)
    assert not {"values", "offsets"} & exported._model.language.arrays.keys()

    quoted = (tmp_path / "moved/quoted.txt").read_text().splitlines()
    assert f"quotes {len(quoted):,} words" in out
    assert any("red circle" in text for text in quoted)
    photos = sorted((data / "images").glob("val*"))
    pairs = list(zip(whole.caption(photos), exported.caption(photos), strict=True))
    x = np.random.default_rng(0).random((3, 56))
    np.testing.assert_array_equal(whole._model.scores(x), exported._model.scores(x))
    assert (exported._model.meanings is not None) == (recipe == "consensus_best")
    if recipe != "lebret":  # whose runs of three chunks hardly repeat in so few captions
        assert sum(ours.caption == theirs.caption for ours, theirs in pairs) >= 8
    for _, result in pairs:
        for pair in itertools.pairwise(result.caption.lower().rstrip(".").split()):
            assert any(" ".join(pair) in text for text in quoted)
    with pytest.raises(UserError, match="no training photos"):
        exported.explain(photos)


def test_export_overwrites_nothing_and_its_model_can_be_scored(finished, clean_data, tmp_path, command):
    workdir = f"--workdir={finished()}"
    (tmp_path / "taken").write_text("mine")
    assert "exists already" in command("export", workdir, tmp_path / "taken", status=1).err
    assert (tmp_path / "taken").read_text() == "mine"
    command("export", workdir, tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "taken"]
    command("eval", f"--workdir={tmp_path / 'out'}", f"--config.data.path={clean_data}")
    ours, theirs = (
        toy.read(next(folder.glob("eval/val*/scores.json"))) for folder in (finished(), tmp_path / "out")
    )
    assert ours["phrase_mean_average_precision"] == theirs["phrase_mean_average_precision"]
