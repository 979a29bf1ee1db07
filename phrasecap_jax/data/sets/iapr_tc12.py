"""IAPR TC-12: a file for each photo, in ISO-8859-1 unless re-saved, and too loosely formed for an XML parser."""

import html
import pathlib
import re

from phrasecap_jax.data.caption_tables import parse_caption_table
from phrasecap_jax.data.dataset import Dataset, Example, file_name, photo_in, randomly_split_dataset
from phrasecap_jax.data.finding import find_captions, find_photo_folder
from phrasecap_jax.data.readers import ReadOptions
from phrasecap_jax.data.text_files import parsing_html, read_text
from phrasecap_jax.errors import UserError
from phrasecap_jax.files import user_path

_ANNOTATIONS = ("annotations_complete_eng", "iaprtc12/annotations_complete_eng")
_DESCRIPTION = re.compile(r"<DESCRIPTION>(.*?)(?=</?[A-Z]+>|\Z)", re.DOTALL | re.IGNORECASE)


def read_iapr_tc12(options: ReadOptions) -> Dataset:
    path = user_path(options.path)
    if not options.path or not any(path.glob("*/*.eng")):
        path = find_captions(options.path, _ANNOTATIONS)
    if path.is_dir():
        captions = {f"{file.parent.name}/{file.stem}.jpg": _sentences(file) for file in path.glob("*/*.eng")}
        if not captions:
            raise UserError(f"{path} holds no annotation files such as 00/25.eng.")
    else:
        table = parse_caption_table(read_text(path), path)
        captions = {name.removeprefix("images/"): sentences for name, sentences in table.items()}
    folder = find_photo_folder(options.images, path, ["images"])
    examples = [
        Example(file_name(name), photo_in(folder, name), tuple(text)) for name, text in captions.items()
    ]
    return randomly_split_dataset("iapr_tc12", examples, options.split_seed, len(examples) // 10)


def _sentences(path: pathlib.Path) -> list[str]:
    """Each sentence is a caption, which gives the 1.8 captions a photo that Ushiku et al. report."""
    description = _DESCRIPTION.search(read_text(path, "iso-8859-1"))
    with parsing_html(path):
        text = html.unescape(description[1]) if description else ""
    return [part for part in text.split(";") if part.strip()]
