"""SigLIP's image tower: a ViT-B/16 whose patches are pooled by attention."""

import pathlib
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, UInt8

from phrasecap_jax.vision.layers import Part, Place, unread
from phrasecap_jax.vision.network import Network
from phrasecap_jax.vision.siglip import Sizes
from phrasecap_jax.vision.transformer import (
    Block,
    FeedForward,
    LayerNorm,
    Linear,
    Tokens,
    Tower,
    load_tower,
    product,
)
from phrasecap_jax.vision.weights import WeightsFile


class Embedding(Part):
    def __init__(self, sizes: Sizes, precision: str) -> None:
        self.patch = sizes.patch
        self.project = Linear(("patch_embedding",), (sizes.width, 3 * sizes.patch**2), precision)
        self.positions = unread((sizes.image // sizes.patch) ** 2, sizes.width)

    def load(self, file: WeightsFile, place: Place, prefixes: Sequence[str]) -> None:
        super().load(file, place, prefixes)
        names = [f"{prefix}position_embedding.weight" for prefix in prefixes]
        self.positions = nnx.Param(place(file.read(names, self.positions.shape)))

    def __call__(self, pixels: UInt8[Array, "photos size size 3"]) -> Tokens:
        photos, side = len(pixels), pixels.shape[1] // self.patch
        patches = pixels.reshape(photos, side, self.patch, side, self.patch, 3).transpose(0, 1, 3, 5, 2, 4)
        return self.project(patches.reshape(photos, side**2, -1) / 127.5 - 1) + self.positions[...][None]


class Pooling(Part):
    """One learnt probe attends to all the patches."""

    def __init__(self, sizes: Sizes, precision: str) -> None:
        width = sizes.width
        self.heads, self.norm = sizes.heads, LayerNorm("post_layernorm", width)
        self.out = Linear(("attention.out_proj",), (width, width), precision)
        self.feed_forward = FeedForward("layernorm", sizes, precision)
        self.keys = unread(sizes.heads, width)
        self.values, self.value_bias = unread(sizes.heads, width // sizes.heads, width), unread(width)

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


def image_tower(sizes: Sizes, precision: str) -> Tower:
    blocks = [Block(sizes, precision) for _ in range(sizes.blocks)]
    return Tower(Embedding(sizes, precision), blocks, Pooling(sizes, precision))


def load_image_tower(sizes: Sizes, path: pathlib.Path, precision: str) -> Network:
    """A CPU takes photos singly, since its kernels may round a photo differently by its place in a piece."""
    photo = jax.ShapeDtypeStruct((sizes.image, sizes.image, 3), np.uint8)
    return load_tower(image_tower(sizes, precision), path, "vision_model.", photo, rows_on_cpu=1)
