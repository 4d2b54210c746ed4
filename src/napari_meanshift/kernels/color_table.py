"""Distances and means over a weighted table of colours, stored as one row for each channel.

Colours are measured in radii. The loops run over blocks that fit the first-level cache.
"""

import numpy as np

from napari_meanshift.kernels.jit import inline, kernel, routine, unsigned

f32 = np.float32
BLOCK = 1024


@inline
def squared_distance(table: np.ndarray, color: int, point: np.ndarray) -> np.float32:
    """Measure from one colour of the table to a point."""
    total = f32(0)
    for channel in range(len(point)):
        gap = table[channel, unsigned(color)] - point[channel]
        total += gap * gap
    return total


@inline
def squared_distances(table: np.ndarray, start: int, point: np.ndarray, out: np.ndarray) -> None:
    """Measure from ``len(out)`` colours, from `start` on, to a point."""
    for channel in range(len(point)):
        row, coordinate = table[channel, start:], point[channel]
        if channel == 0:
            for i in range(len(out)):
                out[i] = (row[i] - coordinate) * (row[i] - coordinate)
        else:
            for i in range(len(out)):
                out[i] += (row[i] - coordinate) * (row[i] - coordinate)


@inline
def _dot(weights: np.ndarray, values: np.ndarray) -> np.float32:
    total = f32(0)
    for i in range(len(weights)):
        total += weights[i] * values[i]
    return total


@routine
def window_sums(
    table: np.ndarray,
    weights: np.ndarray,
    point: np.ndarray,
    radius: float,
    block: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Sum the weighted colours within `radius` of `point` into `sums`, and return their weight."""
    total = 0.0
    sums.fill(0)
    reach = f32(radius * radius)
    for start in range(0, len(weights), BLOCK):
        all_weights = weights[start : start + BLOCK]
        inside = block[: len(all_weights)]
        squared_distances(table, start, point, inside)
        subtotal = f32(0)
        for i in range(len(inside)):
            weight = all_weights[i]
            inside[i] = weight if inside[i] <= reach else f32(0)
            subtotal += inside[i]
        if subtotal > 0:
            total += subtotal
            for channel in range(len(point)):
                sums[channel] += _dot(inside, table[channel, start:])
    return total


@routine
def find_nearest(
    table: np.ndarray, centers: np.ndarray, nearest: np.ndarray, squared: np.ndarray
) -> None:
    """Give the first ``len(nearest)`` colours their nearest centre, from 1, and its distance."""
    block = np.empty(BLOCK, f32)
    for start in range(0, len(nearest), BLOCK):
        best, best_squared = nearest[start : start + BLOCK], squared[start : start + BLOCK]
        best.fill(1)
        best_squared.fill(np.inf)
        for center in range(len(centers)):
            squared_distances(table, start, centers[center], block[: len(best)])
            for i in range(len(best)):
                old, old_squared, new_squared = best[i], best_squared[i], block[i]
                closer = np.uint32(new_squared < old_squared)
                best[i] = max(old, np.uint32(closer * np.uint32(center + 1)))
                best_squared[i] = new_squared if new_squared < old_squared else old_squared


@kernel
def assign_colors(
    table: np.ndarray, weights: np.ndarray, centers: np.ndarray, nearest: np.ndarray, squared: np.ndarray
) -> None:
    """Move each centre to the mean of its colours within one radius, then assign every colour."""
    find_nearest(table, centers, nearest, squared)
    totals = np.zeros((len(centers) + 1, len(table) + 1))
    for color in range(len(weights)):
        weight = np.float64(weights[color] * f32(squared[color] <= 1))
        totals[nearest[color], 0] += weight
        for channel in range(len(table)):
            totals[nearest[color], channel + 1] += weight * table[channel, color]
    for center in range(len(centers)):
        if totals[center + 1, 0] > 0:
            for channel in range(len(table)):
                centers[center, channel] = totals[center + 1, channel + 1] / totals[center + 1, 0]
    find_nearest(table, centers, nearest, squared)
    nearest[0] = 0


@kernel
def total_variance(table: np.ndarray, weights: np.ndarray) -> float:
    """Return the trace of the weighted covariance."""
    trace = 0.0
    for channel in range(len(table)):
        total = first = second = 0.0
        for color in range(len(weights)):
            weight, value = np.float64(weights[color]), np.float64(table[channel, color])
            total += weight
            first += weight * value
            second += weight * value * value
        trace += second / total - (first / total) ** 2
    return max(trace, 0.0)
