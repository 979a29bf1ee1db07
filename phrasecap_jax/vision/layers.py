"""What all the networks are built from. A layer starts as shapes alone, and is filled from a file."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array

from phrasecap_jax.vision.weights import WeightsFile

Place = Callable[[np.ndarray], Array]  # puts an array on the devices

HIGHEST = jax.lax.Precision.HIGHEST  # accelerators would otherwise round float32 factors


def unread(*shape: int, dtype: str = "float32") -> nnx.Param:
    return nnx.Param(jax.ShapeDtypeStruct(shape, jnp.dtype(dtype)))


class Layer(nnx.Module):
    def __init__(self, names: tuple[str, ...], shape: tuple[int, ...], precision: str) -> None:
        self.names, self.stored_shape, self.precision = names, shape, precision
        self.kernel, self.bias = unread(*shape, dtype=precision), unread(shape[0])

    @staticmethod
    def arrange(kernel: np.ndarray) -> np.ndarray:
        """From the file's layout to the one that the layer computes with."""
        return kernel

    def load(self, file: WeightsFile, place: Place, prefixes: Sequence[str] = ("",)) -> None:
        names = [prefix + name for prefix in prefixes for name in self.names]
        kernel = file.read([f"{name}.weight" for name in names], self.stored_shape)
        bias = file.read([f"{name}.bias" for name in names], self.bias.shape)
        kernel = self.arrange(kernel).astype(self.precision, copy=False).view(self.kernel.dtype)
        self.kernel, self.bias = nnx.Param(place(kernel)), nnx.Param(place(bias))


class Part(nnx.Module):
    """Layers whose names in a file start alike."""

    def __call__(self, x: Any) -> Array:
        raise NotImplementedError

    def load(self, file: WeightsFile, place: Place, prefixes: Sequence[str]) -> None:
        for _, layer in nnx.iter_modules(self):
            if isinstance(layer, Layer):
                layer.load(file, place, prefixes)
