"""Takes the slowly varying background out of a signal, and measures its noise."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.objects.noise import Noise, measure_noise

# Lengths are in diameters.
_BLOCKS_ACROSS = 4
_WIDEST_CLUMP = 1.2  # as a radius; whatever a box of this size fits into is background
_SPATIAL_BANDWIDTH = 0.75
_RANGE_BANDWIDTH = 1.0  # in deviations of the noise
_SLOPE = 0.3
_STEPS = 3
_LEAST_SUPPORT = 0.02
_LEAST_NOISE = 5e-4  # of the greatest contrast, so that clean data has a scale too


class Contrast(NamedTuple):
    """Heights above the background in deviations of the noise, and that noise."""

    heights: np.ndarray
    noise: Noise


def contrast_of(
    values: np.ndarray,
    valid: np.ndarray | None,
    lattice: Lattice,
    least_noise: float,
    deviation: float | None = None,
) -> Contrast:
    """Find the background as the lowest mode of the values nearby, by mean shift from below."""
    coarse = Lattice.over(lattice.shape, lattice.steps, _BLOCKS_ACROSS)
    means = coarse.means(values)
    # Filters repeat the frame's edge, so the top of a slope would stand out there as a ridge.
    floor = coarse.continued(coarse.open_box(means, _WIDEST_CLUMP), _WIDEST_CLUMP)
    level = np.ascontiguousarray(coarse.cropped(coarse.blur(floor, _SPATIAL_BANDWIDTH / 1.5)))
    least_noise = max(least_noise, _LEAST_NOISE * float((means - level).max()))
    if not least_noise > np.finfo(np.float32).tiny:
        return Contrast(np.zeros_like(values), Noise(0.0))
    heights = values - coarse.enlarge(level, lattice.shape)
    noise = measure_noise(heights, valid, lattice.steps[2], least_noise)
    noise = noise._replace(deviation=deviation or noise.deviation)
    # The box cuts the top off a hill of illumination, by an amount that its slopes foretell.
    bandwidth = _RANGE_BANDWIDTH * noise.deviation + _SLOPE * coarse.span(level, _WIDEST_CLUMP)
    for _ in range(_STEPS):
        excess = means - level
        near = (excess < bandwidth).astype(np.float32)
        support = coarse.blur(near, _SPATIAL_BANDWIDTH) + _LEAST_SUPPORT
        level = level + coarse.blur(near * excess, _SPATIAL_BANDWIDTH) / support
    heights = values - coarse.enlarge(level, lattice.shape)
    heights /= noise.deviation
    return Contrast(heights, noise)
