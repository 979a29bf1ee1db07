"""VGG and AlexNet in Flax, and the order in which a CPU or an accelerator runs their layers."""

import functools
import itertools
import pathlib

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, UInt8

from phrasecap_jax.vision.architecture import Architecture
from phrasecap_jax.vision.convolutions import Bands, ConvLayer, Images, PatchLayer, WinogradLayer
from phrasecap_jax.vision.devices import LocalDevices
from phrasecap_jax.vision.layers import HIGHEST, Layer
from phrasecap_jax.vision.network import Network, Stage
from phrasecap_jax.vision.weights import WeightsFile

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(1, 1, 1, 3)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32).reshape(1, 1, 1, 3)

BAND_HEIGHTS = {224: 16, 112: 28}  # by image side: some 200 Winograd tiles, enough for a fast product
DENSE_PHOTOS, ACCELERATOR_PHOTOS = 16, 64  # at a time


class Normalise(nnx.Module):
    def __call__(self, pixels: UInt8[Array, "photos size size 3"]) -> Images:
        return (pixels / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION


class Dense(nnx.Module):
    """fc6 and fc7, each with its ReLU. With photos as columns, a matrix is read once, as it lies in the file."""

    def __init__(self, architecture: Architecture, inputs: int, precision: str) -> None:
        size, (fc6, fc7) = architecture.dense_size, architecture.dense_names
        self.fc6, self.fc7 = Layer(fc6, (size, inputs), precision), Layer(fc7, (size, size), precision)

    def __call__(self, x: Images) -> Float[Array, "photos features"]:
        x = x.transpose(3, 1, 2, 0).reshape(-1, len(x))  # in PyTorch's order
        for layer in (self.fc6, self.fc7):
            kernel = layer.kernel[...]
            x = jnp.matmul(
                kernel, x.astype(kernel.dtype), precision=HIGHEST, preferred_element_type=jnp.float32
            )
            x = nnx.relu(x + layer.bias[...][:, None])
        return x.T


def photos_on_a_core(side: int) -> int:
    """As the images shrink the weights grow, and more photos must share each reading of them."""
    return 1 if side > 28 else 2 if side > 14 else 4


def cpu_stages(architecture: Architecture, precision: str) -> list[Stage]:
    """3 × 3 convolutions take their faster forms, and the largest images go in bands."""
    steps, waiting = [Stage(Normalise(), photos_on_a_core(architecture.image_size))], []
    for spec, side, channels in architecture.inputs():
        kind = ConvLayer
        if (spec.width, spec.stride, spec.padding) == (3, 1, 1):
            kind = PatchLayer if channels == 3 else WinogradLayer
        layer = kind(spec, channels, precision)
        if kind is ConvLayer or side not in BAND_HEIGHTS:
            steps.append(Stage(layer, photos_on_a_core(side)))
        elif kind is PatchLayer:
            waiting.append(layer)  # its output is the largest of all, so it is never formed whole
        else:
            steps.append(Stage(Bands([*waiting, layer], BAND_HEIGHTS[side]), photos_on_a_core(side)))
            waiting = []
    runs = itertools.groupby(steps, lambda step: step.rows)
    return [Stage(nnx.Sequential(*(step.module for step in run)), rows) for rows, run in runs]


def load_convnet(architecture: Architecture, path: pathlib.Path, precision: str) -> Network:
    file, devices = WeightsFile(path, architecture.title), LocalDevices()
    dense = Dense(architecture, architecture.dense_inputs, precision)
    if devices.are_cpus:
        stages = [*cpu_stages(architecture, precision), Stage(dense, DENSE_PHOTOS)]
    else:
        layers = [ConvLayer(spec, channels, precision) for spec, _, channels in architecture.inputs()]
        stages = [Stage(nnx.Sequential(Normalise(), *layers, dense), ACCELERATOR_PHOTOS)]
    modules = (
        module for stage in stages[::-1] for _, module in nnx.iter_modules(stage.module)
    )  # largest first
    readers = [functools.partial(m.load, file, devices.replicate) for m in modules if isinstance(m, Layer)]
    photo = jax.ShapeDtypeStruct((architecture.image_size, architecture.image_size, 3), np.uint8)
    return Network(stages, readers, photo, devices)
