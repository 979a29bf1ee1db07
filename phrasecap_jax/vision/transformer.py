"""SigLIP's vision transformer in Flax, and the order in which a CPU or an accelerator runs its blocks."""

import concurrent.futures
import pathlib
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8

from phrasecap_jax.vision.devices import LocalDevices, RowMap
from phrasecap_jax.vision.encoders import Features, Pixels
from phrasecap_jax.vision.layers import HIGHEST, Layer, Place
from phrasecap_jax.vision.siglip import Sizes
from phrasecap_jax.vision.weights import WeightsFile

Tokens = Float[Array, "photos tokens width"]

PREFIXES = ("vision_model.", "")  # in a file of both towers, and in a file of this one alone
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
    def __call__(self, x: Float[Array, "photos tokens inputs"]) -> Float[Array, "photos tokens outputs"]:
        y = product("ti,oi->to", jax.lax.collapse(x, 0, 2), self.kernel[...], self.kernel.dtype)
        return (y + self.bias[...][None]).reshape(*x.shape[:2], -1)


class LayerNorm(Layer):
    def __init__(self, name: str, width: int) -> None:
        super().__init__((name,), (width,), "float32")

    def __call__(self, x: Tokens) -> Tokens:
        x = x - x.mean(axis=-1, keepdims=True)
        x = x * jax.lax.rsqrt((x**2).mean(axis=-1, keepdims=True) + EPSILON)
        return x * self.kernel[...][None, None] + self.bias[...][None, None]


class Part(nnx.Module):
    """Layers whose names in a file start alike."""

    def load(self, file: WeightsFile, place: Place, prefixes: Sequence[str]) -> None:
        for _, layer in nnx.iter_modules(self):
            if isinstance(layer, Layer):
                layer.load(file, place, prefixes)


class Embedding(Part):
    def __init__(self, sizes: Sizes, precision: str) -> None:
        self.patch = sizes.patch
        self.project = Linear(("patch_embedding",), (sizes.width, 3 * sizes.patch**2), precision)
        self.positions = _unread((sizes.image // sizes.patch) ** 2, sizes.width)

    def load(self, file: WeightsFile, place: Place, prefixes: Sequence[str]) -> None:
        super().load(file, place, prefixes)
        names = [f"{prefix}position_embedding.weight" for prefix in prefixes]
        self.positions = nnx.Param(place(file.read(names, self.positions.shape)))

    def __call__(self, pixels: UInt8[Array, "photos size size 3"]) -> Tokens:
        photos, side = len(pixels), pixels.shape[1] // self.patch
        patches = pixels.reshape(photos, side, self.patch, side, self.patch, 3).transpose(0, 1, 3, 5, 2, 4)
        return self.project(patches.reshape(photos, side**2, -1) / 127.5 - 1) + self.positions[...][None]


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

    def __call__(self, x: Tokens) -> Tokens:
        y = self.norm(x)
        y = attention(self.query(y), self.key(y), self.value(y), self.heads, self.out.kernel.dtype)
        return self.feed_forward(x + self.out(y))


class Pooling(Part):
    """One learnt probe attends to all the patches."""

    def __init__(self, sizes: Sizes, precision: str) -> None:
        width = sizes.width
        self.heads, self.norm = sizes.heads, LayerNorm("post_layernorm", width)
        self.out = Linear(("attention.out_proj",), (width, width), precision)
        self.feed_forward = FeedForward("layernorm", sizes, precision)
        self.keys = _unread(sizes.heads, width)
        self.values, self.value_bias = _unread(sizes.heads, width // sizes.heads, width), _unread(width)

    def load(self, file: WeightsFile, place: Place, prefixes: Sequence[str]) -> None:
        head = [f"{prefix}head." for prefix in prefixes]
        self.norm.load(file, place, prefixes)
        for layer in (self.out, self.feed_forward.norm, self.feed_forward.widen, self.feed_forward.narrow):
            layer.load(file, place, head)

        def read(name: str, *shape: int) -> np.ndarray:
            return file.read([prefix + name for prefix in head], shape)

        heads, d, width = self.values.shape
        w_q, w_k, w_v = read("attention.in_proj_weight", 3 * width, width).reshape(3, heads, d, width)
        b_q, _, b_v = read("attention.in_proj_bias", 3 * width).reshape(3, heads, d)
        q = np.einsum("hdw,w->hd", w_q, read("probe", 1, 1, width).ravel()) + b_q
        # The query never changes, so qᵀ W_k is formed once. The keys' bias cancels in the softmax.
        self.keys = nnx.Param(place(np.einsum("hd,hdw->hw", q / d**0.5, w_k)))
        self.values, self.value_bias = nnx.Param(place(w_v)), nnx.Param(place(b_v.ravel()))

    def __call__(self, x: Tokens) -> Float[Array, "photos width"]:
        """Patches are averaged before they are projected to values, which is the same and far less work."""
        x = self.norm(x)
        weights = nnx.softmax(product("ptw,hw->pht", x, self.keys[...], jnp.float32))
        means = product("pht,ptw->phw", weights, x, jnp.float32)
        y = product("phw,hdw->phd", means, self.values[...], jnp.float32).reshape(len(x), 1, -1)
        return self.feed_forward(self.out(y + self.value_bias[...][None, None]))[:, 0]


class ImageTower(nnx.Module):
    def __init__(self, sizes: Sizes, precision: str) -> None:
        self.embedding = Embedding(sizes, precision)
        self.blocks = nnx.List([Block(sizes, precision) for _ in range(sizes.blocks)])
        self.pooling = Pooling(sizes, precision)

    @property
    def parts(self) -> dict[str, Part]:
        """In the order in which they run, by how their tensors' names start."""
        blocks = {f"encoder.layers.{number}.": block for number, block in enumerate(self.blocks)}
        return {"embeddings.": self.embedding, **blocks, "": self.pooling}

    def __call__(self, pixels: UInt8[Array, "photos size size 3"]) -> Float[Array, "photos width"]:
        """The pooled output."""
        blocks = jax.tree.map(lambda *arrays: jnp.stack(arrays), *self.blocks)
        x, _ = jax.lax.scan(lambda x, block: (block(x), None), self.embedding(pixels), blocks)
        return self.pooling(x)


class TransformerEncoder:
    def __init__(self, sizes: Sizes, path: pathlib.Path, precision: str) -> None:
        file, devices = WeightsFile(path, "SigLIP"), LocalDevices()
        self.batch_size = devices.batch_size
        tower = ImageTower(sizes, precision)
        shapes = nnx.clone(tower)

        def load(name: str, part: Part) -> None:
            part.load(file, devices.replicate, [prefix + name for prefix in PREFIXES])

        with concurrent.futures.ThreadPoolExecutor(2) as pool:  # the weights are read while JAX compiles
            loading = pool.map(load, tower.parts, tower.parts.values())
            programs = _compile(shapes, sizes.image, devices)
            list(loading)
        modules = tower.parts.values() if devices.are_cpus else [tower]
        self._stages = [(programs[type(module)], module) for module in modules]

    def __call__(self, pixels: Pixels) -> Features:
        x = pixels
        for program, module in self._stages:
            x = program(module, x)
        return x


def _unread(*shape: int) -> nnx.Param:
    return nnx.Param(jax.ShapeDtypeStruct(shape, jnp.float32))


def _compile(tower: ImageTower, image_size: int, devices: LocalDevices) -> dict[type, RowMap]:
    # A CPU takes photos singly, since its kernels may round a photo differently by its place in a piece.
    # A scan would copy every block's weights out of their stack for each photo, so there one block's program
    # is called with each block's weights in turn.
    on_cpu: list[Any] = [tower.embedding, tower.blocks[0], tower.pooling]
    modules, photos = (on_cpu, 1) if devices.are_cpus else ([tower], 64)
    programs, row = {}, jax.ShapeDtypeStruct((image_size, image_size, 3), np.uint8)
    for module in modules:
        programs[type(module)] = program = RowMap(type(module).__call__, module, row, photos, devices)
        row = program.output_row
    return programs
