"""Fisher vectors of dense SIFT, as Ushiku et al. (2015) use them: the settings and their limits."""

import re

import numpy as np

from phrasecap_jax.errors import UserError
from phrasecap_jax.limits import check_limits
from phrasecap_jax.vision.encoders import Encoder, EncoderOptions, EncoderSpec, Fitted, Pixels
from phrasecap_jax.vision.grid import Grid

VERSION = 1  # raise it when a change to the code changes the vectors
PCA_SIZE = 64
LIMITS = {
    "fisher_components": (1, 1024),
    "fisher_image_size": (32, 512),
    "fisher_stride": (1, 64),
    "fisher_fit_photos": (1, 4096),
}
MAX_DESCRIPTORS = 100_000
MAX_CELLS = 64


def describe(options: EncoderOptions) -> EncoderSpec:
    numbers = {field: getattr(options, field) for field in LIMITS}
    check_limits(numbers, {}, LIMITS, "features.")
    grid, pyramid = _grid(options), _pyramid(options)
    if grid.descriptors > MAX_DESCRIPTORS:
        raise UserError(
            f"features.fisher_stride={grid.stride} gives {grid.descriptors:,} descriptors a photo; "
            f"the limit is {MAX_DESCRIPTORS:,}. Raise the stride."
        )
    cells = grid.cells(pyramid)
    if not cells.any(axis=1).all():
        raise UserError(
            f"features.fisher_stride={grid.stride} leaves some cells of features.fisher_pyramid empty. "
            "Lower the stride, or use fewer cells."
        )
    return EncoderSpec(
        image_size=grid.image_size,
        feature_size=len(cells) * 2 * options.fisher_components * PCA_SIZE,
        stored_dtype=np.dtype(np.float16),
        fit_photos=options.fisher_fit_photos,
        settings={
            "encoder": options.encoder,
            "version": VERSION,
            "fisher_pyramid": [f"{rows}x{columns}" for rows, columns in pyramid],
            **numbers,
        },
    )


def fit(options: EncoderOptions, pixels: Pixels, seed: int) -> dict[str, np.ndarray]:
    from phrasecap_jax.vision import fisher_encoder

    grid, components = _grid(options), options.fisher_components
    if len(pixels) * grid.descriptors < 2 * components:
        raise UserError(
            f"{len(pixels)} training photos give too few descriptors for features.fisher_components="
            f"{components}. Use more photos, fewer components or a lower features.fisher_stride."
        )
    return fisher_encoder.fit(pixels, grid, PCA_SIZE, components, seed)


def load(options: EncoderOptions, fitted: Fitted) -> Encoder:
    from phrasecap_jax.vision.fisher_encoder import FisherEncoder

    if fitted["means"].shape != (options.fisher_components, PCA_SIZE):
        raise ValueError(f"The mixture was not fitted with {options.fisher_components} components.")
    return FisherEncoder(fitted, _grid(options), _pyramid(options))


def _grid(options: EncoderOptions) -> Grid:
    return Grid(options.fisher_image_size, options.fisher_stride)


def _pyramid(options: EncoderOptions) -> list[tuple[int, int]]:
    levels = options.fisher_pyramid
    matches = [re.fullmatch(r"\s*([1-9]\d?)\s*[xX×]\s*([1-9]\d?)\s*", str(level)) for level in levels]
    pyramid = [(int(match[1]), int(match[2])) for match in matches if match]
    if len(pyramid) < len(levels) or not 1 <= sum(rows * columns for rows, columns in pyramid) <= MAX_CELLS:
        raise UserError(
            f"features.fisher_pyramid is {levels!r}. Write levels as rows x columns, like "
            f"('1x1', '2x2', '3x1'), with 1 to {MAX_CELLS} cells in all."
        )
    return pyramid
