"""PASCAL Sentence: one web page, on which each photo is followed by a table of its captions."""

import html.parser
import os

from phrasecap_jax.data.dataset import Dataset, Example, file_name, photo_in, randomly_split_dataset
from phrasecap_jax.data.finding import find_captions, find_photo_folder
from phrasecap_jax.data.readers import ReadOptions
from phrasecap_jax.data.text_files import parsing_html, read_text
from phrasecap_jax.errors import UserError


class _IndexPage(html.parser.HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.photos: list[tuple[str, list[str]]] = []
        self._depth = 0
        self._in_caption = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self._depth += 1
        elif tag == "img" and self._depth:
            self.photos.append((dict(attrs).get("src") or "", []))
            self._in_caption = False
        elif tag == "td" and self._depth == 2 and self.photos:
            self.photos[-1][1].append("")
            self._in_caption = True

    def handle_endtag(self, tag: str) -> None:
        self._depth -= tag == "table"
        if tag in ("td", "tr", "table"):
            self._in_caption = False

    def handle_data(self, data: str) -> None:
        if self._in_caption:
            self.photos[-1][1][-1] += data


def read_pascal_sentence(options: ReadOptions) -> Dataset:
    path = find_captions(options.path, ["index.html", "index.htm"])
    page = _IndexPage()
    with parsing_html(path):
        page.feed(read_text(path))
    if not page.photos:
        raise UserError(f"{path} is not PASCAL Sentence's index page: it has no table of photos.")
    folder = find_photo_folder(options.images, path, [])
    examples = []
    for source, captions in page.photos:
        # The site has a folder for each class; PASCAL VOC's JPEGImages has none.
        in_subfolder = os.path.isdir((folder / source).parent)  # noqa: PTH112 (Path's raises on a long name)
        photo = photo_in(folder, source if in_subfolder else file_name(source))
        examples.append(Example(file_name(source), photo, tuple(captions)))
    return randomly_split_dataset("pascal_sentence", examples, options.split_seed, len(examples) // 10)
