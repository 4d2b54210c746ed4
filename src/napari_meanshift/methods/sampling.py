"""Seeded samples of a frame's valid pixels, and the robust statistics of its channels."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from napari_meanshift.model.frames import Frame
from napari_meanshift.model.mosaic import Mosaic

_STATISTICS_SAMPLE = 8192
_TAIL = 0.001
_MEDIAN_GAP_PER_DEVIATION = 0.6745 * 2**0.5  # between two draws of Gaussian noise


class ChannelStatistics(NamedTuple):
    """One number for each channel. Only `least` and `greatest` feel the outer 0.1% of pixels."""

    least: np.ndarray
    greatest: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    noise: np.ndarray


def sample_pixels(frame: Frame | Mosaic, count: int, seed: tuple[int, ...]) -> np.ndarray:
    """Return the flat indices of up to `count` valid pixels, evenly spread and shuffled."""
    return frame.positions_of(_spread_ranks(frame.count_valid, count, seed))


@lru_cache(maxsize=8)
def _spread_ranks(total: int, count: int, seed: tuple[int, ...]) -> np.ndarray:
    count = min(count, total)
    generator = np.random.default_rng(seed)
    edges = np.arange(count + 1) * total // count
    return generator.permutation(generator.integers(edges[:-1], edges[1:]))


def channel_statistics(frame: Frame | Mosaic) -> ChannelStatistics:
    """Describe a frame that has valid pixels. Gain and offset carry through to every figure."""
    pixels = np.sort(sample_pixels(frame, _STATISTICS_SAMPLE, seed=(0,)))
    sample = frame.values_at(pixels).T.astype(np.float64, order="C")
    noise = _noise(frame, pixels, sample)

    sample.sort(axis=1)
    tail = int(_TAIL * len(pixels))
    low, high = sample[:, tail].copy(), sample[:, -1 - tail].copy()
    sample[:, :tail], sample[:, len(pixels) - tail :] = low[:, None], high[:, None]
    sample -= low[:, None]  # so that a constant channel has a deviation of exactly zero
    unit = np.where(high > low, high - low, 1.0)
    sample /= unit[:, None]  # so that squares neither overflow nor vanish
    mean, deviation = low + unit * sample.mean(axis=1), unit * sample.std(axis=1)
    least, greatest = frame.extremes
    return ChannelStatistics(least, greatest, low, high, mean, deviation, noise)


def _noise(frame: Frame | Mosaic, pixels: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Estimate it from neighbours along X; those two apart tell a fine pattern from noise."""
    width = frame.shape[2]
    pixels, sample = pixels[::3], sample[:, ::3]
    estimates = []
    for lag in (1, 2):
        paired = (pixels % width >= lag) & frame.valid_at(np.maximum(pixels - lag, 0))
        if paired.any():
            gaps = np.abs(frame.values_at(pixels[paired] - lag).T - sample[:, paired])
            middle = (gaps.shape[1] - 1) // 2
            estimates.append(np.partition(gaps, middle, axis=1)[:, middle])
    gap = np.min(estimates, axis=0) if estimates else np.zeros(len(sample))
    return np.asarray(gap / _MEDIAN_GAP_PER_DEVIATION)
