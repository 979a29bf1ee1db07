"""Reads a data set by name. To add one, write a function from ReadOptions to Dataset and list it here."""

import dataclasses
import os
import pathlib
import pkgutil
from collections.abc import Callable

from phrasecap_jax.data.dataset import Dataset
from phrasecap_jax.errors import UserError
from phrasecap_jax.files import user_path

# Ours are given by name, so that each is imported only when used.
READERS: dict[str, str | Callable[["ReadOptions"], Dataset]] = {
    "demo": "phrasecap_jax.data.sets.demo:read_demo",
    "custom": "phrasecap_jax.data.custom:read_custom",
    "flickr8k": "phrasecap_jax.data.sets.flickr:read_flickr8k",
    "flickr30k": "phrasecap_jax.data.sets.flickr:read_flickr30k",
    "coco": "phrasecap_jax.data.sets.coco:read_coco",
    "pascal_sentence": "phrasecap_jax.data.sets.pascal_sentence:read_pascal_sentence",
    "iapr_tc12": "phrasecap_jax.data.sets.iapr_tc12:read_iapr_tc12",
    "sbu": "phrasecap_jax.data.sets.sbu:read_sbu",
    "karpathy": "phrasecap_jax.data.sets.karpathy:read_karpathy",
    "tfds": "phrasecap_jax.data.sets.tfds:read_tfds",
}


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """The `data` section of a config. An empty string means unset."""

    path: str = ""  # the data set's folder, or its caption file; for custom, several with commas between them
    images: str = ""  # the photo folder, when it is not beside the captions
    split_seed: int = 0  # for sets with no split of their own
    file_column: str = ""  # of a custom sheet, when it has none of the usual names
    caption_column: str = ""  # likewise; several with commas between them
    split_column: str = ""
    encoding: str = ""  # of a custom sheet that is not in UTF-8, UTF-16 or Windows-1252
    held_out_share: float = 0.1  # of a custom set's photos, for val and again for test
    duplicate_similarity: float = 0.85  # photos this alike stay in one split; 1 joins exact copies only
    restval: bool = False  # whether Karpathy's restval images train
    download_dir: str = ""  # where downloads and the demo's pictures go
    coco_test_server: str = ""  # "test2014" or "val2014", say: these images replace COCO's test split
    coco_mirror: str = ""  # a URL that serves COCO's zip files in place of their authors' sites
    tfds_name: str = ""  # "name", "name/config" or "name/config:version"
    tfds_image_field: str = "image"
    tfds_caption_field: str = "captions/text"
    tfds_id_field: str = ""  # when unset: "image/id", "image/filename" or a hash of the photo
    demo_size: int = 300  # training pictures; val and test get a tenth as many each

    def download_folder(self, name: str) -> pathlib.Path:
        if not self.download_dir:
            raise UserError("Set --config.data.download_dir to a folder that may be written to.")
        return user_path(self.download_dir) / name


def listed_paths(text: str) -> list[pathlib.Path]:
    """The paths between the commas, unless a comma is part of the name of one that exists."""
    pieces, paths = text.split(","), []
    while pieces:
        joined = [",".join(pieces[: n + 1]).strip() for n in range(len(pieces))]
        last = max(
            (n for n, text in enumerate(joined) if text and os.path.lexists(user_path(text))), default=0
        )
        paths += [user_path(joined[last])] if joined[last] else []
        del pieces[: last + 1]
    return paths


def read_dataset(name: str, options: ReadOptions) -> Dataset:
    if name not in READERS:
        raise UserError(
            f"Unknown data set {name!r}. Give --config the file that registers it, or choose one of: "
            f"{', '.join(READERS)}."
        )
    reader = READERS[name]
    return (pkgutil.resolve_name(reader) if isinstance(reader, str) else reader)(options)
