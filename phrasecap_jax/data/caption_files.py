"""A system's captions and their references, as the `score` job reads them. Ids are text."""

import itertools
import logging
import pathlib
from collections.abc import Iterator
from typing import Any

from phrasecap_jax.data.caption_json import caption_text, field, is_karpathy, parse_coco, parse_karpathy
from phrasecap_jax.data.caption_tables import parse_caption_table, parse_rows
from phrasecap_jax.data.dataset import clean_captions, first_few
from phrasecap_jax.data.text_files import JSON_START, parse_json, read_text
from phrasecap_jax.errors import UserError
from phrasecap_jax.files import user_path
from phrasecap_jax.limits import check_caption

log = logging.getLogger(__name__)


def read_captions(path: str | pathlib.Path) -> dict[str, str]:
    """Reads COCO's results format or id<TAB>caption lines. An empty caption stays, to be scored as such."""
    path = user_path(path)
    text = read_text(path)
    if JSON_START.match(text):
        rows = _results(parse_json(text, path), path)
    else:
        rows = ((f"{path}, line {row.line}", row.image, row.caption) for row in parse_rows(text, path))
    captions: dict[str, str] = {}
    for where, image, caption in rows:
        if image in captions:
            raise UserError(f"{where}: image {image} has a second caption. Give one for each image.")
        check_caption(caption, where)
        captions[image] = " ".join(caption.split())
    if not captions:
        raise UserError(f"{path} holds no captions.")
    return captions


def _results(content: Any, path: pathlib.Path) -> Iterator[tuple[str, str, str]]:
    if not isinstance(content, list):
        raise UserError(
            f'{path} should be in COCO\'s results format: [{{"image_id": ..., "caption": ...}}, ...].'
        )
    for number, result in enumerate(content, 1):
        where = f"{path}: result {number}"
        yield where, str(field(result, "image_id", (int, str), where)), caption_text(result, "caption", where)


def read_references(path: str | pathlib.Path) -> dict[str, list[str]]:
    """Reads COCO's annotations, Karpathy's JSON, a Flickr token file or a Kaggle CSV."""
    path = user_path(path)
    text = read_text(path)
    if JSON_START.match(text):
        content = parse_json(text, path)
        listed: dict[str, list[str]] = {}
        for entry in parse_karpathy(content, path) if is_karpathy(content) else parse_coco(content, path):
            if listed.setdefault(str(entry.id), entry.captions) is not entry.captions:
                raise UserError(f"{path}: image {entry.id} is listed twice.")
    else:
        listed = parse_caption_table(text, path)
    references = {image: list(clean_captions(captions)) for image, captions in listed.items()}
    for caption in itertools.chain.from_iterable(references.values()):
        check_caption(caption, path)
    if empty := [image for image in listed if len(references[image]) < len(listed[image])]:
        log.warning("%s: skipped the empty references of %s.", path, first_few(empty))
    if not any(references.values()):
        raise UserError(f"{path} holds no reference captions.")
    return {image: captions for image, captions in references.items() if captions}
