"""VGG and AlexNet in Flax: convolutions, then fc6 and fc7."""

import pathlib

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, UInt8

from phrasecap_jax.errors import UserError
from phrasecap_jax.vision.architecture import Architecture, Convolution
from phrasecap_jax.vision.devices import LocalDevices
from phrasecap_jax.vision.encoders import Features, Pixels
from phrasecap_jax.vision.weights import WeightsFile

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
HIGHEST = jax.lax.Precision.HIGHEST  # accelerators would otherwise round float32 factors


class ConvLayer(nnx.Module):
    def __init__(self, layer: Convolution, inputs: int) -> None:
        self.layer = layer
        self.kernel = nnx.Param(jnp.zeros((layer.channels, inputs, layer.width, layer.width)))
        self.bias = nnx.Param(jnp.zeros(layer.channels))

    def __call__(self, x: Float[Array, "photos h w inputs"]) -> Float[Array, "photos y x channels"]:
        layer, kernel = self.layer, self.kernel[...]
        x = jax.lax.conv_general_dilated(
            x.astype(kernel.dtype),
            kernel,
            (layer.stride,) * 2,
            [(layer.padding,) * 2] * 2,
            dimension_numbers=("NHWC", "OIHW", "NHWC"),
            precision=HIGHEST,
        )
        x = nnx.relu(x + self.bias[...])
        return nnx.max_pool(x, (layer.pool,) * 2, strides=(2, 2)) if layer.pool else x


class DenseLayer(nnx.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        self.kernel = nnx.Param(jnp.zeros((outputs, inputs)))
        self.bias = nnx.Param(jnp.zeros(outputs))

    def __call__(self, x: Float[Array, "photos inputs"]) -> Float[Array, "photos outputs"]:
        kernel = self.kernel[...]
        product = jnp.matmul(
            kernel, x.T.astype(kernel.dtype), precision=HIGHEST, preferred_element_type=jnp.float32
        )
        return nnx.relu(product.T + self.bias[...])


class ConvNet(nnx.Module):
    def __init__(self, architecture: Architecture) -> None:
        self.convolutions = nnx.List([])
        side, channels = architecture.image_size, 3
        for layer in architecture.convolutions:
            self.convolutions.append(ConvLayer(layer, channels))
            side = (side + 2 * layer.padding - layer.width) // layer.stride + 1
            side, channels = (side - layer.pool) // 2 + 1 if layer.pool else side, layer.channels
        size = architecture.dense_size
        self.dense = nnx.List([DenseLayer(channels * side * side, size), DenseLayer(size, size)])

    def pool5(self, pixels: UInt8[Array, "photos size size 3"]) -> Float[Array, "photos inputs"]:
        x = (pixels / 255 - IMAGENET_MEAN[None, None, None]) / IMAGENET_DEVIATION[None, None, None]
        for layer in self.convolutions:
            x = layer(x)
        return x.transpose(0, 3, 1, 2).reshape(len(x), -1)

    def fc7(self, x: Float[Array, "photos inputs"]) -> Float[Array, "photos features"]:
        for layer in self.dense:
            x = layer(x)
        return x


class ConvNetEncoder:
    def __init__(self, architecture: Architecture, path: pathlib.Path, precision: str) -> None:
        devices = LocalDevices()
        file = WeightsFile(path, architecture.title)
        model = nnx.eval_shape(lambda: ConvNet(architecture))
        names = [(layer.name,) for layer in architecture.convolutions] + list(architecture.dense_names)
        for layer, aliases in zip([*model.convolutions, *model.dense], names, strict=True):
            kernel = file.read([f"{name}.weight" for name in aliases], layer.kernel.shape)
            layer.kernel = nnx.Param(kernel.astype(precision, copy=False))
            layer.bias = nnx.Param(file.read([f"{name}.bias" for name in aliases], layer.bias.shape))
        self._model = devices.replicate(model)
        self._path = path
        per_device = 16 if devices.are_cpus else 128
        self.batch_size = per_device * devices.count
        self._pool5 = devices.map(ConvNet.pool5, 1 if devices.are_cpus else per_device)
        self._fc7 = devices.map(ConvNet.fc7, per_device)

    def __call__(self, pixels: Pixels) -> Features:
        features = self._fc7(self._model, self._pool5(self._model, pixels))
        if not np.isfinite(features).all():
            raise UserError(f"{self._path} is damaged: its weights give features that are not finite.")
        return features
