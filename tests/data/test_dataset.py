import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasecap_jax.data.dataset import Example, PhotoFile, build_dataset, random_split
from phrasecap_jax.data.readers import READERS, ReadOptions, read_dataset
from phrasecap_jax.errors import UserError


def example(name, *captions):
    return Example(name, PhotoFile(f"photos/{name}"), captions)


def test_empty_captions_and_their_images_are_dropped_named_and_counted(caplog):
    train = [
        example("b", " A\tdog\n runs. ", " ... ", "犬"),
        example("c", "", "_"),
        example("a", "7"),
        example("d"),
    ]
    dataset = build_dataset({"train": train, "val": [example("e", " ")], "test": [example("f")]}, {})
    assert dataset.splits == {
        "train": [example("a", "7"), example("b", "A dog runs.", "犬")],
        "val": [],
        "test": [example("f")],
    }
    assert (dataset.empty_captions, dataset.uncaptioned_images) == (4, 3)
    assert "of b, c, c, e." in caplog.text
    assert "no caption: c, d, e." in caplog.text


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ({"train": [example("a", "x")], "test": [example("a", "y")]}, "a is in both train and test"),
        ({"train": [example("a", "x"), example("a", "y")]}, "a is twice in train"),
        (
            {"train": [example("a", "x")], "val": [Example(7, PhotoFile("photos/a"), ("y",))]},
            "photos/a is in both train and val",
        ),
        ({"train": [example("a", "")]}, "no image with a caption"),
    ],
)
def test_refusals(splits, message):
    with pytest.raises(UserError, match=message):
        build_dataset(splits, {})


@given(st.permutations(range(30)), st.integers(0, 99))
def test_random_split_is_a_partition_that_ignores_row_order(order, seed):
    splits = random_split([example(str(n), "a dog" * (n < 20)) for n in order], seed, val=4, test=3)
    assert splits == random_split(
        [example(str(n), "a dog" * (n < 20)) for n in range(30)], seed, val=4, test=3
    )
    assert [len(splits[split]) for split in ("train", "val", "test")] == [23, 4, 3]
    assert all(int(e.id) < 20 for e in splits["val"] + splits["test"])
    assert len({e.id for examples in splits.values() for e in examples}) == 30
    assert splits != random_split(
        [example(str(n), "a dog" * (n < 20)) for n in order], seed + 1, val=4, test=3
    )


def test_stamp_follows_the_file(write):
    path = write("a.jpg", "one")
    photo = PhotoFile(path)
    before = photo.stamp()
    assert (photo.read(), PhotoFile(str(path)).stamp()) == (b"one", before)
    os.utime(path, ns=(1, 1))
    assert photo.stamp() != before
    path.unlink()
    for use in (photo.read, photo.stamp):
        with pytest.raises(FileNotFoundError):
            use()


def test_unknown_data_set():
    with pytest.raises(UserError, match=r"'cocoa'.*flickr8k"):
        read_dataset("cocoa", ReadOptions())


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("flickr8k", "Flickr8k.token.txt"),
        ("flickr30k", "results.csv"),
        ("coco", "captions_train2014.json"),
        ("pascal_sentence", "index.html"),
        ("iapr_tc12", "annotations_complete_eng"),
        ("sbu", "SBU_captioned_photo_dataset_captions.txt"),
        ("karpathy", "dataset.json"),
    ],
)
def test_a_wrong_path_says_what_was_looked_for(name, wanted, tmp_path):
    for path in (tmp_path, tmp_path / "absent", *([] if name == "coco" else [""])):
        with pytest.raises(UserError, match=f"data.path.*{wanted}"):
            read_dataset(name, ReadOptions(path=str(path)))


def test_readers_load_no_heavy_library():
    script = (
        "import pkgutil, sys, phrasecap_jax.data.caption_files\n"
        f"list(map(pkgutil.resolve_name, {list(READERS.values())}))\n"
        "print(sys.modules.keys() & {'jax', 'scipy', 'tensorflow_datasets'})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_split_goes_by_any_usual_name_and_no_other():
    one, other = ([Example(name, PhotoFile(name), ("A dog.",))] for name in "ab")
    assert build_dataset({"Training": one, "dev": other}, {}).splits == {
        "train": one,
        "val": other,
        "test": [],
    }
    for name in ("extra", "valid"):
        with pytest.raises(UserError, match=f"not val, {name}"):
            build_dataset({"val": one, name: other}, {})
