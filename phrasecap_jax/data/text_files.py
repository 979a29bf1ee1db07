"""Reads the text and JSON files that users bring, turning each failure into one message."""

import contextlib
import json
import logging
import pathlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from phrasecap_jax.errors import UserError
from phrasecap_jax.files import unpacked
from phrasecap_jax.limits import MAX_LINES, MAX_NESTING, MAX_TEXT_BYTES, check_size

log = logging.getLogger(__name__)

JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]"])')
_OTHER_SCRIPT = re.compile("[À-ÿ]{5}")  # how Cyrillic or Greek comes out in Windows-1252
_BLOCK_BYTES = 2**20
_KARPATHYS_KEYS = frozenset(["raw", "tokens", "imgid", "sentid"])


def read_text(path: pathlib.Path, encoding: str = "") -> str:
    """Unicode, or else the named encoding. Of the code pages, only Windows-1252 need not be named."""
    (text,) = read_texts([path], encoding)
    return text


def read_texts(paths: Iterable[pathlib.Path], encoding: str = "") -> Iterator[str]:
    """Like `read_text`, with one warning for them all."""
    import charset_normalizer

    has_warned, candidates = False, ["utf_8", "utf_16", encoding or "cp1252"]
    for path in paths:
        # With no sample to judge by, the first that decodes wins. By its looks, short UTF-8 can lose.
        match = charset_normalizer.from_bytes(
            _read_bytes(path), steps=1, chunk_size=1, cp_isolation=candidates, preemptive_behaviour=False
        ).best()
        text, is_assumed = str(match), match is not None and match.encoding == "cp1252" and not encoding
        if match is None or (is_assumed and _OTHER_SCRIPT.search(text)):
            raise UserError(
                f"{path} is not text in UTF-8, UTF-16 or {encoding or 'Windows-1252'}. Save it as UTF-8 (in Excel, "
                '"CSV UTF-8") or, for your own sheet, name its encoding, as in --config.data.encoding=cp1251.'
            )
        if is_assumed and not has_warned and (word := re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)):
            has_warned = True
            log.warning(
                f"{path} is not Unicode, so it is read as Windows-1252. If {word[0]!r} is misspelt, save it as UTF-8 "
                "or, for your own sheet, set --config.data.encoding (mac_roman, cp1250, cp1251, ...)."
            )
        yield text


def _read_bytes(path: pathlib.Path) -> bytearray:
    too_large = UserError(f"{path} is over the limit of {MAX_TEXT_BYTES:,} bytes for a caption file.")
    with unpacked(path, "rb") as file:
        if path.is_file():  # seeking takes no memory, even in a .gz file
            file.seek(MAX_TEXT_BYTES)
            if file.read(1):
                raise too_large
            file.seek(0)
        content = bytearray()
        while block := file.read(_BLOCK_BYTES):
            content += block
            if len(content) > MAX_TEXT_BYTES:  # a pipe shows its size in no other way
                raise too_large
    return content


def split_lines(text: str, path: pathlib.Path) -> list[str]:
    """Unlike `str.splitlines`, never breaks at the Unicode separators that stray into captions."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
    check_size(path, text.count("\n") + 1, MAX_LINES, "lines")
    return text.split("\n")


def read_lines(path: pathlib.Path, encoding: str = "") -> list[str]:
    return split_lines(read_text(path, encoding), path)


def read_names(path: pathlib.Path) -> list[str]:
    """The non-blank lines of a list such as Flickr_8k.testImages.txt."""
    return [name for line in read_lines(path) if (name := line.strip())]


def unpacked_name(path: pathlib.Path) -> str:
    """In lower case and without .gz, to tell a file's format by."""
    return path.name.lower().removesuffix(".gz")


def read_json(path: pathlib.Path) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str, path: pathlib.Path, first_line: int = 1) -> Any:
    try:
        content = json.loads(text, object_hook=_without_spare_tokens)
        if not _is_too_deep(content):
            return content
    except RecursionError:
        pass
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise UserError(f"{path}, line {line}: this is not valid JSON ({error.msg}).") from error
    except ValueError as error:  # a number with thousands of digits
        raise UserError(f"{path} is not a caption file: {error}.") from error
    raise UserError(f"{path} is not a caption file: its nesting is over the limit of {MAX_NESTING} levels.")


def _without_spare_tokens(record: dict[str, Any]) -> dict[str, Any]:
    # Karpathy's token lists would take half a gigabyte on COCO.
    return {"raw": record["raw"]} if "raw" in record and _KARPATHYS_KEYS.issuperset(record) else record


def _is_too_deep(content: Any) -> bool:
    """Python's own limit differs between versions, and what just passes it fails when it is printed."""
    level = [[content]]
    for _ in range(MAX_NESTING + 1):
        inner = (outer.values() if isinstance(outer, dict) else outer for outer in level)
        if not (level := [value for values in inner for value in values if type(value) in (dict, list)]):
            return False
    return True


@contextlib.contextmanager
def parsing_html(path: pathlib.Path) -> Iterator[None]:
    """The html module gives up on "<![" and on a character's number with thousands of digits."""
    try:
        yield
    except (AssertionError, ValueError) as error:
        raise UserError(f"{path} holds broken HTML ({error!s:.60}).") from error
