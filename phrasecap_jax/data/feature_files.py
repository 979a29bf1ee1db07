"""Precomputed image features, and their join to a data set by id."""

import collections
import functools
import math
import os
import pathlib
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int, Real

from phrasecap_jax.data.caption_json import field, records
from phrasecap_jax.data.dataset import Example, file_name, first_few
from phrasecap_jax.data.finding import look_for
from phrasecap_jax.data.photo_names import NameIndex
from phrasecap_jax.data.text_files import read_json, read_names
from phrasecap_jax.errors import UserError
from phrasecap_jax.files import ARRAY_ERRORS, reading, user_path
from phrasecap_jax.limits import MAX_LINES, MAX_UNPACKED_FEATURES, check_size

Matrix = Real[np.ndarray, "images width"]

_MAT_TO_NPY = """
import sys, numpy, scipy.io
feats = scipy.io.loadmat(sys.argv[1], variable_names=["feats"])["feats"]
numpy.save(sys.stdout.buffer, feats, allow_pickle=False)
"""


def read_features(path: str | pathlib.Path, ids_path: str = "") -> tuple[list[str], Matrix]:
    """The ids as text and a row for each, memory-mapped unless the file is compressed or MATLAB's."""
    path = user_path(path)
    read = {".npz": _read_npz, ".npy": _read_npy, ".mat": _read_mat}.get(path.suffix.lower())
    if read is None:
        raise UserError(f"{path}: features should be in a .npz, .npy or .mat file.")
    try:
        with reading(path):
            ids, features = read(path, ids_path)
    except (*ARRAY_ERRORS, OverflowError, struct.error) as error:
        raise UserError(
            f"{path} is damaged, or is not a {path.suffix} file of plain arrays ({error})."
        ) from error
    _check_matrix(features, path)
    if len(ids) != len(features):
        raise UserError(f"{path} has {len(features):,} rows of features, but there are {len(ids):,} ids.")
    if repeated := [name for name, count in collections.Counter(ids).items() if count > 1]:
        raise UserError(f"{path}: some ids have more than one row: {first_few(repeated)}.")
    return ids, features


def rows_of(examples: Sequence[Example], ids: Sequence[str]) -> Int[np.ndarray, " examples"]:
    """Each example's row, found by its id, its photo's file name or another spelling; -1 when it has none."""
    row_of = {name: row for row, name in enumerate(ids)}
    index = functools.cache(lambda: NameIndex(ids))

    def find(example: Example) -> int:
        if (row := row_of.get(str(example.id), row_of.get(file_name(example.photo.name)))) is not None:
            return row
        name = str(example.id)
        return row_of.get(index().find(name) or index().find(name.rpartition(".")[0]) or "", -1)

    rows = np.fromiter(map(find, examples), np.int64, len(examples))
    if len(shared := np.flatnonzero(np.bincount(rows[rows >= 0]) > 1)):
        names = [examples[place].id for place in np.flatnonzero(rows == shared[0]).tolist()]
        raise UserError(f"The features' id {ids[shared[0]]} could be that of any of {first_few(names)}.")
    return rows


def _check_matrix(features: np.ndarray, path: pathlib.Path) -> None:
    if features.ndim != 2 or not features.size or features.dtype.kind not in "fiu":
        raise UserError(
            f"{path}: features should be numbers of shape (images, width), not {features.dtype} "
            f"of shape {features.shape}."
        )


def _read_npz(path: pathlib.Path, ids_path: str) -> tuple[list[str], Matrix]:
    with zipfile.ZipFile(path) as archive:
        features = _npz_array(archive, path, "features")
        if ids_path:
            return read_names(user_path(ids_path)), features
        ids = _npz_array(archive, path, "ids")
    if ids.ndim != 1 or ids.dtype.kind not in "USiu":
        raise UserError(
            f"{path}: ids should be a list of text or whole numbers, not {ids.dtype} {ids.shape}."
        )
    check_size(path, len(ids), MAX_LINES, "ids")
    return [os.fsdecode(name) if isinstance(name, bytes) else str(name) for name in ids.tolist()], features


def _npz_array(archive: zipfile.ZipFile, path: pathlib.Path, key: str) -> np.ndarray:
    """Like `np.load(path)[key]`, which cannot memory-map."""
    keys = [name.removesuffix(".npy") for name in archive.namelist()]
    if key not in keys:
        raise UserError(f"{path} has no array named {key!r}. It holds: {first_few(keys)}.")
    member = archive.infolist()[keys.index(key)]
    with archive.open(member) as file:
        is_version_1 = np.lib.format.read_magic(file) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0 if is_version_1 else np.lib.format.read_array_header_2_0
        )
        shape, fortran_order, dtype = read_header(file)
        if dtype.hasobject:
            raise UserError(
                f"{path}: {key!r} holds pickled Python objects, which are never loaded. "
                f"Save it as np.array(..., dtype={'str' if key == 'ids' else 'np.float32'})."
            )
        if (size := math.prod(shape) * dtype.itemsize) > member.file_size - file.tell():
            raise ValueError(f"{key!r} is too short for its shape, {shape}")
        if member.compress_type != zipfile.ZIP_STORED:
            _check_unpacked(path, size)
            file.seek(0)
            return np.lib.format.read_array(file)
        array_start = file.tell()
    # A zip member's data follows a 30-byte header that ends with the lengths of two more fields.
    with path.open("rb") as raw:
        raw.seek(member.header_offset)
        member_start = member.header_offset + 30 + sum(struct.unpack("<26xHH", raw.read(30)))
    return np.memmap(path, dtype, "r", member_start + array_start, shape, "F" if fortran_order else "C")


def _check_unpacked(path: pathlib.Path, size: int) -> None:
    advice = "Save it with np.save or np.savez, whose files need not fit in memory."
    check_size(path, size, MAX_UNPACKED_FEATURES, "bytes when unpacked", advice)


def _read_npy(path: pathlib.Path, ids_path: str) -> tuple[list[str], Matrix]:
    features = np.lib.format.open_memmap(path, mode="r")
    names = [f"{path.stem}.ids.txt", f"{path.stem}_ids.txt", f"{path.stem}.txt", "ids.txt"]
    return read_names(_find_ids(path, ids_path, names)), features


def _read_mat(path: pathlib.Path, ids_path: str) -> tuple[list[str], Matrix]:
    """Karpathy's vgg_feats.mat, whose column i is the image with `imgid` i in his JSON."""
    features = _mat_matrix(path)
    listing = _find_ids(path, ids_path, ["dataset.json", "dataset_*.json"])
    images = sorted(
        (
            field(image, "imgid", (int,), where),
            str(image.get("cocoid", field(image, "filename", (str,), where))),
        )
        for image, where in records(read_json(listing), "images", listing)
    )
    if [column for column, _ in images] != list(range(features.shape[-1])):
        raise UserError(
            f"{path} has {features.shape[-1]:,} columns, which do not match the imgid of the "
            f"{len(images):,} images in {listing}."
        )
    return [name for _, name in images], features.T


def _mat_matrix(path: pathlib.Path) -> np.ndarray:
    """SciPy can crash on a damaged matrix, so only the list of variables is read in this process."""
    import scipy.io

    with path.open("rb") as file:
        try:
            listed = {name: (shape, kind) for name, shape, kind in scipy.io.whosmat(file)}
        except NotImplementedError as error:
            raise UserError(f"{path} is in MATLAB's 7.3 format. Save it with -v7, or as .npy.") from error
        except (scipy.io.matlab.MatReadError, LookupError, MemoryError) as error:
            raise ValueError(error) from error
    shape, kind = listed.get("feats", ((), ""))
    if not kind.startswith(("single", "double", "int", "uint")):
        raise UserError(f"{path} has no dense matrix named 'feats'.")
    _check_unpacked(path, math.prod(shape) * np.dtype(kind).itemsize)
    with tempfile.TemporaryFile() as converted:
        if subprocess.call(
            [sys.executable, "-P", "-c", _MAT_TO_NPY, path], stdout=converted, stderr=subprocess.DEVNULL
        ):
            raise ValueError("SciPy failed on it, or ran out of memory or temporary disk space")
        converted.seek(0)
        return np.load(converted)


def _find_ids(path: pathlib.Path, ids_path: str, names: Sequence[str]) -> pathlib.Path:
    found = user_path(ids_path) if ids_path else look_for(path.parent, names)
    if found is None:
        raise UserError(
            f"{path} holds no ids. Set --config.features.ids_path, or put one of these beside it: "
            f"{', '.join(names)}."
        )
    return found
