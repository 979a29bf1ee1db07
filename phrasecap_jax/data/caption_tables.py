"""Caption files with a row for each caption: Flickr's token files, Kaggle's CSVs and id<TAB>caption lines."""

import csv
import pathlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from phrasecap_jax.data.text_files import split_lines
from phrasecap_jax.errors import UserError

_IMAGE_COLUMNS = ("image", "images", "image_name", "image_id", "filename", "file_name", "id")
_CAPTION_COLUMNS = ("caption", "captions", "comment")
_MAX_TITLE_LINES = 20
_NUMBERED_NAME = re.compile(r"(.+)#\d+")
_QUOTED_CELL = re.compile(r'\s*"((?:[^"]|"")*+)"\s*')


class Row(NamedTuple):
    line: int
    image: str
    caption: str


class _Layout(NamedTuple):
    header_line: int  # 0 when there is no header
    separator: str
    image: int
    caption: int
    width: int


def parse_rows(text: str, path: pathlib.Path) -> Iterator[Row]:
    lines = split_lines(text)
    layout = _find_layout(lines)
    for line, cells in _split_cells(lines, layout, path):
        if not "".join(cells).strip():
            continue
        cells = _mended(cells, layout)
        if len(cells) > layout.width:
            raise UserError(f"{path}, line {line}: found {len(cells)} columns, expected {_describe(layout)}.")
        if len(cells) <= max(layout.image, layout.caption) or not _is_pair(cells, layout):
            raise UserError(
                f"{path}, line {line}: expected {_describe(layout)}, found {lines[line - 1][:80]!r}."
            )
        yield Row(line, cells[layout.image].strip(), cells[layout.caption])


def _mended(cells: list[str], layout: _Layout) -> list[str]:
    while len(cells) > layout.width and not cells[-1].strip():
        cells.pop()
    if len(cells) == 1 and _NUMBERED_NAME.fullmatch(cells[0].strip()):
        cells.append("")  # an editor has trimmed the tab before an empty caption
    if layout.separator == "|" and (len(cells), layout.width) == (2, 3) and cells[1].strip()[:1].isdigit():
        cells[1:] = cells[1].split(maxsplit=1)  # a row of Kaggle's Flickr30k lacks its second bar
    if len(cells) > layout.width == layout.caption + 1 and layout.separator != "\t":
        cells[layout.caption :] = [layout.separator.join(cells[layout.caption :])]  # an unquoted comma
    # The csv module takes quotes after a space for text.
    return [_unquoted(cell) if cell.startswith(' "') and layout.separator in ",;" else cell for cell in cells]


def _is_pair(cells: list[str], layout: _Layout) -> bool:
    swapped = "#" in cells[layout.caption] and re.fullmatch(r"\S+\.jpg#\d+", cells[layout.caption])
    return bool(cells[layout.image].strip()) and not swapped


def parse_caption_table(text: str, path: pathlib.Path) -> dict[str, list[str]]:
    """Each image's captions. A token file's `name#0` to `name#4` are one image."""
    captions: dict[str, list[str]] = {}
    line_of: dict[str, int] = {}
    for line, image, caption in parse_rows(text, path):
        if numbered := _NUMBERED_NAME.fullmatch(image):
            if line_of.setdefault(image, line) != line:
                raise UserError(f"{path}, line {line}: {image} is already on line {line_of[image]}.")
            image = numbered[1]
        captions.setdefault(image, []).append(caption)
    if not captions:
        raise UserError(f"{path} holds no captions.")
    return captions


def _find_layout(lines: list[str]) -> _Layout:
    for number, line in enumerate(lines[:_MAX_TITLE_LINES], 1):
        for separator in "\t" if "\t" in line else "|,;*":
            names = [re.sub(r"[\s-]+", "_", cell.strip(' "\xa0').lower()) for cell in line.split(separator)]
            images = [names.index(name) for name in _IMAGE_COLUMNS if name in names]
            captions = [names.index(name) for name in _CAPTION_COLUMNS if name in names]
            if images and captions:
                width = max(column for column, name in enumerate(names, 1) if name)
                return _Layout(number, separator, images[0], captions[0], width)
    return _Layout(header_line=0, separator="\t", image=0, caption=1, width=2)


def _split_cells(lines: list[str], layout: _Layout, path: pathlib.Path) -> Iterator[tuple[int, list[str]]]:
    body = lines[layout.header_line :]
    if layout.separator not in ",;":
        # Flickr's captions hold bare quotation marks, so only a wholly quoted cell counts as quoted.
        for number, line in enumerate(body, layout.header_line + 1):
            yield number, [_unquoted(cell) for cell in line.split(layout.separator)]
        return
    rows = csv.reader((f"{line}\n" for line in body), delimiter=layout.separator, strict=True)
    number = layout.header_line + 1
    try:
        for cells in rows:
            yield number, cells
            number = layout.header_line + rows.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {number}: this is not valid CSV ({error}). Check its quotes."
        ) from error


def _unquoted(cell: str) -> str:
    quoted = _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _describe(layout: _Layout) -> str:
    if layout.header_line:
        return f"the {layout.width} columns of the header on line {layout.header_line}"
    return "an image's name, a tab and a caption (or a header such as image,caption)"
