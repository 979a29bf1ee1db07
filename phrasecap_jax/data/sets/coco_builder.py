"""A TFDS builder of COCO with Karpathy's splits that, unlike `coco_captions`, needs no TensorFlow."""

import functools
import pathlib
import zipfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tqdm

from phrasecap_jax.data.caption_json import Entry, parse_karpathy
from phrasecap_jax.data.dataset import file_name
from phrasecap_jax.data.sets.karpathy import splits_of
from phrasecap_jax.data.sets.tfds_records import import_tfds
from phrasecap_jax.data.text_files import parse_json

tfds = import_tfds()

_PHOTOS_PER_SHARD = 1000  # TFDS holds a shard in memory while it writes it

Records = Iterator[tuple[str | int, dict[str, Any]]]


class PhrasecapCoco(tfds.core.ShardBasedBuilder):  # type: ignore[name-defined]
    """Its fields are named as in `coco_captions`, so one reader serves both."""

    VERSION = "1.0.0"

    def __init__(
        self, captions: zipfile.ZipFile, photos: Sequence[zipfile.ZipFile], data_dir: pathlib.Path
    ) -> None:
        super().__init__(data_dir=data_dir, file_format="array_record")
        self._captions = captions
        self._photos = {file_name(name): (archive, name) for archive in photos for name in archive.namelist()}

    def _info(self) -> Any:
        return tfds.core.DatasetInfo(
            builder=self,
            description="COCO 2014's photos and captions, split as in Karpathy and Fei-Fei 2015.",
            features=tfds.features.FeaturesDict(
                {
                    "image": tfds.features.Image(encoding_format="jpeg"),
                    "image/filename": tfds.features.Text(),
                    "image/id": np.int64,
                    "captions": tfds.features.Sequence({"text": tfds.features.Text()}),
                }
            ),
            disable_shuffling=True,
        )

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Callable[[], Records]]]:
        source = pathlib.Path(str(self._captions.filename), "dataset_coco.json")
        entries = parse_karpathy(parse_json(self._captions.read(source.name).decode(), source), source)
        self._progress = tqdm.tqdm(desc="Writing records", total=len(entries), unit=" photos", disable=None)
        shards = {}
        for split in sorted(set(splits_of(entries, source).values())):
            members = sorted(entry for entry in entries if entry.split == split)
            shards[split] = [
                functools.partial(self._records, members[start : start + _PHOTOS_PER_SHARD])
                for start in range(0, len(members), _PHOTOS_PER_SHARD)
            ]
        return shards  # type: ignore[return-value]

    def _post_download_and_prepare_hook(self) -> None:
        self._progress.close()

    def _records(self, entries: Sequence[Entry]) -> Records:
        for entry in entries:
            name = file_name(entry.file)
            archive, member = self._photos.get(name, (None, ""))
            record = {
                "image": archive.read(member) if archive else b"",  # counted as missing when it is read
                "image/filename": name,
                "image/id": entry.id,
                "captions": {"text": entry.captions},
            }
            yield entry.id, record
            self._progress.update()
