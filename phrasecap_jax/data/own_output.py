"""How training knows a caption that the model wrote and nobody has edited.

A sheet or JSON file carries each caption's mark beside it. Files with no room for one, such as `.txt` files
beside the photos, have their marks in a ledger in the same folder.
"""

import enum
import hashlib
import pathlib
import unicodedata
from collections.abc import Iterable

MARK = "model_mark"  # the column or key
CHECKED = "checked"  # a column in which anything but a no says that a person approves of the caption as it is
LEDGER = ".phrasecap-marks"
_REFUSALS = frozenset(["", "0", "-", "?", "n", "no", "nein", "non", "false", "falsch", "faux", "falso", "☐"])


class Author(enum.Enum):
    PERSON = enum.auto()
    MODEL = enum.auto()
    CORRECTOR = enum.auto()  # a person changed the model's words
    APPROVER = enum.auto()  # a person checked the model's words and left them


def mark(caption: str) -> str:
    """Of the words alone, so that it survives a spreadsheet. The letter keeps it from being read as a number."""
    text = unicodedata.normalize("NFC", caption).casefold()
    # Letters, numbers, and marks such as Hindi's vowels.
    words = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text).split()
    return "m" + hashlib.sha256(" ".join(words).encode()).hexdigest()[:10]


def is_approval(checked: str) -> bool:
    """A spreadsheet saves an empty tick box as FALSE, in its own language."""
    return checked.strip().casefold() not in _REFUSALS


def author(caption: str, written_mark: str, checked: str) -> Author:
    if not written_mark:
        return Author.PERSON
    if not written_mark.lower().startswith(mark(caption)):
        return Author.CORRECTOR
    return Author.APPROVER if is_approval(checked) else Author.MODEL


class Ledger:
    def __init__(self, *folders: pathlib.Path) -> None:
        self._entries = set[str]().union(*map(read_ledger, folders))
        self._names = {entry[: len(mark(""))] for entry in self._entries}

    def __contains__(self, name: str) -> bool:
        return bool(self._names) and mark(name) in self._names

    def author(self, name: str, caption: str) -> Author:
        if name not in self:
            return Author.PERSON
        return Author.MODEL if ledger_entry(name, caption) in self._entries else Author.CORRECTOR


def add_to_ledger(folder: pathlib.Path, written: Iterable[tuple[str, str]]) -> None:
    """Records (file name, caption) pairs. Call it before the files are written."""
    with (folder / LEDGER).open("a", encoding="utf-8") as ledger:
        ledger.writelines(f"{ledger_entry(name, caption)}\n" for name, caption in written)


def read_ledger(folder: pathlib.Path) -> set[str]:
    path = folder / LEDGER
    return set(path.read_text("ascii", "replace").split()) if path.exists() else set()


def ledger_entry(name: str, caption: str) -> str:
    return mark(name) + mark(caption)
