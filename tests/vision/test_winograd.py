import hypothesis
import jax
import numpy as np
import pytest
from hypothesis import strategies as st

from phrasecap_jax.vision import winograd


@hypothesis.given(st.lists(st.integers(-9, 9), min_size=9, max_size=9))
def test_the_transforms_give_a_one_dimensional_correlation(numbers):
    kernel, signal = numbers[:3], numbers[3:]
    found = winograd.A_T @ ((winograd.G @ kernel) * (winograd.B_T @ signal))
    np.testing.assert_allclose(found, np.correlate(signal, kernel), atol=1e-8)


def example(photos, height, width):
    rng = np.random.default_rng(0)
    image = rng.normal(size=(photos, height + 2, width + 2, 5)).astype(np.float32)
    kernel = rng.normal(size=(7, 5, 3, 3)).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(image.astype(float), (3, 3), axis=(1, 2))
    return image, kernel, np.einsum("nhwiyx,oiyx->nhwo", windows, kernel)


@pytest.mark.parametrize(("photos", "height", "width"), [(1, 1, 4), (3, 13, 6)])
def test_convolution_equals_the_direct_sum(photos, height, width):
    image, kernel, direct = example(photos, height, width)
    found = jax.jit(winograd.convolve)(image, winograd.transform_kernel(kernel))
    np.testing.assert_allclose(found, direct, atol=5e-5)


@pytest.mark.parametrize(("height", "width"), [(4, 8), (14, 7)])
def test_large_matrices_and_pooling_equal_the_direct_sums_maximum(monkeypatch, height, width):
    monkeypatch.setattr(winograd, "LARGE_MATRIX", 0)
    image, kernel, direct = example(2, height, width)
    found = jax.jit(lambda: winograd.convolve(image, winograd.transform_kernel(kernel), pool=True))()
    pairs = direct[:, :, : width // 2 * 2].reshape(2, height // 2, 2, width // 2, 2, -1)
    np.testing.assert_allclose(found, pairs.max(axis=(2, 4)), atol=5e-5)
