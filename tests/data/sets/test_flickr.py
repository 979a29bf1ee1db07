import json

import pytest

from phrasecap_jax.data.readers import ReadOptions, read_dataset
from phrasecap_jax.errors import UserError

TOKENS = "".join(f"{n}.jpg#{k}\tcaption {k} of {n}\n" for n in range(16) for k in range(2))


def read(name, path, **options):
    return read_dataset(name, ReadOptions(path=str(path), **options))


def ids(dataset):
    return [[example.id for example in examples] for examples in dataset.splits.values()]


def karpathy_json(*splits):
    images = [
        {"filename": f"{n}.jpg", "split": split, "sentences": [{"tokens": ["a", "dog"]}]}
        for n, split in enumerate(splits)
    ]
    return json.dumps({"dataset": "mine", "images": images})


def test_flickr8k_as_its_two_zips_unpack(write, tmp_path):
    captions = write("Flickr8k_text/Flickr8k.token.txt", TOKENS)
    write("Flickr8k_Dataset/Flicker8k_Dataset/2.jpg", "photo")
    write("Flickr8k_text/Flickr_8k.trainImages.txt", "1.jpg\n0.jpg\n1.jpg\nunknown.jpg\n")
    write("Flickr8k_text/Flickr_8k.devImages.txt", "2.jpg\n")
    with pytest.raises(UserError, match=r"Flickr_8k\.testImages\.txt is missing"):
        read("flickr8k", tmp_path)
    write("Flickr8k_text/flickr_8k.testimages.txt", "3.jpg\n")
    for path in (tmp_path, captions.parent, captions):
        dataset = read("flickr8k", path)
        assert ids(dataset) == [["0.jpg", "1.jpg"], ["2.jpg"], ["3.jpg"]]
        assert (dataset.provenance, dataset.uncaptioned_images) == (
            {"name": "flickr8k", "split": "official"},
            1,
        )
        assert dataset.splits["val"][0].photo.read() == b"photo"
        assert dataset.splits["val"][0].captions == ("caption 0 of 2", "caption 1 of 2")
    write("Flickr8k_text/Flickr_8k.devImages.txt", "0.jpg\n")
    with pytest.raises(UserError, match=r"0\.jpg is in both train and val"):
        read("flickr8k", tmp_path)


def test_kaggles_flickr8k_gets_a_recorded_random_split(write, tmp_path, caplog):
    rows = [f"{n}.jpg,A dog , running" for n in range(16)] + ["2258277193_586949ec62.jpg.1,No photo"]
    write("captions.txt", "\n".join(["image,caption", *rows]))
    for n in range(16):
        write(f"Images/{n}.jpg", str(n))
    dataset = read("flickr8k", tmp_path, split_seed=3)
    assert list(map(len, ids(dataset))) == [12, 2, 2]
    assert dataset.provenance["split"] == "random, seed 3"
    assert "split is random" in caplog.text
    for example in dataset.splits["test"]:
        assert (f"{int(example.photo.read())}.jpg", example.captions) == (example.id, ("A dog , running",))


def test_flickr30k_takes_its_split_from_what_lies_beside_it(write, tmp_path):
    write("results_20130124.token", TOKENS)
    write("dataset_flickr30k.json", karpathy_json("test", "train", "val"))
    dataset = read("flickr30k", tmp_path)
    assert (ids(dataset), dataset.provenance["split"]) == ([["1.jpg"], ["2.jpg"], ["0.jpg"]], "karpathy")
    assert dataset.splits["train"][0].captions[0] == "caption 0 of 1"
    for number, split in enumerate(("train", "val", "test")):
        write(f"{split}.txt", f"{number}\n")
    assert ids(read("flickr30k", tmp_path)) == [["0.jpg"], ["1.jpg"], ["2.jpg"]]


def test_any_karpathy_file(write, tmp_path):
    path = write("set/dataset_mine.json", karpathy_json("train", "restval", "Validation", "test"))
    write("set/0.jpg", "beside")
    write("images/0.jpg", "unrelated")
    dataset = read("karpathy", path.parent, restval=True)
    assert ids(dataset) == [["0.jpg", "1.jpg"], ["2.jpg"], ["3.jpg"]]
    assert dataset.provenance == {"name": "mine", "split": "karpathy", "restval": True}
    assert (dataset.splits["train"][0].photo.read(), dataset.splits["val"][0].captions) == (
        b"beside",
        ("a dog",),
    )
    assert (
        read("karpathy", path, images=str(tmp_path / "images")).splits["train"][0].photo.read()
        == b"unrelated"
    )
    with pytest.raises(UserError, match=r"data\.images=.*not a folder"):
        read("karpathy", path, images=str(tmp_path / "absent"))
    other = write("set/dataset_other.json", karpathy_json("train", "holdout"))
    with pytest.raises(UserError, match=r"dataset_mine\.json and dataset_other\.json"):
        read("karpathy", path.parent)
    with pytest.raises(UserError, match=r"1\.jpg is 'holdout'"):
        read("karpathy", other)


@pytest.mark.parametrize(
    ("name", "sizes"), [("flickr8k", [6000, 1000, 1000]), ("flickr30k", [29000, 1014, 1000])]
)
def test_real_sets(name, sizes, real_data):
    dataset = read(name, real_data / name)
    assert list(map(len, ids(dataset))) == sizes
    assert {len(example.captions) for examples in dataset.splits.values() for example in examples} == {5}


def test_flickr30ks_two_caption_files_agree(real_data):
    token, kaggle = (
        read("flickr30k", real_data / "formats" / name) for name in ("results_20130124.token", "results.csv")
    )
    assert token == kaggle
    assert sum(len(example.captions) for examples in token.splits.values() for example in examples) == 10
