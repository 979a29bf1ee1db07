import contextlib
import gzip
import io
import json
import random
import zipfile

import numpy as np
import openpyxl
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from phrasecap_jax import files
from phrasecap_jax.data import feature_files, sheets, tables, text_files, workbooks
from phrasecap_jax.data.caption_files import read_captions
from phrasecap_jax.data.feature_files import read_features
from phrasecap_jax.data.images import UnreadablePhoto, decode_photo
from phrasecap_jax.data.photo_names import NameIndex
from phrasecap_jax.data.readers import ReadOptions, read_dataset
from phrasecap_jax.errors import UserError
from tests.data.damaged import CASES, CSV, IDS, ROWS, SBU, caption_into, damaged, lay_out, saved, workbook


def captions(path, reader="custom"):
    splits = read_dataset(reader, ReadOptions(path=str(path))).splits
    return {example.id: example.captions for split in splits.values() for example in split}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", CASES)
def test_a_damaged_file_is_read_or_refused_in_words(case, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)  # which would take most of the time
    sound = lay_out(case, tmp_path)

    @settings(max_examples=3 if case == "mat" else 15)  # each .mat file takes a process
    @given(st.sampled_from(list(sound)), st.integers())
    def check(victim, seed):
        for path, content in sound.items():
            path.write_bytes(
                damaged(content, path.suffix, random.Random(seed)) if path == victim else content
            )
        with contextlib.suppress(UserError):  # any other exception fails the test
            CASES[case][1](tmp_path)

    check()


def test_a_caption_may_have_20_000_characters(write):
    assert captions(write("s.csv", "file,caption\na.jpg," + "x" * 20_000)) == {"a.jpg": ("x" * 20_000,)}
    for name, before, reader, where in [
        ("s.csv", "file,caption\na.jpg,", "custom", "s.csv, line 2"),
        ("s.txt", "A dog.\n", "custom", "sentence 2"),
        ("captions.txt", "a.jpg\t", "flickr8k", "a.jpg"),
    ]:
        with pytest.raises(
            UserError, match=f"{where}: the caption .* 20,001 characters, over the limit of 20,000"
        ):
            captions(write(name, before + "x" * 20_001), reader)


def test_json_may_nest_100_levels(write):
    def nested(levels):
        return write(
            "s.json", '{"file": "a.jpg", "caption": "A dog.", "x": ' + "[" * levels + "]" * levels + "}"
        )

    assert captions(nested(99)) == {"a.jpg": ("A dog.",)}
    for levels in (100, 100_000):
        with pytest.raises(UserError, match="nesting is over the limit of 100 levels"):
            captions(nested(levels))


BOOK = workbook([("file", "caption", "split"), *((name, "A dog.") for name in IDS)])


@pytest.mark.parametrize(
    ("module", "limit", "size", "name", "content"),
    [
        (text_files, "MAX_TEXT_BYTES", len(CSV.encode()), "s.csv", CSV),
        (text_files, "MAX_TEXT_BYTES", len(CSV.encode()), "s.csv.gz", gzip.compress(CSV.encode())),
        (text_files, "MAX_LINES", 4, "s.csv", CSV),
        (tables, "MAX_COLUMNS", 3, "s.csv", CSV.replace("split", "split,,,")),
        (sheets, "MAX_COLUMNS", 2, "s.json", json.dumps([{"file": name, "text": "A dog."} for name in IDS])),
        (workbooks, "MAX_WORKSHEET_ROWS", 4, "s.xlsx", BOOK),
        (
            workbooks,
            "MAX_TEXT_BYTES",
            sum(m.file_size for m in zipfile.ZipFile(io.BytesIO(BOOK)).filelist),
            "s.xlsx",
            BOOK,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_sheet_is_read_up_to_each_limit(module, limit, size, name, content, write, monkeypatch):
    monkeypatch.setattr(module, limit, size)
    path = write(name, content)
    assert list(captions(path)) == IDS
    monkeypatch.setattr(module, limit, size - 1)
    with pytest.raises(UserError, match=f"{name}.* over the limit of {size - 1:,}"):
        captions(path)


def test_only_features_that_must_be_unpacked_have_a_limit(write, monkeypatch):
    monkeypatch.setattr(feature_files, "MAX_UNPACKED_FEATURES", ROWS.nbytes - 1)
    assert read_features(write("f.npz", saved(np.savez, ids=IDS, features=ROWS)))[0] == IDS
    for path in (
        write("f.npz", saved(np.savez_compressed, ids=IDS, features=ROWS)),
        write("f.mat", saved(scipy.io.savemat, {"feats": ROWS})),
    ):
        with pytest.raises(UserError, match="has 24 bytes when unpacked, over the limit of 23"):
            read_features(path)


@pytest.mark.parametrize("shape", [b"(3, 2, }   ", b"(9999999,2)}"])
def test_a_damaged_array_header(shape, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "f.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("features.npy", saved(np.save, ROWS).replace(b"(3, 2), }".ljust(len(shape)), shape))
    for read in (read_features, files.read_arrays):
        with pytest.raises(UserError, match=r"f\.npz is damaged"):
            read(path)


def test_a_photo_may_have_100_000_pixels_a_side():
    assert decode_photo(saved(Image.new("L", (1, 100_000), 7).save, "PNG"), 2).tolist() == [[[7] * 3] * 2] * 2
    with pytest.raises(UnreadablePhoto, match="1 x 100001 is over the limit of 100,000 pixels a side"):
        decode_photo(saved(Image.new("L", (1, 100_001)).save, "PNG"), 2)


def test_formatting_does_not_widen_a_worksheet(tmp_path):
    book = openpyxl.load_workbook(
        io.BytesIO(workbook([("file", "caption"), *((f"{n}.jpg", "A dog.") for n in range(40))]))
    )
    book.active["XFD35"].number_format = "0.0"
    book.save(path := tmp_path / "s.xlsx")
    (rows,) = workbooks.worksheets(path).values()
    assert [row.cells for row in rows[1:]] == [[f"{n}.jpg", "A dog."] for n in range(40)]


def test_half_an_emoji_is_dropped(write):
    assert captions(write("s.json", r'{"file": "a.jpg", "caption": "A dog \ud83d"}')) == {"a.jpg": ("A dog",)}


@pytest.mark.parametrize("name", [r"a\u0000.jpg", r"a\ud83d.jpg"])
def test_a_name_that_no_file_can_have(name, write):
    with pytest.raises(UserError, match="cannot be a photo's name"):
        captions(write("s.json", f'{{"file": "{name}", "caption": "A dog."}}'))


def test_a_name_whose_bytes_are_not_utf8_is_split_like_any_other(write):
    path = write("s.json", json.dumps({"image_urls": ["1/\udce9.jpg"], "captions": ["A dog."]}))
    assert captions(path, "sbu") == {"\udce9.jpg": ("A dog.",)}


def test_a_sheet_with_karpathys_keys_keeps_its_others(write):
    record = {"file": "a.jpg", "caption": "A dog.", "raw": "a dog", "tokens": ["a", "dog"]}
    assert captions(write("s.json", json.dumps([record]))) == {"a.jpg": ("A dog.",)}


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_captions_to_score_as_windows_shells_save_them(encoding, write):
    assert read_captions(write("r.tsv", "1\tA café\r\n".encode(encoding))) == {"1": "A café"}


@pytest.mark.parametrize(
    ("reader", "name"),
    [("pascal_sentence", "index.html"), ("iapr_tc12", "00/1.eng"), ("sbu", SBU.format("captions"))],
)
def test_broken_html(reader, name, write, tmp_path):
    write(SBU.format("urls"), "1/a.jpg")
    write(name, f"<DESCRIPTION>&#{'9' * 5000};</DESCRIPTION>")
    with pytest.raises(UserError, match=f"{name[-5:]} holds broken HTML"):
        captions(tmp_path, reader)


def test_pascal_with_an_unclosed_cell_and_a_long_folder(write):
    photo = '<img src="{}.jpg"> <table><td>{}'
    page = (
        "<table>"
        + photo.format("x" * 300 + "/a", "A dog.")
        + photo.format("b", "A cat.").replace("<table>", "")
    )
    assert captions(write("index.html", page), "pascal_sentence") == {
        "a.jpg": ("A dog.",),
        "b.jpg": ("A cat.",),
    }


def test_a_stray_byte_in_the_ledger_loses_no_other_mark(tmp_path):
    lay_out("output txt", tmp_path)
    with (tmp_path / ".phrasecap-marks").open("ab") as ledger:
        ledger.write(b"\xff\n")
    with pytest.raises(UserError, match=r"All 3 captions .* are the model's own"):
        captions(tmp_path)


def test_coco_output_with_a_misshapen_image_is_left_alone(write, tmp_path):
    lay_out("output coco", tmp_path)
    content = json.loads((tmp_path / "out.json").read_bytes())
    content["images"][1]["file_name"] = {}
    path = write("out.json", json.dumps(content))
    with pytest.raises(UserError, match=r'images\[1\]: "file_name" should be text'):
        caption_into("out.json", "coco")(tmp_path)
    assert json.loads(path.read_bytes()) == content


def test_namesakes_are_told_apart_by_their_folders():
    index = NameIndex(["frame.jpg", "x/2/frame.jpg", *(f"{n}/frame.jpg" for n in (3, 4))])
    names = ["C:\\films\\3\\FRAME.JPG", "2/frame", "y/2/frame.jpg", "frame.jpg"]
    assert list(map(index.find, names)) == ["3/frame.jpg", "x/2/frame.jpg", "frame.jpg", "frame.jpg"]
