"""Finds the photo that a sheet means, however the sheet spells its name."""

import collections
import functools
import os
import pathlib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from phrasecap_jax.data.dataset import first_few
from phrasecap_jax.data.photo_folders import SUFFIXES, photos_under
from phrasecap_jax.errors import UserError

_FROM_ELSEWHERE = re.compile(r"[/\\~]|\.\.[/\\]|\w+:[/\\]")  # absolute, a URL, or up from another folder


def fold(name: str) -> str:
    """As forgiving as Windows and macOS are."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def parts(name: str) -> list[str]:
    return [part for part in name.strip().replace("\\", "/").split("/") if part not in ("", ".")]


class NameIndex:
    """Relative paths, to look up despite letter case, Unicode form, missing folders or a missing extension."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_ending = collections.defaultdict[tuple[str, ...], list[str]](list)
        for path in paths:
            *folders, name = parts(fold(path)) or [""]
            for spelling in (name, name.rpartition(".")[0]) if name.endswith(SUFFIXES) else (name,):
                self._by_ending[(spelling,)].append(path)
                if folders:
                    self._by_ending[folders[-1], spelling].append(path)

    def find(self, name: str) -> str | None:
        """The path whose folders agree best. They must not disagree, unless the name is another machine's."""
        *folders, last = parts(fold(name)) or [""]
        # Those in a folder of the same name come first, which spares a search of a million frame.jpg.
        endings = dict.fromkeys([(*folders[-1:], last), (last,)])
        found = (_agreeing_best(self._by_ending.get(ending, ()), folders, name) for ending in endings)
        best: list[str] = next(filter(None, found), [])
        if len(best) > 1:
            raise UserError(
                f"{name} could be {first_few(sorted(best))}. Write its folder and extension exactly, or "
                "name the right folder with --config.data.images."
            )
        return best[0] if best else None


def _agreeing_best(paths: Iterable[str], folders: list[str], name: str) -> list[str]:
    by_agreement = collections.defaultdict[tuple[int, bool], list[str]](list)
    for path in paths:
        own = parts(fold(path))[:-1]
        shared = len(os.path.commonprefix([folders[::-1], own[::-1]]))  # noqa: RUF071 (of lists)
        if shared == min(len(folders), len(own)) or _FROM_ELSEWHERE.match(name):
            by_agreement[shared, own == folders].append(path)
    return by_agreement[max(by_agreement)] if by_agreement else []


class PhotoFinder:
    """Lists each folder once, and searches below a folder only for a name that is not a path from it."""

    def __init__(self) -> None:
        self._listing = functools.cache(_listing)
        self._index = functools.cache(lambda folder: NameIndex(photos_under(folder)))

    def find(self, name: str, folders: Sequence[pathlib.Path]) -> str | None:
        """One photo has one path here, whichever way leads to it."""
        for folder in folders:
            if path := self._exactly(folder, name.strip().replace("\\", "/")):
                return path
        for folder in folders:
            if (found := self._index(folder).find(name)) and (path := self._exactly(folder, found)):
                return path
        return None

    def _exactly(self, folder: pathlib.Path, path: str) -> str | None:
        inner, slash, name = path.rpartition("/")
        real, names = self._listing(folder, inner + slash)
        return real + name if name in names else None


def _listing(folder: pathlib.Path, inner: str) -> tuple[str, frozenset[str]]:
    """The inner folder's real path, with a final separator, and its files."""
    try:
        with os.scandir(real := os.path.realpath(folder / inner)) as entries:
            names = frozenset(entry.name for entry in entries if not entry.is_dir())
    except (OSError, ValueError):
        return "", frozenset()
    return real.rstrip(os.sep) + os.sep, names
