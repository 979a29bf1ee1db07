"""The way in to every photo encoder. Importing this module, or describing an encoder, loads no JAX."""

import dataclasses
import importlib
import pathlib
from collections.abc import Mapping, Sequence
from typing import Protocol, cast

import numpy as np
from jaxtyping import Float, UInt8

from phrasecap_jax.limits import check_limits

Pixels = UInt8[np.ndarray, "photos size size 3"]
FeatureRows = Float[np.ndarray, "photos features"]
Fitted = Mapping[str, np.ndarray]

PRECISIONS = ("float32", "bfloat16")


@dataclasses.dataclass(frozen=True)
class EncoderOptions:
    """The config's `features.*` fields."""

    encoder: str = "vgg16"
    weights: str = ""  # a .safetensors file or its folder; "" for the model hub
    precision: str = "float32"  # of a network's products; Fisher vectors are always computed in float32
    fisher_components: int = 256
    fisher_pyramid: tuple[str, ...] = ("1x1", "2x2", "3x1")  # grids of cells, as rows x columns
    fisher_image_size: int = 224
    fisher_stride: int = 8  # pixels between descriptors
    fisher_fit_photos: int = 256  # training photos that the PCA and the mixture are fitted on


@dataclasses.dataclass(frozen=True)
class EncoderSpec:
    image_size: int
    feature_size: int
    settings: dict[str, object]  # all that changes the features, but for the weights and the photos
    stored_dtype: np.dtype = np.dtype(np.float32)  # noqa: RUF009  (a dtype is immutable)
    fit_photos: int = 0  # training photos that the encoder is fitted on


class Encoder(Protocol):
    batch_size: int

    def __call__(self, pixels: Pixels, /) -> FeatureRows:
        """Encodes up to `batch_size` photos. Each row depends, bit for bit, on its own photo alone."""


class TextNetwork(Protocol):
    def __call__(self, texts: Sequence[str]) -> Float[np.ndarray, "texts features"]:
        """Vectors that point the way of the features of the photos which the texts describe."""


class EncoderKind(Protocol):
    """A module or object that defines an encoder. It omits the weights, fitting or text tower that it lacks."""

    def describe(self, options: EncoderOptions) -> EncoderSpec: ...
    def weights_file(self, options: EncoderOptions) -> pathlib.Path: ...
    def fit(self, options: EncoderOptions, pixels: Pixels, seed: int) -> dict[str, np.ndarray]: ...
    def load(self, options: EncoderOptions, fitted: Fitted) -> Encoder: ...
    def tokenizer_file(self, options: EncoderOptions) -> pathlib.Path: ...
    def load_text(self, options: EncoderOptions) -> TextNetwork: ...


# A module is given by name, so that it is imported only when used.
ENCODERS: dict[str, str | EncoderKind] = {
    "vgg16": "phrasecap_jax.vision.vgg16",
    "siglip": "phrasecap_jax.vision.siglip",
    "alexnet": "phrasecap_jax.vision.alexnet",
    "fisher": "phrasecap_jax.vision.fisher",
}


def describe(options: EncoderOptions) -> EncoderSpec:
    """Checks the options and says what the encoder takes and gives, without reading its weights."""
    check_limits({"precision": options.precision}, {"precision": PRECISIONS}, {}, "features.")
    return _kind(options).describe(options)


def weights_file(options: EncoderOptions) -> pathlib.Path | None:
    """The local file of weights, downloaded if need be."""
    describe(options)
    kind = _kind(options)
    return kind.weights_file(options) if hasattr(kind, "weights_file") else None


def fit_encoder(options: EncoderOptions, pixels: Pixels, seed: int) -> dict[str, np.ndarray]:
    """What the encoder learns from training photos, to be handed to `load_encoder`."""
    return _kind(options).fit(options, pixels, seed) if describe(options).fit_photos else {}


def load_encoder(options: EncoderOptions, fitted: Fitted | None = None) -> Encoder:
    if describe(options).fit_photos and not fitted:
        raise ValueError(f"The {options.encoder} encoder needs the arrays that fit_encoder returns.")
    return _kind(options).load(options, fitted or {})


def reads_text(options: EncoderOptions) -> bool:
    return hasattr(_kind(options), "load_text")


def tokenizer_file(options: EncoderOptions) -> pathlib.Path | None:
    kind = _kind(options)
    return kind.tokenizer_file(options) if hasattr(kind, "tokenizer_file") else None


def load_text_encoder(options: EncoderOptions) -> TextNetwork:
    return _kind(options).load_text(options)


def _kind(options: EncoderOptions) -> EncoderKind:
    check_limits({"encoder": options.encoder}, {"encoder": ENCODERS}, {}, "features.")
    kind = ENCODERS[options.encoder]
    return cast(EncoderKind, importlib.import_module(kind)) if isinstance(kind, str) else kind
