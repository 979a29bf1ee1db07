"""Any TFDS data set with an image field and a caption field."""

import contextlib
import logging
import pathlib

from phrasecap_jax.data.caption_json import field
from phrasecap_jax.data.dataset import SPLITS, Dataset, Example, random_split, split_named
from phrasecap_jax.data.readers import ReadOptions
from phrasecap_jax.data.sets.karpathy import build_with_restval
from phrasecap_jax.data.sets.tfds_records import Fields, import_tfds, prepare, read_records
from phrasecap_jax.data.text_files import read_json
from phrasecap_jax.errors import UserError
from phrasecap_jax.files import user_path

log = logging.getLogger(__name__)

_MAX_HELD_OUT = 5000


def read_tfds(options: ReadOptions) -> Dataset:
    folder = _prepared_folder(options)
    fields = Fields(options.tfds_image_field, options.tfds_caption_field, options.tfds_id_field)
    found = read_records(folder, fields, options.download_folder("tfds_index"))
    splits = {split: list[Example]() for split in SPLITS}
    splits |= {split_named(name) or name: examples for name, examples in found.items()}
    if not splits["train"]:
        raise UserError(f"The TFDS data set in {folder} has no train split, only: {', '.join(found)}.")
    name = field(read_json(info := folder / "dataset_info.json"), "name", (str,), str(info))
    provenance = {"name": name, "split": "official"}
    if absent := [split for split in ("val", "test") if not splits[split]]:
        held_out = min(_MAX_HELD_OUT, max(1, len(splits["train"]) // 10))
        sizes = {"val": 0, "test": 0} | dict.fromkeys(absent, held_out)
        drawn = random_split(splits["train"], options.split_seed, **sizes)
        splits |= {split: drawn[split] for split in ("train", *absent)}
        provenance["split"] = (
            f"official, with {' and '.join(absent)} drawn from train, seed {options.split_seed}"
        )
    return build_with_restval(splits, provenance, options.restval)


def _prepared_folder(options: ReadOptions) -> pathlib.Path:
    """data.path is one prepared data set, or a TFDS data directory in which to find or prepare it."""
    path = user_path(options.path) if options.path else None
    if path and (path / "dataset_info.json").exists():
        return path
    if path and not path.is_dir():
        raise UserError(f"--config.data.path={options.path} should be a folder that TFDS has prepared.")
    if not options.tfds_name:
        raise UserError(
            "Set --config.data.tfds_name, or --config.data.path to the folder that holds dataset_info.json."
        )
    tfds = import_tfds()
    data_dir = path or options.download_folder("tfds")
    try:
        with contextlib.suppress(tfds.core.DatasetNotFoundError):
            prepared = tfds.core.read_only_builder.builder_from_files(options.tfds_name, data_dir=data_dir)
            return pathlib.Path(prepared.data_dir)
        log.info("%s is not yet in %s, so TFDS will download and prepare it.", options.tfds_name, data_dir)
        return prepare(tfds.builder(options.tfds_name, data_dir=data_dir, file_format="array_record"))
    except Exception as error:  # a data set's own code may raise anything, or need TensorFlow
        reason = str(error).strip().partition("\n")[0]
        raise UserError(
            f"TFDS could not load or prepare {options.tfds_name} in {data_dir} ({reason:.200}). Check "
            "--config.data.tfds_name. If it is prepared elsewhere, set --config.data.path to that folder."
        ) from error
