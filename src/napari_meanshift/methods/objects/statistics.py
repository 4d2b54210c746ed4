"""Robust figures for sets of pixels and objects."""

import numpy as np


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the value below which half of the weight lies."""
    order = np.argsort(values)
    totals = np.cumsum(weights[order], dtype=np.float64)
    return float(values[order[np.searchsorted(totals, totals[-1] / 2)]])


def by_height(heights: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Sort flat places by their float32 heights, several times as fast as argsort does."""
    bits = heights.take(places).view(np.int32)
    bits ^= bits >> 31 & 0x7FFFFFFF  # now they sort as the floats do
    keys = bits.astype(np.int64) << 32 | places
    keys.sort()
    return np.asarray(keys & 0xFFFFFFFF)
