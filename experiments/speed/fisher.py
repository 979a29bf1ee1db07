"""Fisher vectors beside OpenCV's SIFT on the same grid, followed by scikit-image's `fisher_vector`."""

import concurrent.futures
import os
import time
from collections.abc import Callable

import cv2
import numpy as np
import skimage.feature
import sklearn.mixture
import threadpoolctl

from experiments import measuring
from experiments.speed import figures
from experiments.speed.contest import photos, read
from phrasecap_jax.vision.encoders import EncoderOptions, Fitted, fit_encoder, load_encoder
from phrasecap_jax.vision.grid import BIN_WIDTHS, Grid

SETTINGS = {
    "256 components; 1×1, 2×2 and 3×1 cells": EncoderOptions("fisher"),
    "16 components; whole photo": EncoderOptions("fisher", fisher_components=16, fisher_pyramid=("1x1",)),
}


def opencv_sift(grid: Grid) -> Callable[[np.ndarray], np.ndarray]:
    """From a grey photo to its descriptors. OpenCV's bins are 1.5 times a key point's size."""
    centres = grid.centres.tolist()
    points = {w: [cv2.KeyPoint(x, y, w / 1.5, angle=0) for y in centres for x in centres] for w in BIN_WIDTHS}

    def describe(grey: np.ndarray) -> np.ndarray:
        found = [cv2.SIFT_create(nOctaveLayers=1, sigma=w / 6).compute(grey, points[w])[1] for w in points]
        return np.concatenate(found) / 512

    return describe


def scikit_mixture(fitted: Fitted) -> sklearn.mixture.GaussianMixture:
    mixture = sklearn.mixture.GaussianMixture(len(fitted["weights"]), covariance_type="diag")
    mixture.weights_, mixture.means_ = fitted["weights"], fitted["means"]
    mixture.covariances_, mixture.precisions_cholesky_ = fitted["variances"], fitted["variances"] ** -0.5
    return mixture


def scikit_fisher(descriptors: np.ndarray, fitted: Fitted, cells: np.ndarray) -> np.ndarray:
    mixture, points = scikit_mixture(fitted), (descriptors - fitted["centre"]) @ fitted["axes"]
    # scikit-image starts with the weights' gradients, and gives the deviations' the opposite sign.
    vectors = np.stack([skimage.feature.fisher_vector(points[cell], mixture) for cell in cells])
    vectors = vectors[:, mixture.n_components :] * np.repeat(np.float32([1, -1]), mixture.means_.size)
    vectors = np.sign(vectors) * np.sqrt(abs(vectors))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).ravel() / len(cells) ** 0.5


def measure(options: EncoderOptions, training: np.ndarray, pixels: np.ndarray) -> dict[str, object]:
    began = time.perf_counter()
    fitted = fit_encoder(options, training, seed=0)
    fitting = time.perf_counter() - began
    encoder, grid = load_encoder(options, fitted), Grid(options.fisher_image_size, options.fisher_stride)
    cells = grid.cells([tuple(map(int, level.split("x"))) for level in options.fisher_pyramid])
    sift = opencv_sift(grid)

    def ours() -> np.ndarray:
        size = encoder.batch_size
        return np.concatenate([encoder(pixels[i : i + size]) for i in range(0, len(pixels), size)])

    def peer_photo(photo: np.ndarray) -> np.ndarray:
        return scikit_fisher(sift(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)), fitted, cells)

    def peer() -> np.ndarray:
        with (
            threadpoolctl.threadpool_limits(1),
            concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool,
        ):
            return np.stack(list(pool.map(peer_photo, pixels)))

    found, expected = ours(), peer()
    seconds = measuring.best_seconds({"ours": ours, "peer": peer})
    return {
        "Dimensions": f"{found.shape[1]:,}",
        "phrasecap, photos/s": f"{len(pixels) / seconds['ours']:.1f}",
        "OpenCV and scikit-image, photos/s": f"{len(pixels) / seconds['peer']:.1f}",
        "Ratio": f"{seconds['peer'] / seconds['ours']:.1f}",
        "Median cosine between them": f"{np.median((found * expected).sum(axis=1)):.3f}",
        "Fitting, s": f"{fitting:.1f}",
    }


def main() -> None:
    cv2.setNumThreads(1)
    timed, fit_photos = 32, EncoderOptions().fisher_fit_photos
    pixels = np.stack([read(path) for path in photos(timed + fit_photos)])
    rows = [{"Setting": name, **measure(o, pixels[timed:], pixels[:timed])} for name, o in SETTINGS.items()]
    method = (
        f"{timed} decoded Flickr8k photos, best of three. Both use the same grid, PCA and mixture, in float32, with "
        "a photo to each core. OpenCV rounds the grey photo and its descriptors to bytes, which is why the "
        f"cosine is below 1. Fitting is phrasecap's, on {fit_photos} other photos, with compilation."
    )
    figures.write("fisher", "Fisher vectors", method, rows)


if __name__ == "__main__":
    main()
