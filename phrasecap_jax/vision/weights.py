"""Finding, downloading and reading .safetensors files."""

import json
import logging
import math
import pathlib
from collections.abc import Sequence

import numpy as np

from phrasecap_jax.errors import UserError
from phrasecap_jax.files import expanded

HUB_FILE = "model.safetensors"
FLOATS = {"F16": "float16", "BF16": "bfloat16", "F32": "float32", "F64": "float64"}
ALIGNMENT = 64


def named_file(name: str) -> pathlib.Path:
    """The file that the user names, or the one in the folder that they name."""
    path = expanded(name)
    if path.is_file():
        return path
    if not path.is_dir():
        raise UserError(f"features.weights: {path} does not exist.")
    found = [file for file in path.glob("[!.]*") if file.suffix.lower() == ".safetensors"]
    if len(found) != 1:
        raise UserError(
            f"features.weights: {path} holds {len(found)} .safetensors files. Name one file, "
            "or a folder with exactly one."
        )
    return found[0]


def hub_file(repository: str, revision: str, name: str = HUB_FILE) -> pathlib.Path:
    """A model's file in the hub's cache. The network is used only if it is not there yet."""
    import huggingface_hub.constants

    # The cache's documented layout. Asking the library would import its HTTP client on every run.
    folder = pathlib.Path(
        huggingface_hub.constants.HF_HUB_CACHE, "--".join(["models", *repository.split("/")])
    )
    if (cached := folder / "snapshots" / revision / name).is_file():
        return cached
    logging.getLogger(__name__).info("Downloading %s from the Hugging Face hub.", repository)
    try:
        # A download retries for a long time, so first ask once whether the hub answers at all.
        url = huggingface_hub.hf_hub_url(repository, name, revision=revision)
        huggingface_hub.get_hf_file_metadata(url, timeout=10)
        return pathlib.Path(huggingface_hub.hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise UserError(
            f"Could not download {repository} from the Hugging Face hub ({cause}). Fetch its {name} "
            "another way, and name the folder with --config.features.weights=FOLDER."
        ) from error


class WeightsFile:
    """Reads one model's tensors, and says what is wrong with a file that does not hold them.

    The library checks the file. Its reading would copy each tensor twice, so they are read where they lie.
    """

    def __init__(self, path: pathlib.Path, model: str) -> None:
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
        import safetensors

        try:
            with safetensors.safe_open(path, framework="numpy"), path.open("rb") as file:
                self._header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
                self._start = file.tell()
        except (safetensors.SafetensorError, OSError) as error:
            raise UserError(
                f"{path} is damaged, or is not a .safetensors file ({error}). Delete it and fetch it again; "
                "a PyTorch .pth or .bin file must be converted first."
            ) from error
        self._path, self._refusal = path, f"{path} does not hold {model}'s weights"

    def read(self, names: Sequence[str], shape: tuple[int, ...]) -> np.ndarray:
        """The tensor that goes by any of the names, in float32."""
        name = next((name for name in names if name in self._header), None)
        if name is None:
            raise UserError(f"{self._refusal}: it has no tensor {' or '.join(names)}.")
        entry = self._header[name]
        stored_shape, kind = tuple(entry["shape"]), entry["dtype"]
        if kind not in FLOATS:
            raise UserError(f"{self._refusal}: {name} is stored as {kind}, not {' or '.join(FLOATS)}.")
        as_dense = (*stored_shape[:1], math.prod(stored_shape[1:]))  # timm stores these as convolutions
        if shape not in (stored_shape, as_dense):
            raise UserError(f"{self._refusal}: {name} has shape {stored_shape}, not {shape}.")
        stored = aligned_empty(shape, np.dtype(FLOATS[kind]))
        with self._path.open("rb") as file:
            file.seek(self._start + entry["data_offsets"][0])
            file.readinto(stored.view(np.uint8).data)
        tensor = stored.astype(np.float32, copy=False)
        if not np.isfinite([tensor.min(), tensor.max()]).all():
            raise UserError(f"{self._refusal}: {name} has values that are not finite.")
        return tensor


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that XLA's CPU device adopts as it is. XLA's own copies are slow to fault in."""
    memory = np.empty(math.prod(shape) * dtype.itemsize + ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % ALIGNMENT)
