"""SigLIP (Zhai et al. 2023): two towers that put photos and texts in one space."""

import pathlib
from typing import NamedTuple

from phrasecap_jax.vision import weights
from phrasecap_jax.vision.encoders import Encoder, EncoderOptions, EncoderSpec, Fitted, TextNetwork

REPOSITORY = "google/siglip-base-patch16-224"
REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
TOKENIZER = "spiece.model"
VERSION = 1  # raise it when a change to the tower's code changes its features


class Sizes(NamedTuple):
    image: int = 224
    patch: int = 16
    width: int = 768
    hidden: int = 3072
    heads: int = 12
    blocks: int = 12
    tokens: int = 64  # of a text
    vocabulary: int = 32_000


BASE = Sizes()


def describe(options: EncoderOptions) -> EncoderSpec:
    settings = {"encoder": options.encoder, "precision": options.precision, "version": VERSION}
    return EncoderSpec(BASE.image, BASE.width, settings)


def weights_file(options: EncoderOptions) -> pathlib.Path:
    return weights.named_file(options.weights) if options.weights else weights.hub_file(REPOSITORY, REVISION)


def load(options: EncoderOptions, fitted: Fitted) -> Encoder:
    from phrasecap_jax.vision.siglip_image import load_image_tower

    return load_image_tower(BASE, weights_file(options), options.precision)


def tokenizer_file(options: EncoderOptions) -> pathlib.Path:
    if options.weights:
        return weights_file(options).with_name(TOKENIZER)
    return weights.hub_file(REPOSITORY, REVISION, TOKENIZER)


def load_text(options: EncoderOptions) -> TextNetwork:
    from phrasecap_jax.vision.siglip_text import TextTower

    return TextTower(BASE, weights_file(options), tokenizer_file(options), options.precision)
