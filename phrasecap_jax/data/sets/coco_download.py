"""COCO through tensorflow-datasets: reuses a prepared copy, or downloads and prepares one."""

import contextlib
import hashlib
import importlib.util
import logging
import os
import pathlib
import shutil
import zipfile
import zlib
from collections.abc import Sequence

import filelock

from phrasecap_jax.data.dataset import SPLITS, Dataset, file_name
from phrasecap_jax.data.readers import ReadOptions
from phrasecap_jax.data.sets.downloading import DownloadError, bytes_held, download, remote_sizes
from phrasecap_jax.data.sets.karpathy import build_with_restval
from phrasecap_jax.data.sets.tfds_records import Fields, prepare, read_records
from phrasecap_jax.errors import UserError
from phrasecap_jax.files import user_path

log = logging.getLogger(__name__)

# Each file's SHA-256, as tensorflow-datasets records it.
ARCHIVES = {
    "https://cs.stanford.edu/people/karpathy/deepimagesent/caption_datasets.zip": (
        "4cfd70132527b80933105e5829dc9034eaab9573482e2e680abbab6130244817"
    ),
    "http://images.cocodataset.org/zips/train2014.zip": (
        "ede4087e640bddba550e090eae701092534b554b42b05ac33f0300b984b31775"
    ),
    "http://images.cocodataset.org/zips/val2014.zip": (
        "fe9be816052049c34717e077d9e34aa60814a55679f804cd043e3cbee3b9fde0"
    ),
}
_USE_LOCAL_FILES = (
    "To use a copy on disk, set --config.data.path to the folder that holds train2014/, val2014/ and "
    "either dataset_coco.json or annotations/."
)


def read_coco_through_tfds(options: ReadOptions) -> Dataset:
    data_dir = options.download_folder("tfds")
    tfds_home = user_path(os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets"))
    folder = find_prepared_coco(data_dir) or find_prepared_coco(tfds_home)
    return read_prepared_coco(folder or _download_and_prepare(data_dir, options.coco_mirror), options)


def find_prepared_coco(data_dir: pathlib.Path) -> pathlib.Path | None:
    """Ours or the stock `coco_captions`, in or under `data_dir`, but never an `incomplete.*` folder."""
    for pattern in ("phrasecap_coco/[0-9]*", "coco_captions/2014/[0-9]*", "2014/[0-9]*", "."):
        if found := sorted(data_dir.glob(f"{pattern}/dataset_info.json")):
            return found[-1].parent
    return None


def read_prepared_coco(folder: pathlib.Path, options: ReadOptions) -> Dataset:
    log.info("Reading COCO from %s.", folder)
    splits = read_records(folder, Fields(), options.download_folder("tfds_index"))
    if splits.keys() - {"restval"} != set(SPLITS):
        raise UserError(f"{folder} does not hold Karpathy's splits, but: {', '.join(splits)}.")
    return build_with_restval(splits, {"name": "coco", "split": "karpathy"}, options.restval)


def _download_and_prepare(data_dir: pathlib.Path, mirror: str) -> pathlib.Path:
    if importlib.util.find_spec("array_record") is None:
        raise UserError(f"Downloading COCO needs array_record, which is not installed. {_USE_LOCAL_FILES}")
    downloads = data_dir / "downloads" / "phrasecap_coco"
    try:
        downloads.mkdir(parents=True, exist_ok=True)
        with _lock(data_dir / "phrasecap_coco.lock"):
            if prepared := find_prepared_coco(data_dir):
                return prepared
            for abandoned in data_dir.glob("phrasecap_coco/incomplete.*"):
                shutil.rmtree(abandoned)
            prepared = _prepare(_download(downloads, mirror), data_dir)
            shutil.rmtree(downloads)
            return prepared
    except DownloadError as error:
        raise UserError(
            f"Could not download COCO (20 GB). {error}. Run the command again to resume. {_USE_LOCAL_FILES}"
        ) from error
    except (OSError, RuntimeError) as error:  # ArrayRecord reports a full disk as a RuntimeError
        raise UserError(f"Could not prepare COCO in {data_dir}: {error}. {_USE_LOCAL_FILES}") from error


def _lock(path: pathlib.Path) -> contextlib.AbstractContextManager[object]:
    lock = filelock.FileLock(path)
    try:
        return lock.acquire(blocking=False)
    except filelock.Timeout:
        log.info("Waiting for another run, which is downloading COCO.")
        return lock.acquire()


def _download(folder: pathlib.Path, mirror: str) -> list[pathlib.Path]:
    urls = [f"{mirror.rstrip('/')}/{file_name(url)}" if mirror else url for url in ARCHIVES]
    paths = [folder / file_name(url) for url in urls]
    sizes = remote_sizes(urls)
    to_fetch = sum(max(0, size - bytes_held(path)) for size, path in zip(sizes, paths, strict=True))
    needed, free = to_fetch + sum(sizes), shutil.disk_usage(folder).free
    log.warning(
        f"Downloading COCO: {_in_units(to_fetch)} to fetch. It needs {_in_units(needed)} of disk in "
        f"{folder.parents[1]} until it is prepared, and {_in_units(sum(sizes))} after. {_USE_LOCAL_FILES}"
    )
    if needed > free:
        raise UserError(
            f"COCO needs {_in_units(needed)} of disk, but {folder} has {_in_units(free)} free. "
            f"Set --config.data.download_dir to a larger disk. {_USE_LOCAL_FILES}"
        )
    for url, path, size, digest in zip(urls, paths, sizes, ARCHIVES.values(), strict=True):
        download(url, path, size)
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == digest:
                continue
        if not mirror or not _is_sound_zip(path):
            path.unlink()
            raise DownloadError(url, "the file arrived damaged, and has been deleted")
        log.warning("The mirror's %s is not the file that its authors published.", path.name)
    return paths


def _is_sound_zip(path: pathlib.Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError):
        return False


def _prepare(paths: Sequence[pathlib.Path], data_dir: pathlib.Path) -> pathlib.Path:
    from phrasecap_jax.data.sets.coco_builder import PhrasecapCoco

    with contextlib.ExitStack() as stack:
        captions, *photos = (stack.enter_context(zipfile.ZipFile(path)) for path in paths)
        if "dataset_coco.json" not in captions.namelist():
            raise UserError(f"{paths[0]} holds no dataset_coco.json. Check --config.data.coco_mirror.")
        return prepare(PhrasecapCoco(captions, photos, data_dir))


def _in_units(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
