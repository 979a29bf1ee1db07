"""SigLIP's text tower and its tokenizer.

Nothing masks the padding, and the tower computes in it: shorter padding gives other vectors altogether.
"""

import pathlib
import string
from collections.abc import Sequence

import jax
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from phrasecap_jax.errors import UserError
from phrasecap_jax.vision.layers import Part, Place, unread
from phrasecap_jax.vision.siglip import Sizes
from phrasecap_jax.vision.transformer import (
    Block,
    LayerNorm,
    Linear,
    Tokens,
    Tower,
    load_tower,
)
from phrasecap_jax.vision.weights import WeightsFile

END = 1  # the token that ends a text, and pads it
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


class Tokenizer:
    def __init__(self, path: pathlib.Path, length: int) -> None:
        import sentencepiece

        self._length = length
        try:
            self._pieces = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
        except (OSError, RuntimeError) as error:
            raise UserError(
                f"SigLIP's text tower needs its tokenizer, but {path} is missing or damaged."
            ) from error

    def __call__(self, texts: Sequence[str]) -> Int[np.ndarray, "texts tokens"]:
        plain = [" ".join(text.lower().translate(_NO_PUNCTUATION).split()) for text in texts]
        tokens = np.full((len(texts), self._length), END, np.int32)
        for row, pieces in zip(tokens, self._pieces.encode(plain), strict=True):
            kept = pieces[: self._length - 1]
            row[: len(kept)] = kept
        return tokens


class Embedding(Part):
    def __init__(self, sizes: Sizes) -> None:
        self.token, self.position = unread(sizes.vocabulary, sizes.width), unread(sizes.tokens, sizes.width)

    def load(self, file: WeightsFile, place: Place, prefixes: Sequence[str]) -> None:
        def read(table: str, shape: tuple[int, ...]) -> nnx.Param:
            return nnx.Param(
                place(file.read([f"{prefix}{table}_embedding.weight" for prefix in prefixes], shape))
            )

        self.token, self.position = read("token", self.token.shape), read("position", self.position.shape)

    def __call__(self, tokens: Int[Array, "texts tokens"]) -> Tokens:
        return self.token[...][tokens] + self.position[...][None]


class LastToken(Part):
    """The output is read off the last token, so the last block computes no other."""

    def __init__(self, sizes: Sizes, precision: str) -> None:
        self.block, self.number = Block(sizes, precision), sizes.blocks - 1
        self.norm = LayerNorm("final_layer_norm", sizes.width)
        self.head = Linear(("head",), (sizes.width, sizes.width), precision)

    def load(self, file: WeightsFile, place: Place, prefixes: Sequence[str]) -> None:
        self.block.load(file, place, [f"{prefix}encoder.layers.{self.number}." for prefix in prefixes])
        self.norm.load(file, place, prefixes)
        self.head.load(file, place, prefixes)

    def __call__(self, x: Tokens) -> Float[Array, "texts width"]:
        return self.head(self.norm(self.block(x, slice(-1, None))))[:, 0]


class TextTower:
    def __init__(self, sizes: Sizes, weights: pathlib.Path, tokenizer: pathlib.Path, precision: str) -> None:
        self._tokenize = Tokenizer(tokenizer, sizes.tokens)
        blocks = [Block(sizes, precision) for _ in range(sizes.blocks - 1)]
        tower = Tower(Embedding(sizes), blocks, LastToken(sizes, precision))
        text = jax.ShapeDtypeStruct((sizes.tokens,), np.int32)
        self._tower = load_tower(tower, weights, "text_model.", text, rows_on_cpu=4)

    def __call__(self, texts: Sequence[str]) -> Float[np.ndarray, "texts width"]:
        return self._tower(self._tokenize(texts))
