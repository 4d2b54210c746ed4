"""Measures the noise of the background, and how far it is correlated."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from napari_meanshift.model.frames import Frame
from napari_meanshift.model.mosaic import Mosaic

_SAMPLE = 8000
_LAG = 0.4  # in diameters: far enough apart for blurred noise to differ
_DARKEST = 0.06  # the share of the sample that is background even in a crowded field
_FEWEST = 100  # pairs
_OUTLIERS = 0.01
_CHANCE = 1.1  # the two estimates may differ by this factor in white noise
_GLOWING = 13.0
_TEXTURE = 5.0  # a grain this coarse is that of tissue, which hides nothing


class Noise(NamedTuple):
    """A deviation, and the number of blocks over which the noise is alike."""

    deviation: float
    grain: float = 1.0

    @property
    def glowing(self) -> float:
        """The plateau, in deviations, below which the noise hides a cell's glow."""
        return _GLOWING if self.grain < _TEXTURE else 0.0


def measure_noise(
    blocks: Frame | Mosaic,
    heights_at: Callable[[np.ndarray], np.ndarray],
    step: float,
    least: float,
) -> Noise:
    """Compare the heights of dark blocks along X, each `step` diameters wide."""
    width, size, count = blocks.shape[2], math.prod(blocks.shape), blocks.count_valid
    lag = min(max(round(_LAG / step), 2), width - 1)
    firsts = blocks.positions_of(np.arange(0, count, count // _SAMPLE | 1))
    offsets = np.array([0, 1, lag, -1, 2, -width, 1 - width, width, 1 + width])
    positions = firsts[firsts % width < width - lag] + offsets[:, np.newaxis]
    np.remainder(positions, size, out=positions, where=(positions < 0) | (positions >= size))
    if lag < 1 or not positions.size:
        return Noise(least)
    heights = heights_at(positions.ravel()).reshape(positions.shape)
    if blocks.valid is not None:
        valid = blocks.valid_at(positions.ravel()).reshape(positions.shape)
        heights = (heights * valid)[:, valid[1] & valid[2]]
    if not heights.size:
        return Noise(least)
    (here, beside, beyond), around = heights[:3], heights[3:].sum(axis=0)
    # Chosen by their surroundings, neighbours show skewed and sparse noise at its full size.
    near = max(_deviation(here - beside, around, _DARKEST), least)
    # The sum of two Gaussian values says nothing about their difference, however correlated.
    far = _deviation(here - beyond, here + beyond, _DARKEST / 2)
    return Noise(max(near, far), 1 + math.pi * max((far / near / _CHANCE) ** 2 - 1, 0))


def _deviation(gaps: np.ndarray, brightness: np.ndarray, share: float) -> float:
    rank = max(int(share * len(gaps)), min(_FEWEST, len(gaps) // 3))
    squares = np.square(gaps[brightness <= np.partition(brightness, rank)[rank]], dtype=np.float64)
    rank = int((1 - _OUTLIERS) * (len(squares) - 1))
    return math.sqrt(np.minimum(squares, np.partition(squares, rank)[rank]).mean() / 2)
