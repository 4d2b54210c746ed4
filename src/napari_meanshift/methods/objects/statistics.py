"""Robust figures for sets of pixels and objects."""

import numpy as np


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the value below which half of the weight lies."""
    order = np.argsort(values)
    totals = np.cumsum(weights[order], dtype=np.float64)
    return float(values[order[np.searchsorted(totals, totals[-1] / 2)]])


def group_quantiles(
    groups: np.ndarray, values: np.ndarray, count: int, shares: tuple[float, ...]
) -> np.ndarray:
    """Give a row of quantiles for each share, over groups below `count`. Empty groups get 0."""
    sizes = np.bincount(groups, minlength=count)
    if not len(values):
        return np.zeros((len(shares), count), np.float32)
    # Once those of negative ones are flipped, the bits of floats sort as the floats do.
    keys = (groups.astype(np.int64) << 32) + _flipped(values.view(np.int32))
    keys.sort()
    ranks = np.cumsum(sizes) - sizes + np.round(np.outer(shares, sizes - 1)).astype(np.int64)
    found = _flipped(keys.take(ranks, mode="clip").astype(np.int32)).view(np.float32)
    return np.where(sizes > 0, found, 0.0)


def _flipped(bits: np.ndarray) -> np.ndarray:
    return np.asarray(bits ^ (bits >> 31 & 0x7FFFFFFF))
