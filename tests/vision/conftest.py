import numpy as np
import pytest
import safetensors.numpy
import scipy.ndimage

from phrasecap_jax.vision.architecture import Architecture, Convolution


@pytest.fixture(scope="session")
def photos():
    """Seven textured pictures of 224 × 224."""
    noise = scipy.ndimage.gaussian_filter(
        np.random.default_rng(0).normal(size=(7, 224, 224, 3)), (0, 2, 2, 0)
    )
    return np.clip(128 + 400 * noise, 0, 255).astype(np.uint8)


@pytest.fixture(scope="session")
def small_vgg(tmp_path_factory):
    """A thin network that takes every path that VGG-16 takes, and a file of random weights for it."""
    layers = [Convolution(f"c{number}", 8, pool=2 if number else 0) for number in range(6)]
    architecture = Architecture("Thin", tuple(layers), (("fc6",), ("fc7",)), dense_size=32)
    shapes = {layer.name: (8, 8, 3, 3) for layer in layers} | {
        "c0": (8, 3, 3, 3),
        "fc6": (32, 392),
        "fc7": (32, 32),
    }
    rng, tensors = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        tensors[f"{name}.weight"] = rng.normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape).astype(np.float32)
        tensors[f"{name}.bias"] = rng.normal(0.1, 0.1, shape[0]).astype(np.float32)
    path = tmp_path_factory.mktemp("weights") / "thin.safetensors"
    safetensors.numpy.save_file(tensors, path)
    return architecture, path


@pytest.fixture
def as_accelerator(monkeypatch):
    """Runs the code that a GPU or TPU would run, on the CPU."""
    from phrasecap_jax.vision.devices import LocalDevices

    initialise = LocalDevices.__init__

    def pretend(devices):
        initialise(devices)
        devices.are_cpus = False

    monkeypatch.setattr(LocalDevices, "__init__", pretend)


@pytest.fixture(scope="session")
def worst_error():
    return lambda found, exact: max(np.linalg.norm(found - exact, axis=1) / np.linalg.norm(exact, axis=1))


@pytest.fixture(scope="session")
def assert_independent_of_batch():
    def check(encoder, photos):
        features = encoder(photos)
        assert len(np.unique(features, axis=0)) == len(photos)
        order = np.random.default_rng(0).permutation(encoder.batch_size) % len(photos)
        np.testing.assert_array_equal(encoder(photos[order]), features[order])
        np.testing.assert_array_equal(encoder(photos[-1:]), features[-1:])
        assert encoder(photos[:0]).shape == (0, features.shape[1])

    return check
