"""Which of a table's columns holds what, by their names."""

from __future__ import annotations

import dataclasses
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from phrasecap_jax.data.own_output import CHECKED, MARK

# The likeliest first. Letter case, accents, spaces and punctuation do not count.
_PHOTOS = (
    "file, file name, image file, image file name, photo file, image name, photo name, image path, photo path, "
    "file path, img path, path, Datei, Dateiname, fichier, nom du fichier, archivo, nombre de archivo, "
    "image, images, img, photo, photograph, picture, Bild, Foto, imagen, image id, photo id, image url, url, "
    "id, name"
)
_CAPTIONS = (
    "caption, captions, caption text, image caption, photo caption, Bildunterschrift, légende, pie de foto, "
    "description, image description, photo description, Beschreibung, descripción, alt text"
)
_VAGUE_CAPTIONS = "alt, text, sentence, sentences, comment, title"


class Header(NamedTuple):
    names: Sequence[str]
    photo: int
    captions: tuple[int, ...]
    split: int | None = None
    mark: int | None = None
    checked: int | None = None


NO_HEADER = Header(("file", "caption"), 0, (1,))


@dataclasses.dataclass(frozen=True)
class Columns:
    """The columns that the user named. Where a table lacks them, the usual names serve."""

    photo: str = ""
    captions: str = ""  # with commas between them
    split: str = ""

    def find(self, names: Sequence[str]) -> Header | None:
        """None unless the names are those of a photo column and of at least one caption column."""
        keys = [key(name) for name in names]

        def first(*wanted: str) -> int | None:
            return next((keys.index(name) for name in map(key, wanted) if name and name in keys), None)

        captions = self.named_captions(keys) or _numbered_columns(keys)
        for place in captions:
            keys[place] = ""
        if (photo := first(self.photo, *_PHOTOS.split(","))) is None or not captions:
            return None
        return Header(names, photo, captions, first(self.split, "split"), first(MARK), first(CHECKED))

    def named_captions(self, keys: Sequence[str]) -> tuple[int, ...]:
        wanted = set(map(key, [self.captions, *self.captions.split(",")])) - {""}
        return tuple(place for place, name in enumerate(keys) if name in wanted)

    def lacking(self, names: Sequence[str]) -> dict[str, str]:
        """The settings that name a column which is not among these, each with that name."""
        keys = {"", *map(key, names)}
        captions = [] if key(self.captions) in keys else self.captions.split(",")
        named = [("file_column", self.photo), ("split_column", self.split)]
        named += (("caption_column", name) for name in captions)
        return {setting: name.strip() for setting, name in named if key(name) not in keys}


def key(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name).casefold())


def _numbered_columns(keys: Sequence[str]) -> tuple[int, ...]:
    """The columns with the likeliest name for captions, alone or numbered: Caption, Caption 2."""
    stems = [name.rstrip("0123456789") for name in keys]
    # One such as "Caption (English)" beats the vague names. Between several, the user has to choose.
    longer = {stem for stem in stems if stem.startswith("caption")} - {"captionid"}
    last_resort = () if len(longer) > 1 else longer or _VAGUE_CAPTIONS.split(",")
    likely = map(key, [*_CAPTIONS.split(","), *last_resort])
    likeliest = next((name for name in likely if name in stems), None)
    return tuple(place for place, stem in enumerate(stems) if stem == likeliest)
