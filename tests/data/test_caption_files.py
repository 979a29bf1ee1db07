import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasecap_jax.data import text_files
from phrasecap_jax.data.caption_files import read_captions, read_references
from phrasecap_jax.data.caption_tables import parse_caption_table
from phrasecap_jax.errors import UserError

REFERENCES = {"a.jpg": ['" Stop " , it says', "A café ; shut"], "b.jpg": ["A dog runs ."]}
FORMS = {
    "token": 'a.jpg#0\t" Stop " , it says\nb.jpg#0\tA dog runs .\na.jpg#1\tA café ; shut\nb.jpg#1\n',
    "token from a spreadsheet": (
        'a.jpg#0\t""" Stop "" , it says"\t\na.jpg#1\tA café ; shut\n\t\nb.jpg#0\tA dog runs .'
    ),
    "spaced": 'image, caption\na.jpg, """ Stop "" , it says"\na.jpg, A café ; shut\nb.jpg, "A dog runs ."',
    "csv": 'image,caption\na.jpg,""" Stop "" , it says"\na.jpg,"A café ;\nshut"\n,\nb.jpg,A dog runs .\n',
    "titled": (
        'Set\n\nCaption;Image\n""" Stop "" , it says";a.jpg\n"A café ; shut";a.jpg\nA dog runs .;b.jpg'
    ),
    "pipes": (
        'image_name| comment_number| comment\na.jpg| 0| " Stop " , it says\na.jpg| 1| A café ; shut\n'
        "b.jpg| 4   A dog runs .\n"
    ),
    "coco": json.dumps(
        {"annotations": [{"image_id": i, "caption": f"{c}\n"} for i in REFERENCES for c in REFERENCES[i]]}
    ),
    "karpathy": json.dumps(
        {"images": [{"filename": i, "sentences": [{"raw": c} for c in REFERENCES[i]]} for i in REFERENCES]}
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_references(form, write):
    text = FORMS[form]
    assert read_references(write("plain", text)) == REFERENCES
    assert read_references(write("windows", "\ufeff" + text.replace("\n", "\r\n"))) == REFERENCES
    assert read_references(write("packed.gz", gzip.compress(text.encode()))) == REFERENCES


@given(st.lists(st.text('ab ,;"|#\n\u2028', min_size=1).map("x{}".format), min_size=1), st.sampled_from(",;"))
def test_whatever_the_csv_module_writes_is_read_back(captions, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("image", "caption"), *(("a", c) for c in captions)])
    assert parse_caption_table(text.getvalue(), "f") == {"a": captions}


def test_captions_keep_an_empty_output(write):
    expected = {"12": "a dog", "b c.jpg": ""}
    results = [{"image_id": 12.0, "caption": " a  dog "}, {"image_id": "b c.jpg", "caption": ""}]
    assert read_captions(write("r.json", json.dumps(results))) == expected
    assert read_captions(write("r.tsv", "12\ta dog\n\nb c.jpg\t\n")) == expected


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_captions, "1\ta\n2\tb\n1\tc", "line 3: image 1 has a second caption"),
        (
            read_captions,
            '[{"image_id": 1, "caption": "a"}, {"image_id": "1", "caption": "b"}]',
            "result 2: image 1",
        ),
        (read_captions, "1\ta\n2 a dog", "line 2: expected an image's name, a tab"),
        (read_captions, "1\ta dog\t0.93", "line 1: found 3 columns"),
        (read_captions, '[{"id": 1, "caption": "a"}]', 'result 1 has no "image_id"'),
        (read_captions, '[{"image_id": 1, "caption": ["a"]}]', '"caption" should be text'),
        (read_captions, '{"1": "a"}', "results format"),
        (read_captions, '[{"image_id": 1,\n"cap', "line 2: this is not valid JSON"),
        (read_captions, "[" * 100_000, "not a caption file"),
        (read_captions, "[]", "no captions"),
        (read_captions, b"1\ta\n2\tcaf\x81", "is not text in UTF-8"),
        (read_captions, "1\t" + "x" * 20_001, "line 1: the caption .* over the limit"),
        (read_references, "1\t" + "x" * 20_001, "the caption .* over the limit"),
        (read_references, "", "no captions"),
        (read_references, "A dog\ta.jpg#0", "line 1: expected an image's name, a tab"),
        (read_references, "image_name| comment_number| comment\na.jpg| A dog", "line 2: expected the 3"),
        (read_references, "a#0\tx\na#0\ty", "line 2: a#0 is already on line 1"),
        (read_references, 'image,caption\na,"x\nb,y\nc,"z"', "line 2: this is not valid CSV"),
        (read_references, '[{"image_id": 1, "caption": "a"}]', "not a COCO or Karpathy"),
        (read_references, '{"images": [{"id": 1}, {"id": 1}]}', r"images\[1\]: image 1 is listed twice"),
        (read_references, '{"images": [{"id": 1}]}', "no reference captions"),
        (read_references, '{"images": [], "annotations": [{"image_id": 2}]}', "image 2 is not among"),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:30],
)
def test_malformed_files(read, content, message, write):
    with pytest.raises(UserError, match=f"bad.txt.*{message}"):
        read(write("bad.txt", content))


def test_unreadable_files(write, tmp_path, monkeypatch):
    packed = gzip.compress(b"1\ta dog\n" * 100)
    for path in (tmp_path, tmp_path / "absent", write("cut.gz", packed[:-9])):
        with pytest.raises(UserError, match="Cannot read"):
            read_captions(path)
    monkeypatch.setattr(text_files, "MAX_TEXT_BYTES", 500)
    with pytest.raises(UserError, match="over the limit of 500 bytes"):
        read_captions(write("large.gz", packed))


def test_published_coco_files(real_data):
    references = read_references(real_data / "coco" / "karpathy_test_references.json.gz")
    captions = read_captions(real_data / "coco" / "results_vinyals2017.json.gz")
    assert captions.keys() == references.keys()
    assert (len(references), sum(map(len, references.values()))) == (5000, 25010)
    assert captions["581010"] == "a close up of a plate of food on a table"
