"""Measures the noise of the background, and how far it is correlated."""

import math
from typing import NamedTuple

import numpy as np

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
    heights: np.ndarray, valid: np.ndarray | None, step: float, least: float
) -> Noise:
    """Compare dark blocks along X, each `step` diameters wide."""
    width = heights.shape[2]
    lag = min(max(round(_LAG / step), 2), width - 1)
    if valid is None:
        firsts = np.arange(0, heights.size, heights.size // _SAMPLE | 1)
    else:
        firsts = np.flatnonzero(valid)[:: np.count_nonzero(valid) // _SAMPLE | 1]
    firsts = firsts[firsts % width < width - lag]
    if valid is not None and lag > 0:
        firsts = firsts[valid.take(firsts + 1) & valid.take(firsts + lag)]
    if lag < 1 or not len(firsts):
        return Noise(least)
    here, beside, beyond, *around = (
        heights.take(firsts + offset, mode="wrap")
        for offset in (0, 1, lag, -1, 2, -width, 1 - width, width, 1 + width)
    )
    # Chosen by their surroundings, neighbours show skewed and sparse noise at its full size.
    near = max(_deviation(here - beside, np.sum(around, axis=0), _DARKEST), least)
    # The sum of two Gaussian values says nothing about their difference, however correlated.
    far = _deviation(here - beyond, here + beyond, _DARKEST / 2)
    return Noise(max(near, far), 1 + math.pi * max((far / near / _CHANCE) ** 2 - 1, 0))


def _deviation(gaps: np.ndarray, brightness: np.ndarray, share: float) -> float:
    rank = max(int(share * len(gaps)), min(_FEWEST, len(gaps) // 3))
    squares = np.square(gaps[brightness <= np.partition(brightness, rank)[rank]], dtype=np.float64)
    rank = int((1 - _OUTLIERS) * (len(squares) - 1))
    return math.sqrt(np.minimum(squares, np.partition(squares, rank)[rank]).mean() / 2)
