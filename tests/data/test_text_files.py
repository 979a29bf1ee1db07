import os
import pathlib

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from phrasecap_jax.data import text_files
from phrasecap_jax.data.text_files import read_text
from phrasecap_jax.errors import UserError


def test_unicode_is_never_taken_for_a_code_page(write):
    @given(
        st.text("A dog;\r\néñ€™★©’\u200bЖ犬😀"),
        st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        st.sampled_from(["", "iso-8859-1", "cp1251"]),
    )
    @example("<DESCRIPTION>a caf€;</DESCRIPTION>", "utf-8", "iso-8859-1")
    @example("©", "utf-8", "")
    def check(text, saved_as, named):
        assert read_text(write("s.txt", text.encode(saved_as)), named) == text

    check()


@pytest.mark.parametrize("text", ["é", "Élève âgée à l’été, déjà créée…", "Jäääär", "x" * 9999 + " café"])
def test_excels_western_csv_is_read_with_a_warning(text, write, caplog):
    assert read_text(write("s.csv", text.encode("cp1252"))) == text
    assert "read as Windows-1252" in caplog.text


@pytest.mark.parametrize(("word", "encoding"), [("собака", "cp1251"), ("σκύλος", "cp1253")])
def test_one_word_of_another_script_is_refused_until_its_encoding_is_named(word, encoding, write):
    path = write("s.csv", (text := "a.jpg,A dog\n" * 999 + word).encode(encoding))
    with pytest.raises(UserError, match=r"data\.encoding"):
        read_text(path)
    assert read_text(path, encoding) == text


@pytest.mark.skipif(not pathlib.Path("/dev/fd").exists(), reason="a pipe has no path here")
def test_a_pipe_is_read_up_to_the_limit(monkeypatch):
    def piped(content):
        out, into = os.pipe()
        with os.fdopen(into, "wb") as file:
            file.write(content)
        with os.fdopen(out):
            return read_text(pathlib.Path(f"/dev/fd/{out}"))

    monkeypatch.setattr(text_files, "MAX_TEXT_BYTES", 5)
    assert piped(b"A dog") == "A dog"
    with pytest.raises(UserError, match="over the limit of 5 bytes"):
        piped(b"A dog.")
