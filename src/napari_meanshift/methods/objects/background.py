"""Takes the slowly varying background out of a signal, and measures its noise."""

import math
from typing import NamedTuple

import numpy as np

from napari_meanshift.methods.objects.lattice import Lattice

# Lengths are in diameters.
_BLOCKS_ACROSS = 4
_WIDEST_CLUMP = 1.2  # as a radius; whatever a box of this size fits into is background
_SPATIAL_BANDWIDTH = 0.75
_RANGE_BANDWIDTH = 2.0  # in deviations of the noise
_STEPS = 3
_LEAST_SUPPORT = 0.02
_LEAST_NOISE = 5e-4  # of the greatest contrast, so that clean data has a scale too
_NOISE_SAMPLE = 8192
_NOISE_LAG = 3  # blocks this far apart share none of the blur


class Contrast(NamedTuple):
    """Heights above the background in deviations of the noise, and that deviation."""

    heights: np.ndarray
    noise: float


def contrast_of(
    values: np.ndarray,
    valid: np.ndarray | None,
    lattice: Lattice,
    least_noise: float,
    noise: float | None = None,
) -> Contrast:
    """Find the background as the lowest mode of the values nearby, by mean shift from below."""
    coarse = Lattice.over(lattice.shape, lattice.steps, _BLOCKS_ACROSS)
    means = coarse.means(values)
    level = coarse.blur(coarse.open_box(means, _WIDEST_CLUMP), _SPATIAL_BANDWIDTH / 1.5)
    if noise is None:
        least_noise = max(least_noise, _LEAST_NOISE * float((means - level).max()))
        noise = _noise(values - coarse.enlarge(level, lattice.shape), valid, least_noise)
    if not noise > np.finfo(np.float32).tiny:
        return Contrast(np.zeros_like(values), 0.0)
    for _ in range(_STEPS):
        excess = means - level
        near = (excess < _RANGE_BANDWIDTH * noise).astype(np.float32)
        support = coarse.blur(near, _SPATIAL_BANDWIDTH) + _LEAST_SUPPORT
        level = level + coarse.blur(near * excess, _SPATIAL_BANDWIDTH) / support
    heights = values - coarse.enlarge(level, lattice.shape)
    heights /= noise
    return Contrast(heights, noise)


def _noise(heights: np.ndarray, valid: np.ndarray | None, least: float) -> float:
    """Compare nearby blocks where there are no objects. A pair's sum is blind to its difference."""
    flat, width = heights.ravel(), heights.shape[2]
    lag = _NOISE_LAG if width > 2 * _NOISE_LAG else _NOISE_LAG * width
    counted = len(flat) - lag
    firsts = (
        np.arange(counted)
        if valid is None
        else np.flatnonzero(valid.ravel()[lag:] & valid.ravel()[:-lag])
    )
    firsts = firsts[:: len(firsts) // _NOISE_SAMPLE | 1]
    if not len(firsts):
        return least
    first, second = flat[firsts], flat[firsts + lag]
    sums, gaps = first + second, np.abs(first - second)
    limit = np.partition(sums, len(sums) // 3)[len(sums) // 3]
    noise = 0.0
    for _ in range(2):  # the darkest third, and then all that noise could have lifted from it
        noise = max(float(gaps[sums <= limit + 4 * noise].mean()) * math.sqrt(math.pi) / 2, least)
    return noise
