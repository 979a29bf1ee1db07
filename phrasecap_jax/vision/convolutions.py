"""A convolution layer as XLA does it, and the forms of it that are faster on a CPU."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from phrasecap_jax.vision import winograd
from phrasecap_jax.vision.architecture import Convolution
from phrasecap_jax.vision.layers import HIGHEST, Layer, unread

Images = Float[Array, "photos height width channels"]


class ConvLayer(Layer):
    """A convolution with its ReLU and pooling."""

    def __init__(self, spec: Convolution, inputs: int, precision: str) -> None:
        super().__init__((spec.name,), (spec.channels, inputs, spec.width, spec.width), precision)
        self.spec = spec

    def __call__(self, x: Images, is_padded: bool = False) -> Images:
        """Pooling commutes with the bias and the ReLU, so it goes first and leaves them a quarter of the work."""
        y = self.convolve_and_pool(x if is_padded else _pad(x, self.spec.padding))
        return nnx.relu(y + self.bias[...][None, None, None].astype(y.dtype))

    def convolve_and_pool(self, x: Images) -> Images:
        kernel, strides, layout = self.kernel[...], (self.spec.stride,) * 2, ("NHWC", "OIHW", "NHWC")
        y = jax.lax.conv_general_dilated(
            x.astype(kernel.dtype), kernel, strides, "VALID", dimension_numbers=layout, precision=HIGHEST
        )
        return self.pool(y)

    def pool(self, y: Images) -> Images:
        return nnx.max_pool(y, (self.spec.pool,) * 2, strides=(2, 2)) if self.spec.pool else y


class WinogradLayer(ConvLayer):
    arrange = staticmethod(winograd.transform_kernel)

    def __init__(self, spec: Convolution, inputs: int, precision: str) -> None:
        super().__init__(spec, inputs, precision)
        self.kernel = unread(winograd.SPAN**2, inputs, spec.channels, dtype=winograd.KERNEL_DTYPES[precision])

    def convolve_and_pool(self, x: Images) -> Images:
        if self.spec.pool == 2:
            return winograd.convolve(x, self.kernel[...], pool=True)
        return self.pool(winograd.convolve(x, self.kernel[...]))


class PatchLayer(ConvLayer):
    """A 3 × 3 convolution of so few channels that one product with each pixel's neighbours is fastest."""

    def __init__(self, spec: Convolution, inputs: int, precision: str) -> None:
        super().__init__(spec, inputs, precision)
        self.kernel = unread(9 * inputs, spec.channels, dtype=precision)

    @staticmethod
    def arrange(kernel: np.ndarray) -> np.ndarray:
        return kernel.T.reshape(-1, len(kernel))

    def convolve_and_pool(self, x: Images) -> Images:
        kernel = self.kernel[...]
        for axis in (1, 2):
            reach = x.shape[axis] - 2
            x = jnp.concatenate([jax.lax.slice_in_dim(x, i, i + reach, axis=axis) for i in range(3)], axis=-1)
        return self.pool(jnp.matmul(x.astype(kernel.dtype), kernel, preferred_element_type=jnp.float32))


class Bands(nnx.Module):
    """Applies 3 × 3 layers to `height` rows at a time, so that what lies between them stays in the cache.

    Only the last layer may pool.
    """

    def __init__(self, layers: Sequence[ConvLayer], height: int) -> None:
        self.layers, self.height = nnx.List(layers), height

    def __call__(self, x: Images) -> Images:
        side, height, halo = x.shape[1], self.height, len(self.layers)
        padded = _pad(x, halo)

        def band(top: Array) -> Images:
            x = jax.lax.dynamic_slice_in_dim(padded, top, height + 2 * halo, 1, allow_negative_indices=False)
            for margin, layer in zip(reversed(range(halo)), self.layers, strict=True):
                x = layer(x, is_padded=True)
                if margin:  # the next layer must see zeros outside the photo
                    row, column = jnp.ogrid[-margin : height + margin, -margin : side + margin]
                    inside = (top + row >= 0) & (top + row < side) & (column >= 0) & (column < side)
                    x = jnp.where(inside[None, :, :, None], x, 0)
            return x

        bands = jax.lax.map(band, jnp.arange(0, side, height))
        return jax.lax.collapse(bands.swapaxes(0, 1), 1, 3)


def _pad(x: Images, width: int) -> Images:
    return jnp.pad(x, ((0, 0), (width, width), (width, width), (0, 0)))
