"""A .txt file beside each photo."""

import collections
import functools
import os
import pathlib

from phrasecap_jax import files
from phrasecap_jax.data.photo_folders import SUFFIXES
from phrasecap_jax.described import Description
from phrasecap_jax.errors import UserError
from phrasecap_jax.output.marks import ExactLedger


class TextFiles:
    """a.jpg gets a.txt. If a.png is there too, they get a.jpg.txt and a.png.txt."""

    def __init__(self, overwrite: bool) -> None:
        self._overwrite = overwrite
        self.kept: dict[str, str] = {}  # the user's captions, by photo
        self._ledger = functools.lru_cache(8)(ExactLedger)
        self._shared_stems = functools.lru_cache(8)(_shared_stems)

    def add(self, described: Description) -> None:
        if not (photo := pathlib.Path(described.photo)).is_file():
            raise UserError(f"--format=txt writes beside photos, and {photo} is none. Choose another format.")
        target, ledger = self._target(photo), self._ledger(photo.parent)
        # A person's a.txt must not be hidden behind a new a.jpg.txt either.
        rivals = [target, photo.with_suffix(".txt")] if _is_named_as_photo(photo) else [target]
        spellings = (path.with_suffix(suffix) for path in rivals for suffix in (".txt", ".TXT"))
        if current := next(filter(os.path.lexists, spellings), None):
            # It is never written back, so other encodings need not be understood.
            caption = current.read_text("utf-8-sig", "replace").strip() if current.is_file() else ""
            if not self._overwrite and not ledger.holds(current.name, caption):
                self.kept[described.photo] = caption
                return
            if current.stem == target.stem and caption == described.caption:
                return
            target = current if current.stem == target.stem else target
        ledger.add(target.name, described.caption)
        files.write_text(target, described.caption + "\n")

    def _target(self, photo: pathlib.Path) -> pathlib.Path:
        shared, long = self._shared_stems(photo.parent), photo.with_name(f"{photo.name}.txt")
        has_long = photo.name.casefold() not in shared and long.exists()
        needs_long = photo.stem.casefold() in shared or not _is_named_as_photo(photo)
        return long if has_long or needs_long else photo.with_suffix(".txt")


def _is_named_as_photo(path: pathlib.Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _shared_stems(folder: pathlib.Path) -> set[str]:
    """In one letter case, as on Windows and macOS. Whole names count too, for a.jpg beside a.jpg.png."""
    claims: collections.Counter[str] = collections.Counter()
    with os.scandir(folder) as entries:
        for name in (entry.name.casefold() for entry in entries):
            if name.endswith(SUFFIXES):
                claims.update([name.rpartition(".")[0], name])
    return {stem for stem, count in claims.items() if count > 1}
