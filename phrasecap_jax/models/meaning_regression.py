"""Learns the meanings of words and word pairs by ridge regression: from photos, a text tower, or both."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse
from jaxtyping import Float, Int
from scipy.sparse.linalg import LinearOperator, cg

from phrasecap_jax.meanings import Meanings, bags, count_table
from phrasecap_jax.phrases import Ragged

WIDTH = 256
PAIR_WEIGHT = 0.5  # beside a word's
TEXT_RIDGE, PHOTO_RIDGE = 0.3, 4.0  # a caption says all about its own vector, and little about its photo's
WHITENING = 0.4  # 0.5 would give every axis the same variance
TOWERS_GAIN = 4.0  # a gap between the two towers keeps their cosines small
ITERATIONS = 20


class Seen(NamedTuple):
    """Sentences as phrase ids, each with a vector: its photo's, or the text tower's."""

    sentences: Ragged
    vectors: Float[np.ndarray, "sentences size"]


def phrase_weights(sentences: Ragged, orders: Int[np.ndarray, " phrases"]) -> Float[np.ndarray, " short"]:
    """The root of each word's and pair's idf."""
    orders = orders[orders <= 2]
    having = (count_table(sentences, len(orders)) > 0).sum(axis=0)
    idf = np.log(len(sentences) / (having + 1)).clip(min=0.1)
    return (np.sqrt(idf) * np.where(orders == 1, 1, PAIR_WEIGHT)).astype(np.float32)


def from_texts(texts: Seen, weights: Float[np.ndarray, " short"]) -> Meanings:
    """Imitates a text tower, whose vectors the photos' are compared with as they are."""
    axes, _ = _main_axes(texts.vectors)
    y, nowhere = texts.vectors @ axes, np.zeros(len(axes), np.float32)
    vectors = ridge(bags(texts.sentences, weights), y - y.mean(axis=0), TEXT_RIDGE)
    return Meanings(weights, vectors, y.mean(axis=0), axes, nowhere, np.array(TOWERS_GAIN))


def from_photos(photos: Seen, weights: Float[np.ndarray, " short"], start: Meanings | None) -> Meanings:
    """Predicts a caption's photo. The text tower's meanings count for as much as they help with that."""
    centre, table = photos.vectors.mean(axis=0), bags(photos.sentences, weights)
    x = photos.vectors - centre
    prior = np.zeros((len(weights), x.shape[1]), np.float32)
    if start:
        prior = start.vectors @ start.projection.T
        guess = table @ prior
        guess -= guess.mean(axis=0)
        prior *= max(np.vdot(guess, x) / max(np.vdot(guess, guess), 1e-12), 0)
    axes, variances = _main_axes(x, table @ prior)
    projection = axes * (variances + variances.mean() / 10 + 1e-12) ** -WHITENING
    prior = prior @ projection
    left = x @ projection - table @ prior
    bias = left.mean(axis=0)
    return Meanings(
        weights, prior + ridge(table, left - bias, PHOTO_RIDGE), bias, projection, centre, np.array(1.0)
    )


def ridge(
    a: scipy.sparse.csr_array, y: Float[np.ndarray, "rows width"], penalty: float
) -> Float[np.ndarray, "columns width"]:
    """argmin ‖A W - Y‖² + penalty ‖W‖², by conjugate gradients on all of W at once."""
    transposed, shape = a.T.tocsr(), (a.shape[1], y.shape[1])
    scale = ((a * a).sum(axis=0) + np.float32(penalty))[:, None] ** -1

    def operator(apply: Callable[[np.ndarray], np.ndarray]) -> LinearOperator:
        size = math.prod(shape)
        return LinearOperator((size, size), lambda flat: apply(flat.reshape(shape)).ravel(), dtype=np.float32)

    normal = operator(lambda w: transposed @ (a @ w) + np.float32(penalty) * w)
    solution, _ = cg(
        normal, (transposed @ y).ravel(), rtol=1e-3, maxiter=ITERATIONS, M=operator(scale.__mul__)
    )
    return solution.reshape(shape)


def _main_axes(*clouds: Float[np.ndarray, "rows size"]) -> tuple[Float[np.ndarray, "size width"], np.ndarray]:
    variances, axes = np.linalg.eigh(sum(x.T @ x / len(x) for x in clouds))
    return axes[:, -WIDTH:].copy(), variances[-WIDTH:].clip(min=0)
