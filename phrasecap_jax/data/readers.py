"""Reads a data set by name. To add one, write a function from ReadOptions to Dataset and list it here."""

import dataclasses
import pathlib
import pkgutil

from phrasecap_jax.data.dataset import Dataset
from phrasecap_jax.errors import UserError

READERS = {
    "demo": "phrasecap_jax.data.demo:read_demo",
    "flickr8k": "phrasecap_jax.data.flickr:read_flickr8k",
    "flickr30k": "phrasecap_jax.data.flickr:read_flickr30k",
    "coco": "phrasecap_jax.data.coco:read_coco",
    "pascal_sentence": "phrasecap_jax.data.pascal_sentence:read_pascal_sentence",
    "iapr_tc12": "phrasecap_jax.data.iapr_tc12:read_iapr_tc12",
    "sbu": "phrasecap_jax.data.sbu:read_sbu",
    "karpathy": "phrasecap_jax.data.karpathy:read_karpathy",
    "tfds": "phrasecap_jax.data.tfds:read_tfds",
}


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """The `data` section of a config. An empty string means unset."""

    path: str = ""  # the data set's folder, or its caption file
    images: str = ""  # the photo folder, when it is not beside the captions
    split_seed: int = 0  # for sets with no split of their own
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
        return pathlib.Path(self.download_dir).expanduser().absolute() / name


def read_dataset(name: str, options: ReadOptions) -> Dataset:
    if name not in READERS:
        raise UserError(f"Unknown data set {name!r}. Choose one of: {', '.join(READERS)}.")
    return pkgutil.resolve_name(READERS[name])(options)
