"""Photos and captions in the record files of a prepared TFDS data set, read without TensorFlow."""

import contextlib
import dataclasses
import hashlib
import importlib.util
import json
import os
import pathlib
import struct
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import tqdm

from phrasecap_jax import files
from phrasecap_jax.data.dataset import Example, PhotoFile
from phrasecap_jax.errors import UserError


class Fields(NamedTuple):
    image: str = "image"
    caption: str = "captions/text"
    id: str = ""


@dataclasses.dataclass(frozen=True, slots=True)
class RecordPhoto:
    name: str
    shard: str
    position: int  # the record's index in an ArrayRecord file, or its offset in a TFRecord file
    field: str

    def read(self) -> bytes:
        with _damage_as_os_error(self.shard):
            photo = _values(_parse(_read_record(self.shard, self.position)), self.field)
        if not photo or not photo[0]:
            raise FileNotFoundError(f"{self.shard} holds no photo for {self.name}")
        return photo[0]

    def stamp(self) -> str:
        return f"{PhotoFile(self.shard).stamp()}:{self.position}:{self.field}"


def _need_tfds() -> None:
    if importlib.util.find_spec("tensorflow_datasets") is None:
        raise UserError("Reading TensorFlow Datasets needs the `tfds` extra, which is not installed.")


def import_tfds() -> Any:
    _need_tfds()
    import tensorflow_datasets as tfds
    from tensorflow_datasets.core.utils import gcs_utils

    gcs_utils._is_gcs_disabled = True  # else some versions look for metadata in Google Cloud Storage
    return tfds


def prepare(builder: Any) -> pathlib.Path:
    with contextlib.redirect_stdout(None):  # TFDS announces its work there, where results belong
        builder.download_and_prepare(
            download_config=import_tfds().download.DownloadConfig(try_download_gcs=False)
        )
    return pathlib.Path(builder.data_dir)


def read_records(
    folder: pathlib.Path, fields: Fields, index_folder: pathlib.Path
) -> dict[str, list[Example]]:
    """Each split's examples. The records are scanned once; later runs read only the resulting index."""
    _need_tfds()
    try:
        stamps = [PhotoFile(path).stamp() for path in sorted(folder.iterdir())]
        key = hashlib.sha256(json.dumps([stamps, fields]).encode()).hexdigest()
        index_path = index_folder / f"{key}.json"
        try:
            index = files.read_json(index_path)
        except (FileNotFoundError, files.DamagedFile):
            index = _build_index(folder, fields)
            files.write_json(index_path, index, indent=None)
    except OSError as error:
        raise UserError(f"Cannot index the TFDS data set in {folder}: {error}") from error

    splits = {}
    for split, shards in index.items():
        examples: dict[str | int, Example] = {}
        for shard_name, rows in shards.items():
            shard = str(folder / shard_name)
            for position, image_id, name, captions in rows:
                # Some sets have a record for each caption.
                seen = examples.get(image_id) or Example(
                    image_id, RecordPhoto(name, shard, position, fields.image), ()
                )
                examples[image_id] = Example(image_id, seen.photo, (*seen.captions, *captions))
        splits[split] = list(examples.values())
    return splits


def _build_index(folder: pathlib.Path, fields: Fields) -> dict[str, dict[str, list[Any]]]:
    shards, index = _shards(folder), dict[str, dict[str, list[Any]]]()
    for split, name, length in tqdm.tqdm(shards, "Listing captions", unit=" files", disable=None):
        with _damage_as_os_error(shard := str(folder / name)):
            rows = [[place, *_describe(_parse(record), fields)] for place, record in _scan(shard)]
            if len(rows) != length:
                raise ValueError(f"it holds {len(rows)} of its {length} records")
        index.setdefault(split, {})[name] = rows
    return index


def _shards(folder: pathlib.Path) -> list[tuple[str, str, int]]:
    """Each record file's split, name and number of records."""
    tfds = import_tfds()
    try:
        info = tfds.builder_from_directory(folder).info
        shards = [
            (name, *shard)
            for name, split in info.splits.items()
            for shard in zip(split.filenames, split.shard_lengths, strict=True)
        ]
    except Exception as error:  # TFDS has no common base for its errors
        raise UserError(f"{folder} is not a prepared TFDS data set: {error!s:.200}") from error
    if info.file_format is not None and info.file_format.value not in ("array_record", "tfrecord"):
        raise UserError(f"{folder} is in {info.file_format.value} format. Prepare it as array_record.")
    return shards


def _describe(features: Mapping[str, Any], fields: Fields) -> tuple[str | int, str, list[str]]:
    """A record's id, photo name and captions."""
    for setting, key in fields._asdict().items():
        kinds = ("bytes_list", "int64_list", None) if setting == "id" else ("bytes_list", None)
        if key and (key not in features or features[key].WhichOneof("kind") not in kinds):
            raise UserError(
                f"--config.data.tfds_{setting}_field={key} names no {setting} field of the data set, "
                f"which has: {', '.join(sorted(features))}."
            )
    names = _values(features, "image/filename")
    ids = _values(features, fields.id or "image/id") or names
    if ids:
        image_id = ids[0].decode() if isinstance(ids[0], bytes) else ids[0]
    else:
        image_id = hashlib.sha256(b"".join(_values(features, fields.image))).hexdigest()[:16]
    captions = [caption.decode() for caption in _values(features, fields.caption)]
    return image_id, names[0].decode() if names else str(image_id), captions


def _parse(record: bytes) -> Mapping[str, Any]:
    from tensorflow_datasets.proto import tf_example_pb2

    return tf_example_pb2.Example.FromString(record).features.feature


def _values(features: Mapping[str, Any], key: str) -> list[Any]:
    kind = features[key].WhichOneof("kind") if key in features else None
    return list(getattr(features[key], kind).value) if kind else []


@contextlib.contextmanager
def _damage_as_os_error(shard: str) -> Iterator[None]:
    from google.protobuf.message import DecodeError

    try:
        yield
    except (RuntimeError, ValueError, IndexError, struct.error, DecodeError) as error:
        raise OSError(f"{shard} is missing or damaged ({error})") from error


def _scan(shard: str) -> Iterator[tuple[int, bytes]]:
    if _is_array_record(shard):
        with _array_record_reader(shard) as reader:
            for position in range(reader.num_records()):
                yield position, reader.read([position])[0]
    else:
        with pathlib.Path(shard).open("rb") as file:
            while file.peek(1):
                yield file.tell(), _next_tfrecord(file)


def _read_record(shard: str, position: int) -> bytes:
    """Opens the file anew, so that threads share nothing and no file stays open."""
    if _is_array_record(shard):
        with _array_record_reader(shard) as reader:
            return reader.read([position])[0]
    with pathlib.Path(shard).open("rb") as file:
        file.seek(position)
        return _next_tfrecord(file)


def _is_array_record(shard: str) -> bool:
    return ".array_record-" in pathlib.Path(shard).name


def _array_record_reader(shard: str) -> contextlib.closing[Any]:
    from array_record.python.array_record_module import ArrayRecordReader

    return contextlib.closing(ArrayRecordReader(shard, "readahead_buffer_size:0,max_parallelism:0"))


def _next_tfrecord(file: Any) -> bytes:
    """A TFRecord is its length in 8 bytes, a 4-byte checksum, the data and another checksum."""
    (length,) = struct.unpack("<Q4x", file.read(12))
    if file.tell() + length + 4 > os.fstat(file.fileno()).st_size:
        raise ValueError("a record runs past the end of the file")
    return file.read(length + 4)[:-4]
