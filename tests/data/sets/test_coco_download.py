import concurrent.futures
import io
import pathlib
import shutil
import socket
import sys
import threading
import types
import zipfile

import pytest

from phrasecap_jax.data.readers import ReadOptions, read_dataset
from phrasecap_jax.data.sets import coco_download, downloading, tfds_records
from phrasecap_jax.errors import UserError

pytest.importorskip("array_record")

ADVICE = r".*set --config\.data\.path"


@pytest.fixture
def read(mirror, tmp_path):
    def read_coco(**options):
        return read_dataset(
            "coco", ReadOptions(**{"download_dir": str(tmp_path), "coco_mirror": mirror.url} | options)
        )

    return read_coco


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(downloading, "PATIENCE_SECONDS", 0.1)


def assert_is_coco(dataset, truth):
    examples = [example for examples in dataset.splits.values() for example in examples]
    assert [[e.id for e in examples] for examples in dataset.splits.values()] == [
        [1, 2, 3, 4],
        [5, 6],
        [7, 8],
    ]
    assert [e.captions for e in examples] == [truth[e.id].captions for e in examples]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda e: e.photo.read(), examples * 4)) == [
            truth[e.id].photo.read() for e in examples * 4
        ]


def test_download_then_a_warm_run(read, mirror, coco_truth, tmp_path, monkeypatch, caplog, capsys):
    (tmp_path / "tfds/phrasecap_coco/incomplete.killed_1.0.0").mkdir(parents=True)
    dataset = read()
    assert_is_coco(dataset, coco_truth)
    assert dataset.provenance == {"name": "coco", "split": "karpathy", "restval": False}
    assert dataset.splits["val"][0].photo.name == "COCO_val2014_000000000005.jpg"
    assert len({example.photo.stamp() for example in dataset.splits["train"]}) == 4
    assert "MB to fetch" in caplog.text
    assert not capsys.readouterr().out
    assert not [*tmp_path.rglob("*.zip"), *tmp_path.rglob("incomplete*")]
    assert "tensorflow" not in sys.modules

    mirror.requests.clear()
    monkeypatch.delattr(tfds_records, "_scan")
    assert read() == read(path=str(tmp_path / "tfds")) == dataset
    assert [example.id for example in read(restval=True).splits["train"]] == [1, 2, 3, 4, 9, 10]
    assert not mirror.requests


def test_tfds_itself_reads_what_was_prepared(read, tmp_path):
    read()
    source = (
        tfds_records.import_tfds()
        .builder_from_directory(tmp_path / "tfds/phrasecap_coco/1.0.0")
        .as_data_source("val")
    )
    assert [(record["image/id"], record["image"].shape) for record in source] == [
        (5, (8, 8, 3)),
        (6, (8, 8, 3)),
    ]


def test_two_runs_at_once_download_once(read, mirror):
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: read(), range(2))
    assert first == second
    assert len(mirror.requests) == 6  # each file's size, then the file


def test_a_stalled_download_gives_up(mirror, tmp_path, monkeypatch):
    mirror.faults["val2014.zip"] = "stall"
    monkeypatch.setattr(downloading, "STALL_SECONDS", 0.2)
    with pytest.raises(downloading.DownloadError, match="timed out"):
        downloading.download(f"{mirror.url}/val2014.zip", tmp_path / "zip", len(mirror.files["val2014.zip"]))


@pytest.mark.parametrize("resumes", [True, False])
def test_a_cut_download_resumes(resumes, read, mirror, coco_truth):
    mirror.faults["val2014.zip"], mirror.resumes = "cut", resumes
    with pytest.raises(UserError, match=r"val2014\.zip: the connection closed after 500 of" + ADVICE):
        read()
    mirror.faults.clear()
    mirror.requests.clear()
    assert_is_coco(read(), coco_truth)
    assert mirror.requests[3:] == [("val2014.zip", "bytes=500-")]


def test_a_damaged_download_is_fetched_again(read, mirror, coco_truth):
    whole = mirror.files["train2014.zip"]
    mirror.files["train2014.zip"] = whole[:300] + b"\xaa" * 20 + whole[320:]
    with pytest.raises(UserError, match=r"train2014\.zip: the file arrived damaged"):
        read()
    mirror.files["train2014.zip"] = whole
    assert_is_coco(read(), coco_truth)


def test_without_a_mirror_the_checksum_must_match(read, mirror, monkeypatch):
    monkeypatch.setattr(coco_download, "ARCHIVES", {f"{mirror.url}/val2014.zip": "0" * 64})
    with pytest.raises(UserError, match="arrived damaged"):
        read(coco_mirror="")


def test_a_missing_file_stops_the_run_before_any_download(read, mirror, tmp_path):
    del mirror.files["val2014.zip"]
    with pytest.raises(UserError, match=r"val2014\.zip: HTTP Error 404" + ADVICE):
        read()
    assert not list(tmp_path.rglob("*.zip"))


def test_a_silent_server(read, mirror, impatient):
    mirror.faults["train2014.zip"] = "hang"
    with pytest.raises(UserError, match="no answer in" + ADVICE):
        read()


def test_a_refused_connection(read):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="Could not download COCO" + ADVICE):
            read(coco_mirror=f"http://127.0.0.1:{closed.getsockname()[1]}")


@pytest.mark.parametrize(("seconds", "message"), [(0, "Name not known"), (None, "no answer in")])
def test_a_name_look_up_that_fails_or_hangs(seconds, message, read, monkeypatch, request):
    finished = threading.Event()
    if seconds is None:
        request.getfixturevalue("impatient")

    def fail(*arguments):
        finished.wait(seconds)
        raise socket.gaierror("Name not known")

    monkeypatch.setattr(socket, "getaddrinfo", fail)
    with pytest.raises(UserError, match=message + ADVICE):
        read()
    finished.set()


def test_too_little_disk(read, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: types.SimpleNamespace(free=10))
    with pytest.raises(UserError, match=r"free\. Set --config\.data\.download_dir"):
        read()


def test_a_photo_missing_from_its_zip_is_a_missing_photo(read, mirror):
    empty = io.BytesIO()
    zipfile.ZipFile(empty, "w").close()
    mirror.files["val2014.zip"] = empty.getvalue()
    with pytest.raises(FileNotFoundError, match="COCO_val2014_000000000005"):
        read().splits["val"][0].photo.read()


def test_a_damaged_shard(read):
    photo = read().splits["val"][0].photo
    pathlib.Path(photo.shard).write_bytes(b"damaged")
    with pytest.raises(OSError, match="damaged"):
        photo.read()
    with pytest.raises(UserError, match=r"phrasecap_coco-val.* is missing or damaged"):
        read()
