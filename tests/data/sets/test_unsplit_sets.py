"""PASCAL Sentence, IAPR TC-12 and SBU, which have no split of their own."""

import json

import pytest

from phrasecap_jax.data.readers import ReadOptions, read_dataset
from phrasecap_jax.errors import UserError

SBU_CAPTIONS, SBU_URLS = (f"SBU_captioned_photo_dataset_{part}.txt" for part in ("captions", "urls"))


def read(name, path, **options):
    dataset = read_dataset(name, ReadOptions(path=str(path), **options))
    return dataset, {example.id: example for examples in dataset.splits.values() for example in examples}


def sizes(dataset):
    return list(map(len, dataset.splits.values()))


def test_pascal_page(write, tmp_path):
    write(
        "index.html",
        """<img src="logo.png">Please cite us.<TABLE>
        <tr><td><img src="cat/1.jpg"></td><td><table>
        <tr><td> Cat &amp; <b>dog</b></td></tr><tr><td>Two</table></td></tr>
        <tr><td><IMG SRC='bus/2.jpg'></td><td><table>
        <tr><td>A bus</td></tr></table></td></tr></TABLE>Footer""",
    )
    write("cat/1.jpg", "by class")
    write("JPEGImages/1.jpg", "flat")
    _, examples = read("pascal_sentence", tmp_path)
    assert {name: e.captions for name, e in examples.items()} == {
        "1.jpg": ("Cat & dog", "Two"),
        "2.jpg": ("A bus",),
    }
    assert examples["1.jpg"].photo.read() == b"by class"
    assert (
        read("pascal_sentence", tmp_path, images=str(tmp_path / "JPEGImages"))[1]["1.jpg"].photo.read()
        == b"flat"
    )
    with pytest.raises(UserError, match="no table of photos"):
        read("pascal_sentence", write("other.html", "<p>Moved</p>"))


def test_real_pascal(real_data):
    dataset, examples = read("pascal_sentence", real_data / "pascal_sentence")
    assert (sizes(dataset), sum(len(e.captions) for e in examples.values())) == ([800, 100, 100], 4998)
    assert examples["2008_000716.jpg"].photo.read().startswith(b"\xff\xd8")


@pytest.mark.parametrize("encoding", ["iso-8859-1", "utf-8"])
def test_iapr_files(encoding, write, tmp_path):
    description = (
        "<DOC><TITLE>R&B</TITLE><DESCRIPTION>a café &amp; bar;\r\n a wall < 2 m & a door; </DESCRIPTION>"
    )
    folder = write("annotations_complete_eng/00/25.eng", description.encode(encoding)).parents[1]
    write("annotations_complete_eng/01/1000.eng", "<DESCRIPTION>never closed\n<NOTES>no</NOTES>")
    write("annotations_complete_eng/01/1001.eng", "")
    write("images/00/25.jpg", "photo")
    for path in (tmp_path, folder):
        dataset, examples = read("iapr_tc12", path)
        assert examples["25.jpg"].captions == ("a café & bar", "a wall < 2 m & a door")
        assert examples["25.jpg"].photo.read() == b"photo"
        assert examples["1000.jpg"].captions == ("never closed",)
        assert (dataset.empty_captions, dataset.uncaptioned_images) == (0, 1)


def test_real_iapr(real_data):
    _, examples = read("iapr_tc12", real_data / "iapr_tc12")
    assert (len(examples), examples["25.jpg"].captions[1]) == (6, "two palm trees in front of the house")
    dataset, examples = read("iapr_tc12", real_data / "iapr_tc12" / "cleaned_captions.txt.gz")
    assert sizes(dataset) == [15701, 1962, 1962]
    assert examples["10887.jpg"].captions == ("a man is sitting on the bus with grey seats",)


def test_sbu_pairs_by_line(write, tmp_path):
    urls = [f"http://photos.invalid/27/{n}_ab.jpg" for n in (0, 1, 2, 3, 0)]
    captions = ["ink &amp;amp; water", "", "one\u2028line", "a dog", "again"]
    write(f"dataset/{SBU_URLS}", "\n".join(urls) + "\n\n")
    write(f"dataset/{SBU_CAPTIONS}", "\r\n".join(captions) + "\r\n\r\n")
    write("dataset/sbu_images/27_0_ab.jpg", "by the authors' script")
    write("dataset/sbu_images/3_ab.jpg", "by name")
    dataset, examples = read("sbu", tmp_path)
    assert {name: example.captions for name, example in examples.items()} == {
        "0_ab.jpg": ("ink & water", "again"),
        "2_ab.jpg": ("one line",),
        "3_ab.jpg": ("a dog",),
    }
    assert [examples[name].photo.read() for name in ("0_ab.jpg", "3_ab.jpg")] == [
        b"by the authors' script",
        b"by name",
    ]
    as_json = write("dataset/sbu-captions-all.json", json.dumps({"image_urls": urls, "captions": captions}))
    assert read("sbu", as_json)[0] == dataset
    write(f"dataset/{SBU_CAPTIONS}", "\n".join(captions[1:]))
    with pytest.raises(UserError, match="4 captions for 5 URLs"):
        read("sbu", tmp_path)


def test_real_sbu_captions(real_data, write, tmp_path):
    write(SBU_CAPTIONS, (real_data / "sbu" / "captions_sample.txt").read_bytes() * 5)
    write(SBU_URLS, "".join(f"1/{n}_ab.jpg\n" for n in range(942 * 5)))
    dataset, examples = read("sbu", tmp_path)
    assert sizes(dataset) == [3710, 500, 500]
    assert examples["942_ab.jpg"].captions == ("white horse near avebury",)
    assert not any("&amp" in example.captions[0] for example in examples.values())
