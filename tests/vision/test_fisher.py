import dataclasses
import importlib

import hypothesis
import jax
import numpy as np
import pytest
from hypothesis import strategies as st

from phrasecap_jax.errors import UserError
from phrasecap_jax.vision import fisher_encoder, mixture, sift
from phrasecap_jax.vision.encoders import EncoderOptions, describe, fit_encoder, load_encoder
from phrasecap_jax.vision.grid import Grid

OPTIONS = EncoderOptions("fisher", fisher_components=6, fisher_image_size=64, fisher_stride=5)
GRID = Grid(64, 5)
PYRAMID = [(1, 1), (2, 2), (3, 1)]

dense_sift = jax.jit(lambda photo: sift.dense_sift(photo, GRID).reshape(-1, 128))


@pytest.fixture(scope="module")
def peers():
    for name in ("cv2", "skimage", "sklearn"):
        pytest.importorskip(name)
    return importlib.import_module("experiments.speed.fisher")


@pytest.fixture(scope="module")
def pixels(photos):
    return photos[:, :64, :64]


@pytest.fixture(scope="module")
def fitted(pixels):
    return fit_encoder(OPTIONS, pixels, seed=0)


@pytest.fixture(scope="module")
def encoder(fitted):
    return load_encoder(OPTIONS, fitted)


def test_sift_equals_opencv_within_its_rounding_to_bytes(peers, pixels):
    grey = np.ascontiguousarray(pixels[0, ..., 0])
    found = np.asarray(dense_sift(np.stack([grey] * 3, axis=-1)))
    assert 512 * abs(found - peers.opencv_sift(GRID)(grey)).max() < 0.6


def test_colour_is_weighed_as_opencv_weighs_it(peers, pixels):
    expected = peers.opencv_sift(GRID)(peers.cv2.cvtColor(pixels[0], peers.cv2.COLOR_RGB2GRAY))
    assert 512 * abs(np.asarray(dense_sift(pixels[0])) - expected).mean() < 1  # its grey is rounded too


def test_flat_patches_are_zero_and_the_faintest_edge_is_not():
    photo = np.full((64, 64, 3), 253, np.uint8)
    assert not np.any(dense_sift(photo))
    photo[:, 32:] += 1
    lengths = np.linalg.norm(dense_sift(photo), axis=1).reshape(5, 9, 9)
    np.testing.assert_allclose(lengths[:, :, 4], 1, rtol=1e-5)
    assert not lengths[0, :, 0].any()


@hypothesis.given(st.integers(32, 120), st.integers(2, 20), st.integers(1, 4), st.integers(1, 4))
def test_each_descriptor_is_in_the_one_cell_that_holds_its_centre(size, stride, rows, columns):
    grid = Grid(size, stride)
    assert abs(grid.centres[0] - (size - 1 - grid.centres[-1])) <= 1
    cells = grid.cells([(rows, columns)]).reshape(rows, columns, 5, len(grid.centres), -1)
    row, column, _, y, x = cells.nonzero()
    assert (cells.sum(axis=(0, 1)) == 1).all()
    for cell, count, centre in ((row, rows, grid.centres[y]), (column, columns, grid.centres[x])):
        assert ((cell * size / count <= centre) & (centre < (cell + 1) * size / count)).all()


def test_pca_equals_scikit_learn(pixels, fitted):
    decomposition = pytest.importorskip("sklearn.decomposition")
    descriptors = np.concatenate([dense_sift(photo) for photo in pixels])  # so few that fitting takes all
    pca = decomposition.PCA(64, svd_solver="full").fit(descriptors.astype(float))
    np.testing.assert_allclose(fitted["centre"], pca.mean_, atol=1e-5)
    np.testing.assert_allclose(abs((fitted["axes"].T * pca.components_).sum(axis=1)), 1, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*did not converge")
def test_em_equals_scikit_learn():
    sklearn_mixture = pytest.importorskip("sklearn.mixture")
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(5000, 3)) + 2 * rng.integers(2, size=(5000, 3))).astype(np.float32)
    ours = mixture.initial_mixture(points, 4, rng)
    weights, means, variances = (np.asarray(part, float) for part in ours)
    peer = sklearn_mixture.GaussianMixture(
        4, covariance_type="diag", tol=0, max_iter=5, reg_covar=mixture.VARIANCE_FLOOR, init_params="random",
        weights_init=weights, means_init=means, precisions_init=1 / variances,
    ).fit(points.astype(float))  # fmt: skip
    for _ in range(5):
        ours = mixture.em_step(ours, points)
    for found, expected in zip(ours, (peer.weights_, peer.means_, peer.covariances_), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_fisher_vector_equals_the_equations_written_plainly():
    rng = np.random.default_rng(0)
    x, mu, sigma = rng.normal(size=(50, 1, 3)), rng.normal(size=(4, 3)), rng.uniform(0.5, 2, (4, 3))
    w, z = rng.dirichlet(np.ones(4))[:, None], (x - mu) / sigma
    density = w * np.prod(np.exp(-(z**2) / 2) / sigma, axis=2, keepdims=True)
    gamma = density / density.sum(axis=1, keepdims=True)
    expected = [(gamma * z).mean(axis=0) / np.sqrt(w), (gamma * (z**2 - 1)).mean(axis=0) / np.sqrt(2 * w)]
    fast = jax.jit(lambda gaussians, x: mixture.fisher_vector(gaussians, mixture.statistics(gaussians, x)))
    found = fast(mixture.Mixture(w[:, 0], mu, sigma**2), x[:, 0])
    np.testing.assert_allclose(found, np.ravel(expected), atol=1e-5)


def test_the_pyramid_of_vectors_equals_scikit_image(peers, pixels, fitted, encoder):
    exact = {name: array.astype(float) for name, array in fitted.items()}
    expected = peers.scikit_fisher(np.asarray(dense_sift(pixels[0]), float), exact, GRID.cells(PYRAMID))
    (found,) = encoder(pixels[:1])
    assert len(found) == describe(OPTIONS).feature_size
    assert np.linalg.norm(found - expected) < 1e-3


def test_a_vector_does_not_depend_on_its_batch(encoder, pixels, assert_independent_of_batch):
    assert_independent_of_batch(encoder, pixels)


def test_the_accelerator_path_agrees(encoder, pixels, fitted, as_accelerator):
    assert np.linalg.norm(load_encoder(OPTIONS, fitted)(pixels) - encoder(pixels), axis=1).max() < 1e-3


def test_fitting_is_a_function_of_the_seed(pixels, fitted):
    np.testing.assert_equal(fit_encoder(OPTIONS, pixels, seed=0), fitted)
    assert not np.allclose(fit_encoder(OPTIONS, pixels, seed=1)["means"], fitted["means"])


def test_blank_photos_give_unit_vectors_even_when_fitted_on(pixels, encoder):
    blank = np.zeros_like(pixels)
    np.testing.assert_allclose(np.linalg.norm(encoder(blank[:1])), 1, rtol=1e-5)
    vocabulary = fisher_encoder.Vocabulary(**fit_encoder(OPTIONS, blank, seed=0))
    encode = jax.jit(lambda descriptors: fisher_encoder.encode(vocabulary, descriptors, GRID.cells([(1, 1)])))
    for photo in (blank[0], pixels[0]):
        np.testing.assert_allclose(np.linalg.norm(encode(dense_sift(photo))), 1, rtol=1e-5)


def test_too_few_descriptors_are_refused(pixels):
    with pytest.raises(UserError, match=r"too few descriptors for features\.fisher_components=256"):
        fit_encoder(dataclasses.replace(OPTIONS, fisher_components=256), pixels[:1], seed=0)
