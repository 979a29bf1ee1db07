import json
import shutil

import pytest

from phrasecap_jax.data.readers import ReadOptions, read_dataset
from phrasecap_jax.errors import UserError

KARPATHY = [[1, 2, 3, 4], [5, 6], [7, 8]]


@pytest.fixture
def read(coco_truth):
    def read_and_check(path, **options):
        dataset = read_dataset("coco", ReadOptions(path=str(path), **options))
        for example in (example for examples in dataset.splits.values() for example in examples):
            assert example.photo.read() == coco_truth[example.id].photo.read()
            assert example.captions == coco_truth[example.id].captions
        return [
            [example.id for example in examples] for examples in dataset.splits.values()
        ], dataset.provenance

    return read_and_check


@pytest.fixture
def folder(coco_layout, tmp_path):
    return shutil.copytree(coco_layout / "karpathy", tmp_path / "coco")


@pytest.mark.parametrize(
    "path", ["", "dataset_coco.json", "annotations", "annotations/captions_val2014.json"]
)
def test_karpathys_split(path, read, coco_layout):
    path = coco_layout / "karpathy" / path
    assert read(path) == (KARPATHY, {"name": "coco", "split": "karpathy", "restval": False})
    ids, provenance = read(path, restval=True)
    assert (ids, provenance["restval"]) == ([[1, 2, 3, 4, 9, 10], [5, 6], [7, 8]], True)


def test_official_files_alone_split_the_val_set(read, coco_layout):
    (train, val, test), provenance = read(coco_layout / "official", split_seed=4)
    assert (train, len(val), sorted(val + test)) == ([1, 2, 3, 4], 3, [5, 6, 7, 8, 9, 10])
    assert provenance["split"] == "train2014, with val and test drawn from val2014, seed 4"


def test_karpathys_test_photos_do_not_train_though_they_are_in_train2017(read, folder, coco_truth, write):
    for name in ("train2014", "val2014", "annotations"):
        shutil.rmtree(folder / name)
    for part, numbers in (("train2017", range(1, 9)), ("val2017", (9, 10))):
        images = [{"id": n, "file_name": f"{n:012}.jpg"} for n in numbers]
        annotations = [{"image_id": n, "caption": f" {c}\n"} for n in numbers for c in coco_truth[n].captions]
        path = write(
            f"coco/annotations/captions_{part}.json",
            json.dumps({"images": images, "annotations": annotations}),
        )
        for n in numbers:
            write(f"coco/images/{part}/{n:012}.jpg", coco_truth[n].photo.read())
    assert read(folder)[0] == read(path)[0] == KARPATHY


def test_photos_elsewhere_in_one_folder(read, folder, tmp_path):
    (tmp_path / "flat").mkdir()
    for photo in list(folder.glob("*/*.jpg")):
        photo.rename(tmp_path / "flat" / photo.name)
    assert read(folder, images=str(tmp_path / "flat"))[0] == KARPATHY
    missing = read_dataset("coco", ReadOptions(path=str(folder))).splits["val"][0].photo
    with pytest.raises(FileNotFoundError, match="COCO_val2014_000000000005"):
        missing.read()


def test_test_server_images_have_no_references(folder, write):
    options = ReadOptions(path=str(folder), coco_test_server="test2014")
    with pytest.raises(UserError, match=r"image_info_test2014\.json is needed"):
        read_dataset("coco", options)
    name = "COCO_test2014_000000000077.jpg"
    write(
        "coco/annotations/image_info_test2014.json", json.dumps({"images": [{"id": 77, "file_name": name}]})
    )
    write(f"coco/test2014/{name}", "photo")
    dataset = read_dataset("coco", options)
    assert [(e.id, e.photo.read(), e.captions) for e in dataset.splits["test"]] == [(77, b"photo", ())]
    assert (len(dataset.splits["val"]), dataset.provenance["test_server"]) == (2, "test2014")
    splits = read_dataset("coco", ReadOptions(path=str(folder), coco_test_server="val2014")).splits
    assert (splits["val"], [example.id for example in splits["test"]]) == ([], [5, 6, 7, 8, 9, 10])


def test_an_image_in_both_official_files(folder):
    (folder / "dataset_coco.json").unlink()
    shutil.copy(folder / "annotations/captions_val2014.json", folder / "annotations/captions_train2014.json")
    with pytest.raises(UserError, match="is in both train and"):
        read_dataset("coco", ReadOptions(path=str(folder)))


def test_real_files(real_data):
    dataset = read_dataset(
        "coco", ReadOptions(path=str(real_data / "coco" / "karpathy_test_references.json.gz"))
    )
    assert (list(map(len, dataset.splits.values())), dataset.provenance["split"]) == (
        [3750, 625, 625],
        "random, seed 0",
    )
    (example,) = read_dataset("coco", ReadOptions(path=str(real_data / "formats"))).splits["test"]
    assert (example.id, example.captions[0]) == (
        391895,
        "A man with a red helmet on a small moped on a dirt road.",
    )
