"""The transformer of SigLIP's two towers, and the order in which a CPU or an accelerator runs its blocks."""

import functools
import pathlib
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from phrasecap_jax.vision.devices import LocalDevices
from phrasecap_jax.vision.layers import HIGHEST, Layer, Part
from phrasecap_jax.vision.network import Network, Stage
from phrasecap_jax.vision.siglip import Sizes
from phrasecap_jax.vision.weights import WeightsFile

Tokens = Float[Array, "rows tokens width"]

EPSILON = 1e-6


def product(subscripts: str, a: Array, b: Array, dtype: DTypeLike) -> Array:
    """Factors of the given type, summed in float32."""
    factors = a.astype(dtype), b.astype(dtype)
    return jnp.einsum(subscripts, *factors, precision=HIGHEST, preferred_element_type=jnp.float32)


def attention(q: Tokens, k: Tokens, v: Tokens, heads: int, dtype: DTypeLike) -> Tokens:
    """softmax(Q Kᵀ / √d) V in each head. The softmax's division comes last, where there is least to divide."""
    shape, d = q.shape, q.shape[-1] // heads
    q, k, v = (jax.lax.collapse(x.reshape(*x.shape[:2], heads, d).swapaxes(1, 2), 0, 2) for x in (q, k, v))
    scores = product("hqd,hdk->hqk", q / d**0.5, k.swapaxes(1, 2), dtype)
    weights = jnp.exp(scores - scores.max(axis=-1, keepdims=True))
    mixed = product("hqk,hkd->hqd", weights, v, dtype) / weights.sum(axis=-1, keepdims=True)
    return mixed.reshape(shape[0], heads, -1, d).swapaxes(1, 2).reshape(shape)


class Linear(Layer):
    def __call__(self, x: Float[Array, "rows tokens inputs"]) -> Float[Array, "rows tokens outputs"]:
        y = product("ti,oi->to", jax.lax.collapse(x, 0, 2), self.kernel[...], self.kernel.dtype)
        return (y + self.bias[...][None]).reshape(*x.shape[:2], -1)


class LayerNorm(Layer):
    def __init__(self, name: str, width: int) -> None:
        super().__init__((name,), (width,), "float32")

    def __call__(self, x: Tokens) -> Tokens:
        x = x - x.mean(axis=-1, keepdims=True)
        x = x * jax.lax.rsqrt((x**2).mean(axis=-1, keepdims=True) + EPSILON)
        return x * self.kernel[...][None, None] + self.bias[...][None, None]


class FeedForward(nnx.Module):
    def __init__(self, norm: str, sizes: Sizes, precision: str) -> None:
        self.norm = LayerNorm(norm, sizes.width)
        self.widen = Linear(("mlp.fc1",), (sizes.hidden, sizes.width), precision)
        self.narrow = Linear(("mlp.fc2",), (sizes.width, sizes.hidden), precision)

    def __call__(self, x: Tokens) -> Tokens:
        return x + self.narrow(nnx.gelu(self.widen(self.norm(x)), approximate=True))


class Block(Part):
    def __init__(self, sizes: Sizes, precision: str) -> None:
        self.heads, self.norm = sizes.heads, LayerNorm("layer_norm1", sizes.width)
        self.query, self.key, self.value, self.out = (
            Linear((f"self_attn.{name}_proj",), (sizes.width, sizes.width), precision)
            for name in ("q", "k", "v", "out")
        )
        self.feed_forward = FeedForward("layer_norm2", sizes, precision)

    def __call__(self, x: Tokens, wanted: slice = slice(None)) -> Tokens:
        y = self.norm(x)
        y = attention(self.query(y[:, wanted]), self.key(y), self.value(y), self.heads, self.out.kernel.dtype)
        return self.feed_forward(x[:, wanted] + self.out(y))


class Tower(nnx.Module):
    def __init__(self, embedding: Part, blocks: Sequence[Block], pooling: Part) -> None:
        self.embedding, self.blocks, self.pooling = embedding, nnx.List(blocks), pooling

    @property
    def parts(self) -> dict[str, Part]:
        """In the order in which they run, by how their tensors' names start."""
        blocks = {f"encoder.layers.{number}.": block for number, block in enumerate(self.blocks)}
        return {"embeddings.": self.embedding, **blocks, "": self.pooling}

    def __call__(self, rows: Array) -> Float[Array, "rows width"]:
        blocks = jax.tree.map(lambda *arrays: jnp.stack(arrays), *self.blocks)
        x, _ = jax.lax.scan(lambda x, block: (block(x), None), self.embedding(rows), blocks)
        return self.pooling(x)


def load_tower(
    tower: Tower, path: pathlib.Path, prefix: str, row: jax.ShapeDtypeStruct, rows_on_cpu: int
) -> Network:
    """A scan would copy each block's weights out of their stack for every piece, so a CPU takes them in turn."""
    file, devices = WeightsFile(path, "SigLIP"), LocalDevices()
    readers = [  # a file of one tower has no prefix
        functools.partial(part.load, file, devices.replicate, [prefix + name, name])
        for name, part in tower.parts.items()
    ]
    on_cpu = [Stage(part, rows_on_cpu) for part in tower.parts.values()]
    return Network(on_cpu if devices.are_cpus else [Stage(tower, 64 * rows_on_cpu)], readers, row, devices)
