"""From photos to Fisher vectors: SIFT, PCA, a mixture's gradients in each cell, and normalisation."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8

from phrasecap_jax.vision import mixture, sift
from phrasecap_jax.vision.devices import LocalDevices, RowMap
from phrasecap_jax.vision.encoders import FeatureRows, Fitted, Pixels
from phrasecap_jax.vision.grid import Grid

POINTS_PER_COMPONENT = 400  # descriptors sampled for fitting
MIN_POINTS = 32_768
EM_ROUNDS = 30
BATCH_WORK = 2**25  # descriptors × components that one CPU core gets through in about half a second
SIFT_WORK = 256  # the number of components that cost as much as SIFT


class Vocabulary(NamedTuple):
    """What is learnt from training photos."""

    centre: Float[Array, "128"]
    axes: Float[Array, "128 size"]
    weights: Float[Array, " components"]
    means: Float[Array, "components size"]
    variances: Float[Array, "components size"]


def encode(
    vocabulary: Vocabulary,
    descriptors: Float[Array, "descriptors 128"],
    cells: Bool[np.ndarray, "cells descriptors"],
) -> Float[Array, " features"]:
    """The cells' Fisher vectors, each power- and L2-normalised, joined into one vector of unit length."""
    centre, axes, *parameters = vocabulary
    gaussians = mixture.Mixture(*parameters)
    points = jnp.matmul(descriptors - centre[None], axes, precision=mixture.HIGHEST)
    # Cells overlap, so statistics are taken once over each region that lies in one set of cells, and summed.
    regions, region_of = np.unique(cells, axis=1, return_inverse=True)
    by_region = [mixture.statistics(gaussians, points[region_of == r]) for r in range(regions.shape[1])]
    by_cell = jax.tree.map(
        lambda *sums: jnp.tensordot(
            regions.astype(np.float32), jnp.stack(sums), 1, precision=mixture.HIGHEST
        ),
        *by_region,
    )
    vectors = jax.vmap(mixture.fisher_vector, in_axes=(None, 0))(gaussians, by_cell)
    vectors = jnp.sign(vectors) * jnp.sqrt(abs(vectors))
    return (vectors / jnp.linalg.norm(vectors, axis=1, keepdims=True)).ravel() / len(cells) ** 0.5


def principal_axes(points: Float[np.ndarray, "points 128"], size: int) -> Float[np.ndarray, "128 size"]:
    _, axes = np.linalg.eigh(np.cov(points, rowvar=False))
    return axes[:, ::-1][:, :size].astype(np.float32)


def fit(pixels: Pixels, grid: Grid, size: int, components: int, seed: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    descriptors = _sample_descriptors(pixels, grid, max(POINTS_PER_COMPONENT * components, MIN_POINTS), rng)
    centre, axes = descriptors.mean(axis=0), principal_axes(descriptors, size)
    points = (descriptors - centre) @ axes
    gaussians, on_device = mixture.initial_mixture(points, components, rng), jnp.asarray(points)
    for _ in range(EM_ROUNDS):
        gaussians = jax.block_until_ready(mixture.em_step(gaussians, on_device))
    return {"centre": centre, "axes": axes, **jax.device_get(gaussians)._asdict()}


def _sample_descriptors(
    pixels: Pixels, grid: Grid, count: int, rng: np.random.Generator
) -> Float[np.ndarray, "count 128"]:
    """About `count` descriptors, as many from each photo."""
    devices = LocalDevices()
    photo = jax.ShapeDtypeStruct(pixels.shape[1:], np.uint8)
    describe = RowMap(lambda _, photos: _descriptors(photos[0], grid)[None], (), photo, 1, devices)
    each, step = -(-count // len(pixels)), 2 * max(devices.threads, devices.count)
    batches = (describe((), pixels[start : start + step]) for start in range(0, len(pixels), step))
    return np.concatenate([found[rng.permutation(len(found))[:each]] for batch in batches for found in batch])


def _descriptors(photo: UInt8[Array, "size size 3"], grid: Grid) -> Float[Array, "descriptors 128"]:
    return sift.dense_sift(photo, grid).reshape(-1, sift.SIZE)


class FisherEncoder:
    def __init__(self, fitted: Fitted, grid: Grid, pyramid: Sequence[tuple[int, int]]) -> None:
        devices, cells = LocalDevices(), grid.cells(pyramid)
        self._vocabulary = Vocabulary(*(devices.replicate(fitted[name]) for name in Vocabulary._fields))

        def encode_photos(vocabulary: Vocabulary, photos: UInt8[Array, "photos size size 3"]) -> Array:
            return jax.vmap(lambda photo: encode(vocabulary, _descriptors(photo, grid), cells))(photos)

        photo = jax.ShapeDtypeStruct((grid.image_size, grid.image_size, 3), np.uint8)
        work = grid.descriptors * (len(self._vocabulary.weights) + SIFT_WORK)
        share = int(np.clip(BATCH_WORK // work, 1, 16))  # one core's or device's photos in a batch
        self.batch_size = share * max(devices.threads, devices.count)
        self._encode = RowMap(
            encode_photos, self._vocabulary, photo, 1 if devices.are_cpus else share, devices
        )

    def __call__(self, pixels: Pixels) -> FeatureRows:
        return self._encode(self._vocabulary, pixels)
