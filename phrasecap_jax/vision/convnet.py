"""VGG and AlexNet in Flax, and the order in which a CPU or an accelerator runs their layers."""

import concurrent.futures
import pathlib

import jax
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, UInt8

from phrasecap_jax.vision.architecture import Architecture
from phrasecap_jax.vision.devices import LocalDevices, RowMap
from phrasecap_jax.vision.encoders import Features, Pixels
from phrasecap_jax.vision.layers import (
    ConvLayer,
    DenseLayer,
    Images,
    Layer,
    PatchLayer,
    WinogradLayer,
    in_bands,
)
from phrasecap_jax.vision.weights import WeightsFile

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(1, 1, 1, 3)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32).reshape(1, 1, 1, 3)

BAND_HEIGHTS = {224: 16, 112: 28}  # by image side: some 200 Winograd tiles, enough for a fast product
SMALL_SIDE = 28  # from here on, one photo has too few tiles


class ConvNet(nnx.Module):
    def __init__(self, architecture: Architecture, precision: str, for_cpu: bool) -> None:
        self.early_layers: nnx.List[ConvLayer] = nnx.List([])
        self.late_layers: nnx.List[ConvLayer] = nnx.List([])
        side, channels = architecture.image_size, 3
        for spec in architecture.convolutions:
            kind = ConvLayer
            if for_cpu and (spec.width, spec.stride, spec.padding) == (3, 1, 1):
                kind = PatchLayer if channels == 3 else WinogradLayer
            (self.early_layers if side > SMALL_SIDE else self.late_layers).append(
                kind(spec, channels, precision)
            )
            side, channels = spec.output_side(side), spec.channels
        size, (fc6, fc7) = architecture.dense_size, architecture.dense_names
        self.dense_layers = nnx.List(
            [DenseLayer(fc6, (size, channels * side**2), precision), DenseLayer(fc7, (size, size), precision)]
        )

    @property
    def layers(self) -> list[Layer]:
        return [*self.early_layers, *self.late_layers, *self.dense_layers]

    def __call__(self, pixels: UInt8[Array, "photos size size 3"]) -> Float[Array, "photos features"]:
        """fc7, after its ReLU."""
        return self.dense(self.late(self.early(pixels)))

    def early(self, pixels: UInt8[Array, "photos size size 3"]) -> Images:
        """The convolutions of large images, where memory traffic matters most."""
        x = (pixels / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION
        waiting: list[ConvLayer] = []
        for layer in self.early_layers:
            height = BAND_HEIGHTS.get(x.shape[1])
            if height and isinstance(layer, PatchLayer):
                waiting.append(layer)  # its output is the largest of all, so it is never formed whole
            elif height and isinstance(layer, WinogradLayer):
                x, waiting = in_bands([*waiting, layer], x, height), []
            else:
                x = layer(x)
        return x

    def late(self, x: Images) -> Float[Array, "photos inputs"]:
        """The remaining convolutions, flattened in PyTorch's order."""
        for layer in self.late_layers:
            x = layer(x)
        return x.transpose(0, 3, 1, 2).reshape(len(x), -1)

    def dense(self, x: Float[Array, "photos inputs"]) -> Float[Array, "photos features"]:
        x = x.T
        for layer in self.dense_layers:
            x = layer(x)
        return x.T


class ConvNetEncoder:
    def __init__(self, architecture: Architecture, path: pathlib.Path, precision: str) -> None:
        file, devices = WeightsFile(path, architecture.title), LocalDevices()
        self.batch_size = devices.batch_size
        self._model = ConvNet(architecture, precision, for_cpu=devices.are_cpus)
        shapes = nnx.clone(self._model)
        with concurrent.futures.ThreadPoolExecutor(2) as pool:  # the weights are read while JAX compiles
            loading = pool.map(lambda layer: layer.load(file, devices.replicate), self._model.layers[::-1])
            self._stages = _compile(shapes, architecture.image_size, devices)
            list(loading)

    def __call__(self, pixels: Pixels) -> Features:
        x = pixels
        for stage in self._stages:
            x = stage(self._model, x)
        return x


def _compile(model: ConvNet, image_size: int, devices: LocalDevices) -> list[RowMap]:
    # How many photos a device takes at a time. As the images shrink the weights grow, and on a CPU more
    # photos must share each reading of them.
    on_cpu = [(ConvNet.early, 1), (ConvNet.late, 4), (ConvNet.dense, 16)]
    stages, row = [], jax.ShapeDtypeStruct((image_size, image_size, 3), np.uint8)
    for function, photos in on_cpu if devices.are_cpus else [(ConvNet.__call__, 64)]:
        stages.append(RowMap(function, model, row, photos, devices))
        row = stages[-1].output_row
    return stages
