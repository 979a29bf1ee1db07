"""One HTML file that holds its own data, pictures, style and script, and may load nothing else."""

import base64
import dataclasses
import hashlib
import importlib.resources
import json
import pathlib
import string
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from phrasecap_jax import files
from phrasecap_jax.errors import UserError

MOST_CAPTIONS = 50_000
_OPENING = b"<!doctype html>\n<!-- A phrasecap page."  # how page.html starts


class Source(NamedTuple):
    """A training photo that supports a phrase."""

    name: str
    picture: int | None  # a place in the page's pictures


class Span(NamedTuple):
    """A phrase, as characters of its caption. A tuple, since a page may hold a million of them."""

    start: int
    stop: int
    score: float
    support: Sequence[Source]


@dataclasses.dataclass(frozen=True)
class Card:
    name: str
    picture: int | None
    caption: str
    phrases: Sequence[Span]
    confidence: float | None
    alternatives: Sequence[str]
    references: Sequence[str]
    cider: float | None
    predicted: Mapping[str, Sequence[str]]  # the best phrases of each kind, used in the caption or not
    is_users: bool = False  # the user wrote or checked the caption


@dataclasses.dataclass(frozen=True)
class Page:
    title: str
    notes: Sequence[str]
    cards: Sequence[Card]
    failures: Sequence[tuple[str, str]]  # a photo's name, and why it has no caption
    scores: Mapping[str, float]
    intervals: Mapping[str, Sequence[float]]
    curves: Mapping[str, Sequence[tuple[int, float]]]  # steps and values


def check_page_path(path: pathlib.Path) -> None:
    """A page replaces nothing but an earlier page."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_OPENING)) == _OPENING:
                return
    if path.exists():
        raise UserError(f"{path} exists and is not a page that phrasecap wrote. Give --html another name.")


def write_page(path: pathlib.Path, page: Page, pictures: Sequence[bytes]) -> None:
    """The pictures are JPEG files."""
    style, script = _asset("page.css"), "\n".join(map(_asset, ("cards.js", "charts.js", "page.js")))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    html = string.Template(_asset("page.html")).substitute(
        policy=policy,
        style=style,
        script=script,
        page=_inert_json(page),
        pictures=_inert_json([base64.b64encode(picture).decode() for picture in pictures]),
    )
    check_page_path(path)
    files.write_text(path, html)


def _inert_json(value: Any) -> str:
    """Without a "<", no text can end the element that holds it."""
    return json.dumps(value, default=vars, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return importlib.resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
