"""The networks' layers. Each starts as shapes alone, and is filled from a file."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from phrasecap_jax.vision import winograd
from phrasecap_jax.vision.architecture import Convolution
from phrasecap_jax.vision.weights import WeightsFile

Images = Float[Array, "photos height width channels"]
Place = Callable[[np.ndarray], Array]  # puts an array on the devices

HIGHEST = jax.lax.Precision.HIGHEST  # accelerators would otherwise round float32 factors


class Layer(nnx.Module):
    def __init__(self, names: tuple[str, ...], shape: tuple[int, ...], precision: str) -> None:
        self.names, self.stored_shape = names, shape
        arranged = jax.eval_shape(self.arrange, jax.ShapeDtypeStruct(shape, jnp.float32))
        self.kernel: nnx.Param = nnx.Param(jax.ShapeDtypeStruct(arranged.shape, jnp.dtype(precision)))
        self.bias: nnx.Param = nnx.Param(jax.ShapeDtypeStruct(shape[:1], jnp.float32))

    @staticmethod
    def arrange(kernel: np.ndarray) -> np.ndarray:
        """From the file's layout to the one that the layer computes with."""
        return kernel

    def load(self, file: WeightsFile, place: Place, prefixes: Sequence[str] = ("",)) -> None:
        names = [prefix + name for prefix in prefixes for name in self.names]
        kernel = file.read([f"{name}.weight" for name in names], self.stored_shape)
        bias = file.read([f"{name}.bias" for name in names], self.bias.shape)
        self.kernel = nnx.Param(place(self.arrange(kernel).astype(self.kernel.dtype, copy=False)))
        self.bias = nnx.Param(place(bias))


class DenseLayer(Layer):
    def __call__(self, x: Float[Array, "inputs photos"]) -> Float[Array, "outputs photos"]:
        # With photos as columns, the large matrix is read once, as it lies in the file.
        kernel = self.kernel[...]
        y = jnp.matmul(kernel, x.astype(kernel.dtype), precision=HIGHEST, preferred_element_type=jnp.float32)
        return nnx.relu(y + self.bias[...][:, None])


class ConvLayer(Layer):
    """A convolution as XLA does it, with its ReLU and pooling."""

    def __init__(self, spec: Convolution, inputs: int, precision: str) -> None:
        super().__init__((spec.name,), (spec.channels, inputs, spec.width, spec.width), precision)
        self.spec = spec

    def __call__(self, x: Images) -> Images:
        return self.activate(self.convolve(x, self.spec.padding))

    def convolve(self, x: Images, padding: int) -> Images:
        kernel = self.kernel[...]
        return jax.lax.conv_general_dilated(
            x.astype(kernel.dtype),
            kernel,
            window_strides=(self.spec.stride,) * 2,
            padding=[(padding, padding)] * 2,
            dimension_numbers=("NHWC", "OIHW", "NHWC"),
            precision=HIGHEST,
        )

    def activate(self, y: Images) -> Images:
        if self.spec.pool:  # it commutes with the bias and the ReLU, and leaves them a quarter of the work
            y = nnx.max_pool(y, (self.spec.pool,) * 2, strides=(2, 2))
        return nnx.relu(y + self.bias[...][None, None, None].astype(y.dtype))


class WinogradLayer(ConvLayer):
    @staticmethod
    def arrange(kernel: np.ndarray) -> np.ndarray:
        return winograd.transform_kernel(kernel)

    def convolve(self, x: Images, padding: int) -> Images:
        return winograd.convolve(_pad(x, padding), self.kernel[...])


class PatchLayer(ConvLayer):
    """A 3 × 3 convolution of so few channels that one product with each pixel's neighbours is fastest."""

    @staticmethod
    def arrange(kernel: np.ndarray) -> np.ndarray:
        return kernel.T.reshape(-1, len(kernel))

    def convolve(self, x: Images, padding: int) -> Images:
        x, kernel = _pad(x, padding), self.kernel[...]
        for axis in (1, 2):
            reach = x.shape[axis] - 2
            x = jnp.concatenate([jax.lax.slice_in_dim(x, i, i + reach, axis=axis) for i in range(3)], axis=-1)
        return jnp.matmul(x.astype(kernel.dtype), kernel, preferred_element_type=jnp.float32)


def in_bands(layers: Sequence[ConvLayer], x: Images, height: int) -> Images:
    """Applies 3 × 3 layers to `height` rows at a time, so that what lies between them stays in the cache.

    Only the last layer may pool.
    """
    side, halo = x.shape[1], len(layers)
    padded = _pad(x, halo)

    def band(top: Array) -> Images:
        x = jax.lax.dynamic_slice_in_dim(padded, top, height + 2 * halo, axis=1, allow_negative_indices=False)
        for margin, layer in zip(reversed(range(halo)), layers, strict=True):
            x = layer.activate(layer.convolve(x, padding=0))
            if margin:  # the next layer must see zeros outside the photo
                row, column = jnp.ogrid[-margin : height + margin, -margin : side + margin]
                inside = (top + row >= 0) & (top + row < side) & (column >= 0) & (column < side)
                x = jnp.where(inside[None, :, :, None], x, 0)
        return x

    bands = jax.lax.map(band, jnp.arange(0, side, height))
    return jax.lax.collapse(bands.swapaxes(0, 1), 1, 3)


def _pad(x: Images, width: int) -> Images:
    return jnp.pad(x, ((0, 0), (width, width), (width, width), (0, 0)))
