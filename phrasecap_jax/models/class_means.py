"""CoSMoS's class means: for each phrase, the mean features and the mean bag of phrases of its images."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse
from jaxtyping import Array, Float

from phrasecap_jax.models.sparse import SparseMatrix
from phrasecap_jax.scoring import TrainingSet, unit_length

POWER_ITERATIONS = 12
COLUMNS_AT_ONCE = 16_384  # keeps the sums of very long features from needing a second copy


def bags_of_phrases(data: TrainingSet) -> scipy.sparse.csr_array:
    """y for every image: 1 where the image has the phrase."""
    parts = np.ones(len(data.counts), np.float32), data.labels.values, data.labels.offsets
    return scipy.sparse.csr_array(parts, shape=(len(data.labels), len(data.phrases)))


def feature_means(data: TrainingSet) -> Float[np.ndarray, "phrases size"]:
    """X̃ᵀ."""
    bags = bags_of_phrases(data)
    sums = np.zeros((len(data.phrases), data.features.size), np.float32)
    for images, block in data.features.blocks():
        x, used = data.scaling(block), np.unique(bags[images].indices)
        members = bags[images][:, used].T.tocsr()
        for start in range(0, x.shape[1], COLUMNS_AT_ONCE):
            sums[used, start : start + COLUMNS_AT_ONCE] += members @ x[:, start : start + COLUMNS_AT_ONCE]
    sums /= bags.sum(0)[:, None]
    return sums


def largest_variance(data: TrainingSet, means: Float[np.ndarray, "phrases size"]) -> float:
    """The class means' mean square along their main axis, each weighted by its images, by power iteration."""
    weights = (np.bincount(data.labels.values, minlength=len(means)) / len(data.counts)).astype(np.float32)
    axis = np.random.default_rng(0).standard_normal(means.shape[1], np.float32)
    for _ in range(POWER_ITERATIONS):
        axis = (weights * (means @ unit_length(axis))) @ means
    return float(np.linalg.norm(axis))


class PhraseMeans(NamedTuple):
    """Ỹᵀ, held sparse: how many images each two phrases share, over how many the first one has."""

    shared_images: SparseMatrix
    images: Float[np.ndarray, " phrases"]

    @classmethod
    def of(cls, data: TrainingSet) -> PhraseMeans:
        bags = bags_of_phrases(data)
        return cls(SparseMatrix.of(bags.T @ bags, is_symmetric=True), bags.sum(0))

    def times(self, M: Float[Array, "phrases rank"]) -> Float[Array, "phrases rank"]:
        return self.shared_images @ M / self.images[:, None]
