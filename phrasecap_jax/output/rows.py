"""A row of output, and the contract that each format of file meets."""

import pathlib
from collections.abc import Iterable, Iterator
from typing import Any

from phrasecap_jax.data.own_output import CHECKED, MARK, is_approval
from phrasecap_jax.described import Description
from phrasecap_jax.errors import UserError
from phrasecap_jax.output.marks import exact_mark

Row = dict[str, Any]  # has "file" and "caption"; a row read from a file also holds whatever the user added


def as_row(described: Description, file: str, explain: bool) -> Row:
    phrases = [
        {
            "phrase": phrase.text,
            "score": float(f"{phrase.score:.4g}"),
            "start": phrase.start,
            "stop": phrase.stop,
        }
        | ({"support": list(phrase.support)} if explain else {})
        for phrase in described.phrases
    ]
    return {
        "file": file,
        "caption": described.caption,
        "confidence": None if described.confidence is None else round(described.confidence, 3),
        CHECKED: False,
        MARK: exact_mark(described.caption),
        "alternatives": list(described.alternatives),
        "phrases": phrases,
    }


class Format:
    """Writes rows as text, and reads them back so that writing them again loses nothing of the user's."""

    def spelt(self, file: str) -> str:
        """A photo's path as this format can hold it."""
        return file

    def text(self, rows: Iterable[Row]) -> Iterator[str]:
        """Pieces that come as soon as their rows do."""
        raise NotImplementedError

    def read(self, path: pathlib.Path) -> Iterable[Row]:
        """Raises UserError unless `caption` wrote the file. `text` then follows the file's layout."""
        raise NotImplementedError

    def will_write(self, row: Row) -> None:
        """For a format that keeps its marks elsewhere."""

    def is_own(self, saved: Row) -> bool:
        """Whether the model wrote this row, and nobody has edited or checked it."""
        is_marked = str(saved.get(MARK)).strip() == exact_mark(str(saved.get("caption")))
        return is_marked and not is_approval(str(saved.get(CHECKED) or ""))

    def refreshed(self, saved: Row, new: Row) -> Row:
        return saved | new | {name: saved[name] for name in ("file", CHECKED) if name in saved}


def escaped(text: str) -> str:
    """Bytes of a file name that are not UTF-8 become escapes, which JSON reads back as they were."""
    return text.encode(errors="backslashreplace").decode()


def not_ours(path: pathlib.Path, lack: str = f"it has no {MARK}") -> UserError:
    return UserError(
        f"{path} exists, and `caption` cannot tell its own captions in it from yours: {lack}. "
        "Choose another --output, or pass --overwrite to replace all of it."
    )
