"""Quantiles of many groups at once, from values that are already sorted."""

import numpy as np

from napari_meanshift.kernels.jit import kernel, unsigned


@kernel
def group_quantiles(
    groups: np.ndarray, ascending: np.ndarray, count: int, shares: np.ndarray
) -> np.ndarray:
    """Give a row of quantiles for each group below `count`, at rising `shares`; 0 if empty."""
    sizes = np.zeros(count, np.int32)
    for group in groups:
        sizes[unsigned(group)] += 1
    quantiles = np.zeros((count, len(shares)), np.float32)
    # Each group counts down to the rank of its next quantile.
    found, waits = np.zeros(count, np.int32), np.empty(count, np.int32)
    for group in range(count):
        waits[group] = round(shares[0] * (sizes[group] - 1))
    for i in range(len(groups)):
        own = unsigned(groups[i])
        while waits[own] == 0:
            share, last = found[own], sizes[own] - 1
            quantiles[own, share], found[own] = ascending[i], share + 1
            if share + 1 == len(shares):
                waits[own] = -1
            else:
                waits[own] = round(shares[share + 1] * last) - round(shares[share] * last)
        waits[own] -= 1
    return quantiles
