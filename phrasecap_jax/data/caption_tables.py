"""Caption files with a row for each caption: Flickr's token files, Kaggle's CSVs and id<TAB>caption lines."""

import pathlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from phrasecap_jax.data.columns import Columns
from phrasecap_jax.data.tables import Table, find_table, split_rows
from phrasecap_jax.data.text_files import split_lines
from phrasecap_jax.errors import UserError

NUMBERED_NAME = re.compile(r"(.+)#\d+")


class Captioned(NamedTuple):
    line: int
    image: str
    caption: str


def parse_rows(text: str, path: pathlib.Path) -> Iterator[Captioned]:
    if not (table := find_table(text, path, Columns())):
        table = Table(str(path), "\t", split_rows(split_lines(text, path), "\t", path))
    photo, captions = table.header.photo, table.header.captions
    for line, cells in table.body():
        cells = _mended(cells, table)
        if len(cells) <= max(photo, *captions) or not _is_pair(cells[photo], cells[captions[0]]):
            found = table.separator.join(cells)[:80]
            raise UserError(f"{path}, line {line}: expected {table.layout}, found {found!r}.")
        yield from (Captioned(line, cells[photo].strip(), cells[caption]) for caption in captions)


def _mended(cells: list[str], table: Table) -> list[str]:
    if len(cells) == 1 and NUMBERED_NAME.fullmatch(cells[0].strip()):
        return [*cells, ""]  # an editor has trimmed the tab before an empty caption
    is_short = table.separator == "|" and (len(cells), len(table.header.names)) == (2, 3)
    if is_short and cells[1].strip()[:1].isdigit():
        return [cells[0], *cells[1].split(maxsplit=1)]  # a row of Kaggle's Flickr30k lacks its second bar
    return cells


def _is_pair(image: str, caption: str) -> bool:
    swapped = "#" in caption and re.fullmatch(r"\S+\.jpg#\d+", caption)
    return bool(image.strip()) and not swapped


def parse_caption_table(text: str, path: pathlib.Path) -> dict[str, list[str]]:
    """Each image's captions. A token file's `name#0` to `name#4` are one image."""
    captions: dict[str, list[str]] = {}
    line_of: dict[str, int] = {}
    for line, image, caption in parse_rows(text, path):
        if numbered := NUMBERED_NAME.fullmatch(image):
            if line_of.setdefault(image, line) != line:
                raise UserError(f"{path}, line {line}: {image} is already on line {line_of[image]}.")
            image = numbered[1]
        captions.setdefault(image, []).append(caption)
    if not captions:
        raise UserError(f"{path} holds no captions.")
    return captions
