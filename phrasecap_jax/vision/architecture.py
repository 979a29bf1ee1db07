"""The shape of a plain convolutional network, as data, so that it can be described without JAX."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from phrasecap_jax.vision.encoders import EncoderOptions, EncoderSpec

VERSION = 1  # raise it when a change to the networks' code changes their features


class Convolution(NamedTuple):
    """A convolution, a ReLU and, if `pool` is given, a max pool of that width and of stride two."""

    name: str
    channels: int
    width: int = 3
    stride: int = 1
    padding: int = 1
    pool: int = 0

    def output_side(self, side: int) -> int:
        side = (side + 2 * self.padding - self.width) // self.stride + 1
        return (side - self.pool) // 2 + 1 if self.pool else side


@dataclasses.dataclass(frozen=True)
class Architecture:
    title: str
    convolutions: tuple[Convolution, ...]
    dense_names: tuple[tuple[str, ...], ...]  # fc6 and fc7, each by every name that files give it
    dense_size: int = 4096
    image_size: int = 224

    def inputs(self) -> Iterator[tuple[Convolution, int, int]]:
        """Each convolution, with the side and the channels of the images that it takes."""
        side, channels = self.image_size, 3
        for spec in self.convolutions:
            yield spec, side, channels
            side, channels = spec.output_side(side), spec.channels

    @property
    def dense_inputs(self) -> int:
        *_, (last, side, _) = self.inputs()
        return last.channels * last.output_side(side) ** 2

    def describe(self, options: EncoderOptions) -> EncoderSpec:
        settings = {"encoder": options.encoder, "precision": options.precision, "version": VERSION}
        return EncoderSpec(self.image_size, self.dense_size, settings)
