"""SBU Captioned Photos: a million URLs paired with captions by position. The photos are already on disk."""

import collections
import html
import pathlib

from phrasecap_jax.data.caption_json import field
from phrasecap_jax.data.dataset import Dataset, Example, Photo, file_name, photo_in, randomly_split_dataset
from phrasecap_jax.data.finding import find_captions, find_photo_folder, look_for, names_in
from phrasecap_jax.data.readers import ReadOptions
from phrasecap_jax.data.text_files import parsing_html, read_json, read_lines, unpacked_name
from phrasecap_jax.errors import UserError

_CAPTIONS = "SBU_captioned_photo_dataset_captions.txt"
_URLS = "SBU_captioned_photo_dataset_urls.txt"
_HELD_OUT = 500


def read_sbu(options: ReadOptions) -> Dataset:
    path = find_captions(options.path, [_CAPTIONS, f"dataset/{_CAPTIONS}", "sbu-captions-all.json"])
    folder = find_photo_folder(options.images, path, ["sbu_images", "images"])
    with parsing_html(path):
        examples = _read_examples(path, folder)
    return randomly_split_dataset("sbu", examples, options.split_seed, _HELD_OUT)


def _read_examples(path: pathlib.Path, folder: pathlib.Path) -> list[Example]:
    # The authors' script saves .../27/438_b0f2.jpg as 27_438_b0f2.jpg, and torchvision as 438_b0f2.jpg.
    with_server = {name for name in names_in(folder) if name.count("_") == 2}
    photos, captions = dict[str, Photo](), collections.defaultdict[str, list[str]](list)
    for url, caption in zip(*_read_pairs(path), strict=True):
        server, _, name = url.strip().rpartition("/")
        if not name:
            if url.strip() or caption.strip():
                raise UserError(f"{path}: the caption {caption.strip()!r} is paired with no photo's URL.")
            continue
        saved_as = f"{file_name(server)}_{name}"
        photos[name] = photo_in(folder, saved_as if saved_as in with_server else name)
        # The captions were HTML-escaped twice, as in "ink &amp;amp; water colour".
        captions[name].append(html.unescape(html.unescape(caption)).strip())
    return [Example(name, photo, tuple(captions.pop(name))) for name, photo in photos.items()]


def _read_pairs(path: pathlib.Path) -> tuple[list[str], list[str]]:
    if unpacked_name(path).endswith(".json"):
        content = read_json(path)
        urls, captions = (field(content, key, (list,), str(path)) for key in ("image_urls", "captions"))
        if not all(isinstance(text, str) for texts in (urls, captions) for text in texts):
            raise UserError(f'{path}: "image_urls" and "captions" should hold only text.')
    else:
        urls_path = look_for(path.parent, [_URLS])
        if urls_path is None or urls_path == path:
            raise UserError(
                f"--config.data.path should name {_CAPTIONS}, with {_URLS} beside it: see {path}."
            )
        urls, captions = read_lines(urls_path), read_lines(path)
        while urls and not urls[-1].strip():
            urls.pop()
        while len(captions) > len(urls) and not captions[-1].strip():
            captions.pop()
    if len(urls) != len(captions):
        raise UserError(
            f"{path} has {len(captions):,} captions for {len(urls):,} URLs, so they cannot be paired."
        )
    return urls, captions
