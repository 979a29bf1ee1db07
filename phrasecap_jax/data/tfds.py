"""Any TFDS data set with an image field and a caption field."""

import logging
import pathlib

from phrasecap_jax.data.dataset import Dataset, Example, build_dataset, random_split
from phrasecap_jax.data.readers import ReadOptions
from phrasecap_jax.data.text_files import read_json
from phrasecap_jax.data.tfds_records import Fields, import_tfds, read_records
from phrasecap_jax.errors import UserError

logger = logging.getLogger(__name__)

_SPLIT_NAMES = {"train": ("train",), "val": ("val", "validation", "dev"), "test": ("test",)}
_MAX_HELD_OUT = 5000


def read_tfds(options: ReadOptions) -> Dataset:
    folder = _prepared_folder(options)
    fields = Fields(options.tfds_image_field, options.tfds_caption_field, options.tfds_id_field)
    found = read_records(folder, fields, options.download_folder("tfds_index"))
    splits: dict[str, list[Example]] = {
        split: next((found[name] for name in names if name in found), [])
        for split, names in _SPLIT_NAMES.items()
    }
    if not splits["train"]:
        raise UserError(f"The TFDS data set in {folder} has no train split, only: {', '.join(found)}.")
    provenance: dict[str, object] = {"name": _dataset_name(folder), "split": "official"}
    if "restval" in found:
        splits["train"] += found["restval"] if options.restval else []
        provenance["restval"] = options.restval
    if absent := [split for split in ("val", "test") if not splits[split]]:
        held_out = min(_MAX_HELD_OUT, max(1, len(splits["train"]) // 10))
        sizes = {"val": 0, "test": 0} | dict.fromkeys(absent, held_out)
        drawn = random_split(splits["train"], options.split_seed, **sizes)
        splits |= {split: drawn[split] for split in ("train", *absent)}
        provenance["split"] = (
            f"official, with {' and '.join(absent)} drawn from train, seed {options.split_seed}"
        )
    return build_dataset(splits, provenance)


def _dataset_name(folder: pathlib.Path) -> str:
    return str(read_json(folder / "dataset_info.json")["name"])


def _prepared_folder(options: ReadOptions) -> pathlib.Path:
    """data.path is one prepared data set, or a TFDS data directory in which to find or prepare it."""
    path = pathlib.Path(options.path).expanduser().absolute() if options.path else None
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
        return pathlib.Path(
            tfds.core.read_only_builder.builder_from_files(options.tfds_name, data_dir=data_dir).data_dir
        )
    except tfds.core.DatasetNotFoundError:
        logger.info("%s is not yet in %s, so TFDS will download and prepare it.", options.tfds_name, data_dir)
    except ValueError as error:
        raise UserError(f"--config.data.tfds_name={options.tfds_name}: {error}") from error
    try:
        builder = tfds.builder(options.tfds_name, data_dir=data_dir, file_format="array_record")
        builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    except Exception as error:  # a data set's own code may raise anything, or need TensorFlow
        reason = str(error).strip().partition("\n")[0]
        raise UserError(
            f"TFDS could not prepare {options.tfds_name}: {reason} If it is prepared elsewhere, set "
            "--config.data.path to that folder."
        ) from error
    return pathlib.Path(builder.data_dir)
