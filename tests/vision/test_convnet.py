import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

from phrasecap_jax.vision.convnet import load_convnet
from phrasecap_jax.vision.encoders import EncoderOptions, describe, load_encoder


def normalised(photos):
    return (photos / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)


@pytest.fixture(scope="module")
def plain_features(small_vgg, photos):
    """The thin network on two photos, written out in float64."""
    tensors, x = safetensors.numpy.load_file(small_vgg[1]), normalised(photos[:2])
    for number in range(6):
        padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))
        x = np.maximum(
            np.tensordot(windows, tensors[f"c{number}.weight"], ([3, 4, 5], [1, 2, 3]))
            + tensors[f"c{number}.bias"],
            0,
        )
        if number:
            x = x.reshape(2, x.shape[1] // 2, 2, -1, 2, 8).max(axis=(2, 4))
    x = x.transpose(0, 3, 1, 2).reshape(2, -1)
    for name in ("fc6", "fc7"):
        x = np.maximum(x @ tensors[f"{name}.weight"].T + tensors[f"{name}.bias"], 0)
    return x


def test_the_cpu_path_equals_the_plain_network_in_any_batch(
    small_vgg, photos, plain_features, worst_error, assert_independent_of_batch
):
    encoder = load_convnet(*small_vgg, "float32")
    assert worst_error(encoder(photos[:2]), plain_features) < 1e-5
    assert_independent_of_batch(encoder, photos)


def test_bfloat16_on_the_cpu_is_close_to_the_plain_network(small_vgg, photos, plain_features, worst_error):
    features = load_convnet(*small_vgg, "bfloat16")(photos[:2])
    assert features.dtype == np.float32
    assert 1e-4 < worst_error(features, plain_features) < 0.04  # a cosine above 0.999


@pytest.mark.usefixtures("as_accelerator")
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.04)])
def test_the_accelerator_path_equals_the_plain_network(
    small_vgg, photos, plain_features, worst_error, precision, tolerance
):
    assert worst_error(load_convnet(*small_vgg, precision)(photos[:2]), plain_features) < tolerance


def test_vgg16_equals_pytorch_on_real_photos_in_any_batch(
    real_data, worst_error, assert_independent_of_batch
):
    oracle = np.load(real_data / "flickr8k" / "features" / "vgg16_exact.npz")
    pixels = np.stack([Image.open(real_data / "flickr8k" / "images" / name) for name in oracle["ids"][:3]])
    encoder = load_encoder(EncoderOptions())
    assert worst_error(encoder(pixels), oracle["features"][:3]) < 1e-4
    assert_independent_of_batch(encoder, pixels)


def test_alexnet_equals_pytorch_with_random_weights(tmp_path, photos, worst_error):
    torch = pytest.importorskip("torch")
    nn, model = torch.nn, torch.nn.Module()
    torch.manual_seed(0)
    model.features = nn.Sequential(
        *(nn.Conv2d(3, 64, 11, stride=4, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(64, 192, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(192, 384, 3, padding=1), nn.ReLU(), nn.Conv2d(384, 256, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(256, 256, 3, padding=1), nn.ReLU(), nn.MaxPool2d(3, 2)),
    )
    model.classifier = nn.Sequential(
        nn.Dropout(), nn.Linear(9216, 4096), nn.ReLU(), nn.Dropout(), nn.Linear(4096, 4096), nn.ReLU()
    )
    with torch.no_grad():
        for parameter in model.eval().parameters():
            parameter *= 6**0.5  # He's scale, or the biases would drown the photo
        x = torch.from_numpy(normalised(photos[:2])).float().permute(0, 3, 1, 2)
        expected = model.classifier(model.features(x).flatten(1)).numpy()
    tensors = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    safetensors.numpy.save_file(tensors, tmp_path / "alexnet.safetensors")

    options = EncoderOptions("alexnet", weights=str(tmp_path))
    features = load_encoder(options)(photos[:2])
    assert features.shape == (2, describe(options).feature_size)
    assert worst_error(features, expected) < 1e-5 < 0.05 < worst_error(features[::-1], expected)
