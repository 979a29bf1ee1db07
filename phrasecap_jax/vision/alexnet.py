"""AlexNet up to fc7, in torchvision's one-tower form (Krizhevsky 2014). The user supplies the weights."""

import pathlib

from phrasecap_jax.errors import UserError
from phrasecap_jax.vision import weights
from phrasecap_jax.vision.architecture import Architecture, Convolution
from phrasecap_jax.vision.encoders import Encoder, EncoderOptions, EncoderSpec, Fitted

ARCHITECTURE = Architecture(
    title="AlexNet",
    convolutions=(
        Convolution("features.0", 64, width=11, stride=4, padding=2, pool=3),
        Convolution("features.3", 192, width=5, padding=2, pool=3),
        Convolution("features.6", 384),
        Convolution("features.8", 256),
        Convolution("features.10", 256, pool=3),
    ),
    dense_names=(("classifier.1",), ("classifier.4",)),
)


def describe(options: EncoderOptions) -> EncoderSpec:
    if not options.weights:
        raise UserError(
            "AlexNet has no weights to download. Save torchvision's state dict as a .safetensors file "
            "and name it with --config.features.weights=FILE."
        )
    return ARCHITECTURE.describe(options)


def weights_file(options: EncoderOptions) -> pathlib.Path:
    return weights.named_file(options.weights)


def load(options: EncoderOptions, fitted: Fitted) -> Encoder:
    from phrasecap_jax.vision.convnet import load_convnet

    return load_convnet(ARCHITECTURE, weights_file(options), options.precision)
