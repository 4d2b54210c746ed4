"""Sums and extremes over a fixed set of offsets, in ZYX float32 volumes whose edges repeat."""

import numpy as np

from napari_meanshift.kernels.jit import inline, kernel

f32 = np.float32
SUM, GREATEST, LEAST = 0, 1, 2


@inline
def _fold(into: np.ndarray, values: np.ndarray, weight: np.float32, operation: int) -> None:
    if operation == SUM:
        for x in range(len(into)):
            into[x] += weight * values[x]
    elif operation == GREATEST:
        for x in range(len(into)):
            into[x] = max(into[x], values[x])
    else:
        for x in range(len(into)):
            raised = values[x] + weight
            into[x] = min(into[x], raised)


@kernel
def combine_neighbors(
    volume: np.ndarray, offsets: np.ndarray, weights: np.ndarray, operation: int
) -> np.ndarray:
    """Give each pixel the SUM, GREATEST or LEAST of those at the ZYX `offsets`.

    The `weights` multiply the terms of a SUM, and are added to those of a LEAST.
    """
    depth, height, width = volume.shape
    reach_y = reach_x = 0
    for k in range(len(offsets)):
        reach_y, reach_x = max(reach_y, abs(offsets[k, 1])), max(reach_x, abs(offsets[k, 2]))
    row = width + 2 * reach_x
    padded = np.empty((depth, (height + 2 * reach_y) * row), f32)
    for z in range(depth):
        for y in range(height + 2 * reach_y):
            source = volume[z, min(max(y - reach_y, 0), height - 1)]
            target = padded[z, y * row :]
            for x in range(reach_x):
                target[x], target[reach_x + width + x] = source[0], source[width - 1]
            target = target[reach_x:]
            for x in range(width):
                target[x] = source[x]

    # Several rows at a time, padding included, make loops long enough for vectors.
    rows = max(2048 // row, 1)
    block, result = np.empty(rows * row, f32), np.empty(volume.shape, f32)
    neutral = f32(0.0 if operation == SUM else -np.inf if operation == GREATEST else np.inf)
    for z in range(depth):
        for top in range(0, height, rows):
            count = min(rows, height - top)
            into = block[: count * row - 2 * reach_x]
            for x in range(len(into)):
                into[x] = neutral
            for k in range(len(offsets)):
                plane = padded[min(max(z + offsets[k, 0], 0), depth - 1)]
                start = (top + reach_y + offsets[k, 1]) * row + reach_x + offsets[k, 2]
                _fold(into, plane[start:], weights[k], operation)
            for y in range(count):
                source, target = block[y * row :], result[z, top + y]
                for x in range(width):
                    target[x] = source[x]
    return result
