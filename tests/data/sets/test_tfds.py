import contextlib
import json
import random
import struct

import numpy as np
import pytest

from phrasecap_jax.data.readers import ReadOptions, read_dataset
from phrasecap_jax.data.sets.tfds_records import import_tfds
from phrasecap_jax.errors import UserError
from tests.data.damaged import damaged

pytest.importorskip("array_record")
tfds = import_tfds()


class ToyCaptions(tfds.core.GeneratorBasedBuilder):
    """Two records for each of 20 photos, with no ids and only a train split."""

    VERSION = "1.0.0"

    def _info(self):
        features = {"picture": tfds.features.Image(), "text": tfds.features.Text(), "likes": np.int64}
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        for n in range(40):
            yield n, {"picture": b"%d" % (n // 2), "text": f"caption {n}", "likes": n}


@pytest.fixture
def read(tmp_path):
    fields = {"tfds_name": "toy_captions", "tfds_image_field": "picture", "tfds_caption_field": "text"}
    return lambda **options: read_dataset("tfds", ReadOptions(download_dir=str(tmp_path), **fields | options))


def test_a_registered_set_is_prepared_grouped_by_photo_and_split(read, tmp_path, capsys):
    dataset = read()
    assert not capsys.readouterr().out
    assert list(map(len, dataset.splits.values())) == [16, 2, 2]
    assert dataset.provenance == {
        "name": "toy_captions",
        "split": "official, with val and test drawn from train, seed 0",
    }
    for example in dataset.splits["train"]:
        n = int(example.photo.read())
        assert set(example.captions) == {f"caption {2 * n}", f"caption {2 * n + 1}"}
    assert read() == read(path=str(tmp_path / "tfds/toy_captions/1.0.0"), tfds_name="") == dataset
    assert sum(map(len, read(tfds_id_field="likes").splits.values())) == 40
    for field in ("caption", "likes"):
        with pytest.raises(UserError, match=f"tfds_caption_field={field} .* likes, picture, text"):
            read(tfds_caption_field=field)


@pytest.mark.parametrize(
    ("name", "message"), [("", "Set --config.data.tfds_name"), ("toy_caption", "not found"), ("a b", "a b")]
)
def test_wrong_names(name, message, read):
    with pytest.raises(UserError, match=message):
        read(tfds_name=name)


def as_tfrecords(builder, split):
    records = builder.as_data_source(split, deserialize_method=tfds.decode.DeserializeMethod.RAW_BYTES)
    return b"".join(struct.pack("<QI", len(record), 0) + record + bytes(4) for record in records)


@pytest.mark.parametrize("form", ["array_record", "tfrecord"])
def test_a_damaged_set_is_read_or_refused_in_words(form, read, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)  # which would take most of the time
    read()
    folder = tmp_path / "tfds/toy_captions/1.0.0"
    if form == "tfrecord":
        records = as_tfrecords(tfds.builder_from_directory(folder), "train")
        (folder / "toy_captions-train.tfrecord-00000-of-00001").write_bytes(records)
        next(folder.glob("*.array_record-*")).unlink()
        info = folder / "dataset_info.json"
        info.write_text(info.read_text().replace("array_record", "tfrecord"))
    sound = {path: path.read_bytes() for path in sorted(folder.iterdir())}
    assert len(read(path=str(folder)).splits["train"]) == 16
    for seed in range(40):
        victim = (draw := random.Random(seed)).choice(list(sound))
        victim.write_bytes(damaged(sound[victim], victim.suffix, draw))
        with contextlib.suppress(UserError):  # any other exception fails the test
            for example in read(path=str(folder) * (seed % 4 > 0)).splits["val"]:
                with contextlib.suppress(OSError):  # which the pipeline reports as an unreadable photo
                    example.photo.read()
        victim.write_bytes(sound[victim])


def test_the_users_coco_captions_in_tfrecord_files_is_reused(mirror, coco_truth, tmp_path, write):
    """Rewrites our own records as the stock builder would store them."""
    options = ReadOptions(download_dir=str(tmp_path / "first"), coco_mirror=mirror.url)
    read_dataset("coco", options)
    ours = tfds.builder_from_directory(tmp_path / "first/tfds/phrasecap_coco/1.0.0")
    stock = "tensorflow_datasets/coco_captions/2014/1.1.0"
    info = json.loads((ours.data_path / "dataset_info.json").read_text())
    info |= {"name": "coco_captions", "configName": "2014", "version": "1.1.0", "fileFormat": "tfrecord"}
    write(f"{stock}/dataset_info.json", json.dumps(info))
    write(f"{stock}/features.json", (ours.data_path / "features.json").read_bytes())
    for split in ours.info.splits:
        framed = as_tfrecords(ours, split)
        shard = write(f"{stock}/coco_captions-{split}.tfrecord-00000-of-00001", framed)

    mirror.files.clear()
    options = ReadOptions(download_dir=str(tmp_path / "second"), coco_mirror=mirror.url)
    test = read_dataset("coco", options).splits["test"]
    assert [(e.id, e.photo.read(), e.captions) for e in test] == [
        (n, coco_truth[n].photo.read(), coco_truth[n].captions) for n in (7, 8)
    ]
    shard.write_bytes(framed[:-10])
    with pytest.raises(UserError, match="runs past the end"):
        read_dataset("coco", options)
