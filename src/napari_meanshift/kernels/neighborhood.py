"""Sums and extremes over a fixed set of offsets, in ZYX float32 volumes whose edges repeat."""

import numpy as np

from napari_meanshift.kernels.jit import inline, kernel, routine
from napari_meanshift.kernels.lanes import WIDTH, Lanes, load_each, store, where_at_most

f32 = np.float32
SUM, GREATEST, LEAST = 0, 1, 2
_VECTORS = (0, WIDTH, 2 * WIDTH, 3 * WIDTH)  # four at a time hide the latency of each step
_CHUNK = len(_VECTORS) * WIDTH


@inline
def _fold(
    flat: np.ndarray, start: int, steps: np.ndarray, weights: np.ndarray, operation: int
) -> Lanes:
    result = load_each(flat, start + steps[0], _VECTORS)
    if operation == SUM:
        result = result * weights[0]
        for k in range(1, len(steps)):
            result = result + load_each(flat, start + steps[k], _VECTORS) * weights[k]
    elif operation == GREATEST:
        for k in range(1, len(steps)):
            values = load_each(flat, start + steps[k], _VECTORS)
            result = where_at_most(values, result, result, values)
    else:
        result = result + weights[0]
        for k in range(1, len(steps)):
            values = load_each(flat, start + steps[k], _VECTORS) + weights[k]
            result = where_at_most(result, values, result, values)
    return result


@routine
def _padded(volume: np.ndarray, reach: int) -> np.ndarray:
    """Flatten a volume, repeating the ends of each row, with room for a chunk after the last."""
    depth, height, width = volume.shape
    row = width + 2 * reach
    flat = np.empty(depth * height * row + _CHUNK, f32)
    flat[-_CHUNK:] = 0
    for z in range(depth):
        for y in range(height):
            source, target = volume[z, y], flat[(z * height + y) * row :]
            for x in range(reach):
                target[x], target[reach + width + x] = source[0], source[width - 1]
            target = target[reach:]
            for x in range(width):
                target[x] = source[x]
    return flat


@kernel
def combine_neighbors(
    volume: np.ndarray, offsets: np.ndarray, weights: np.ndarray, operation: int
) -> np.ndarray:
    """Give each pixel the SUM, GREATEST or LEAST of those at the ZYX `offsets`.

    The `weights` multiply the terms of a SUM, and are added to those of a LEAST.
    """
    depth, height, width = volume.shape
    reach = 0
    for k in range(len(offsets)):
        reach = max(reach, abs(offsets[k, 2]))
    flat, row = _padded(volume, reach), width + 2 * reach
    steps = np.empty(len(offsets), np.int64)
    result = np.empty(volume.size + _CHUNK, f32)  # a row spills into the next, which overwrites it
    for z in range(depth):
        for y in range(height):
            for k in range(len(offsets)):
                plane = min(max(z + offsets[k, 0], 0), depth - 1)
                line = min(max(y + offsets[k, 1], 0), height - 1)
                steps[k] = (plane * height + line) * row + reach + offsets[k, 2]
            start = (z * height + y) * width
            for x in range(0, width, _CHUNK):
                store(result, start + x, _fold(flat, x, steps, weights, operation))
    return result[: volume.size].reshape(volume.shape)
