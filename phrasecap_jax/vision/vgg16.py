"""VGG-16 (Simonyan and Zisserman 2015) up to fc7, with torchvision's ImageNet weights."""

import pathlib

from phrasecap_jax.vision import weights
from phrasecap_jax.vision.architecture import Architecture, Convolution
from phrasecap_jax.vision.encoders import Encoder, EncoderOptions, Fitted

REPOSITORY = "timm/vgg16.tv_in1k"
REVISION = "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"

ARCHITECTURE = Architecture(
    title="VGG-16",
    convolutions=(
        Convolution("features.0", 64),
        Convolution("features.2", 64, pool=2),
        Convolution("features.5", 128),
        Convolution("features.7", 128, pool=2),
        Convolution("features.10", 256),
        Convolution("features.12", 256),
        Convolution("features.14", 256, pool=2),
        Convolution("features.17", 512),
        Convolution("features.19", 512),
        Convolution("features.21", 512, pool=2),
        Convolution("features.24", 512),
        Convolution("features.26", 512),
        Convolution("features.28", 512, pool=2),
    ),
    dense_names=(("pre_logits.fc1", "classifier.0"), ("pre_logits.fc2", "classifier.3")),  # timm, torchvision
)

describe = ARCHITECTURE.describe


def weights_file(options: EncoderOptions) -> pathlib.Path:
    return weights.named_file(options.weights) if options.weights else weights.hub_file(REPOSITORY, REVISION)


def load(options: EncoderOptions, fitted: Fitted) -> Encoder:
    from phrasecap_jax.vision.convnet import load_convnet

    return load_convnet(ARCHITECTURE, weights_file(options), options.precision)
