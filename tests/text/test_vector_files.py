import gzip

import numpy as np
import pytest

from phrasecap_jax.errors import UserError
from phrasecap_jax.limits import MAX_VECTOR_LINE
from phrasecap_jax.text.vector_files import CorpusFile, read_vectors

VECTORS = {
    "Dog": [9, 9],
    "dog": [1, -2],
    "emu": [7, 7],
    "Café": [0.5, 3],
    "0": [2.5, 10],
}  # 2.5 has a space byte
WANTED, EXPECTED = ["café", "cat", "dog", "12"], [[0.5, 3], [0, 0], [1, -2], [2.5, 10]]
GLOVE = "".join(f"{word} {x} {y}\n" for word, (x, y) in VECTORS.items())


def binary(separator):
    rows = (f"{word} ".encode() + np.array(row, "<f4").tobytes() + separator for word, row in VECTORS.items())
    return b"5 2\n" + b"".join(rows)


GOOD = {
    "glove.txt": GLOVE.encode(),
    "word2vec.vec": ("5 2\n" + GLOVE.replace("\n", " \n")).encode(),
    "windows.txt": ("\ufeff5 2\n\n" + GLOVE).replace("\n", "\r\n").encode(),
    "tabs.tsv": GLOVE.replace(" ", "\t").encode(),
    "spaces_in_words.txt": (GLOVE + "cat name@example.org 4 4\n").encode(),
    "cut_character.txt": GLOVE.encode() + b"caf\xc3 4 4\n",
    "glove.txt.gz": gzip.compress(GLOVE.encode()),
    "newlines.bin": binary(b"\n"),
    "PACKED.BIN.GZ": gzip.compress(binary(b"")),
}
BAD = {
    "empty.txt": (b"", "none of the 4 words"),
    "german.txt": (b"hund 1 2\n", "none of the 4 words"),
    "short_row.txt": (b"emu 1 2\ndog 1\n", "line 2: 1 numbers"),
    "long_row.txt": (b"emu 1 2\ndog 1 2 3\n", "line 2: 3 numbers"),
    "commas.txt": (b"dog 1,5 2\n", "line 1: .* '1,5'"),
    "table.csv": (b"dog,1,2\n", "line 1: .* no number"),
    "nan.txt": (b"dog nan 2\n", "'dog' .* not finite"),
    "cut.vec": (b"3 2\ndog 1 2\n", "holds 1 vectors, but .* 3"),
    "one_line.txt": (b"a" * 2 * MAX_VECTOR_LINE, "line 1: longer than"),
    "binary.txt": (binary(b"\n"), r"named \*.bin"),
    "text.bin": (GLOVE.encode(), "not in word2vec's binary format"),
    "text_with_header.bin": (b"1 2\ndog 0.125 0.25\n", "more than its first line promises"),
    "cut.bin": (binary(b"")[:-1], "after 4 of 5"),
    "cut.txt.gz": (GOOD["glove.txt.gz"][:-9], "Cannot read"),
}


@pytest.mark.parametrize("name", GOOD)
def test_every_form_gives_the_same_vectors(name, tmp_path):
    (tmp_path / name).write_bytes(GOOD[name])
    assert read_vectors(tmp_path / name, WANTED).tolist() == EXPECTED


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_its_fault(name, tmp_path):
    content, message = BAD[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message) as caught:
        read_vectors(tmp_path / name, WANTED)
    assert name in str(caught.value)


def test_real_glove(real_data):
    vectors = read_vectors(real_data / "formats" / "glove.50d.txt", ["the"])
    assert vectors.shape == (1, 50)
    np.testing.assert_allclose(vectors[0, :3], [0.418, 0.24968, -0.41242], 1e-6)


def test_a_corpus_can_be_read_twice(tmp_path):
    (tmp_path / "corpus.txt").write_bytes("\ufeffA dog, running.\r\nTwo cafés".encode())
    corpus = CorpusFile(tmp_path / "corpus.txt")
    assert list(corpus) == list(corpus) == [["a", "dog", "running"], ["two", "cafés"]]


def test_a_missing_corpus_is_named(tmp_path):
    with pytest.raises(UserError, match=r"Cannot read .*absent\.txt"):
        list(CorpusFile(tmp_path / "absent.txt"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no words"),
        (b"...\n\n", "no words"),
        ("a dog".encode("utf-16"), "not UTF-8"),
        (b"caf\xe9 ", "not UTF-8"),
    ],
)
def test_a_useless_corpus_is_refused(content, message, tmp_path):
    (tmp_path / "corpus.txt").write_bytes(content)
    with pytest.raises(UserError, match=message):
        list(CorpusFile(tmp_path / "corpus.txt"))
