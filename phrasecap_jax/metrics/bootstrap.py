"""Bootstrap over images (Koehn 2004), for any score that is a function of summed per-image statistics."""

import numpy as np
from jaxtyping import Float

_DRAWS_A_BLOCK = 1 << 19


def resampled_totals(
    statistics: Float[np.ndarray, "images columns"], resamples: int, seed: int
) -> Float[np.ndarray, "columns resamples"]:
    """Column sums over images drawn with replacement. The same seed draws the same images."""
    random, images = np.random.default_rng(seed), len(statistics)
    block = max(1, _DRAWS_A_BLOCK // images)
    totals = []
    for done in range(0, resamples, block):
        draws = random.integers(images, size=(min(block, resamples - done), images))
        times_drawn = np.array([np.bincount(row, minlength=images) for row in draws], float)
        totals.append(times_drawn @ statistics)
    return np.concatenate(totals).T


def interval(samples: Float[np.ndarray, " resamples"]) -> list[float]:
    """The 95% percentile interval."""
    return np.percentile(samples, [2.5, 97.5]).tolist()


def p_value(difference: float, samples: Float[np.ndarray, " resamples"]) -> float:
    """Two-sided: how often resampled differences, moved to centre on zero, are as large as the real one."""
    as_large = np.count_nonzero(np.abs(samples - difference) >= abs(difference))
    return (int(as_large) + 1) / (len(samples) + 1)
