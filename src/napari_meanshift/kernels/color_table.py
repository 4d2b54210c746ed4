"""Distances and means over a weighted table of colours, stored as one row for each channel.

Colours are measured in radii. A table's length is a multiple of BLOCK, padded with weight zero.
"""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.jit import inline, kernel, lean_kernel, unsigned
from napari_meanshift.kernels.lanes import (
    WIDTH,
    Lanes,
    least,
    load,
    spread,
    store,
    total,
    where_at_most,
)

f32 = np.float32
BLOCK = 64


class Picture(NamedTuple):
    """A table, a padded image of its colours, the image's row length, and a shuffled sample."""

    table: np.ndarray
    weights: np.ndarray
    colors: np.ndarray
    row: int
    probes: np.ndarray


@inline
def squared_distance(
    table: np.ndarray, color: int, points: np.ndarray, point: int, channels: int
) -> np.float32:
    """Measure from one colour of the table to one row of `points`."""
    squares = f32(0)
    for channel in range(channels):
        gap = table[channel, unsigned(color)] - points[unsigned(point), channel]
        squares += gap * gap
    return squares


@inline
def squared_distances(table: np.ndarray, start: int, point: np.ndarray) -> Lanes:
    """Measure from one vector of colours to a point."""
    squares = spread(0)
    for channel in range(len(point)):
        gap = load(table, channel * table.shape[1] + start) - point[channel]
        squares += gap * gap
    return squares


@lean_kernel
def bounding_boxes(table: np.ndarray, weights: np.ndarray, boxes: np.ndarray) -> None:
    """Fill two tables with the low and the high corner of each block."""
    channels, count = table.shape
    for channel in range(channels):
        for block in range(count // BLOCK):
            low = negated_high = spread(np.inf)
            for start in range(block * BLOCK, (block + 1) * BLOCK, WIDTH):
                values, weight = load(table, channel * count + start), load(weights, start)
                up = where_at_most(weight, 0, np.inf, values)
                down = where_at_most(weight, 0, np.inf, 0 - values)
                low = where_at_most(low, up, low, up)
                negated_high = where_at_most(negated_high, down, negated_high, down)
            boxes[0, channel, block], boxes[1, channel, block] = least(low), -least(negated_high)


@inline
def blocks_within(
    boxes: np.ndarray, point: np.ndarray, reach: np.float32, gaps: np.ndarray, near: np.ndarray
) -> int:
    """List in `near`, and count, the blocks that may hold colours within the squared `reach`."""
    channels, length = boxes.shape[1:]
    count = unsigned(0)
    for start in range(0, length - WIDTH, WIDTH):
        squares = spread(0)
        for channel in range(channels):
            below = load(boxes, channel * length + start) - point[channel]
            above = point[channel] - load(boxes, (channels + channel) * length + start)
            gap = where_at_most(below, above, above, below)
            squares += where_at_most(gap, 0, 0, gap * gap)
        store(gaps, start, squares)
    for block in range(length - WIDTH):
        near[count] = block
        count += unsigned(gaps[block] <= reach)
    return int(count)


@inline
def window_sums(
    table: np.ndarray,
    weights: np.ndarray,
    blocks: np.ndarray,
    point: np.ndarray,
    reach: np.float32,
    sums: np.ndarray,
) -> np.float32:
    """Return the weight within the squared `reach` of a point, and sum the weighted offsets.

    `sums` has a vector for each channel.
    """
    sums.fill(0)
    weight = spread(0)
    for block in blocks:
        for offset in range(0, BLOCK, WIDTH):
            start = block * BLOCK + offset
            squares = squared_distances(table, start, point)
            inside = where_at_most(squares, reach, load(weights, start), 0)
            weight += inside
            for channel in range(len(point)):
                gap = load(table, channel * table.shape[1] + start) - point[channel]
                store(sums, channel * WIDTH, load(sums, channel * WIDTH) + inside * gap)
    return f32(total(weight))


@inline
def _distance_pair(
    table: np.ndarray, start: int, centers: np.ndarray, center: int
) -> tuple[Lanes, Lanes]:
    """Measure two vectors of colours to one centre, which hides the latency of each."""
    first = second = spread(0)
    for channel in range(len(table)):
        at, coordinate = channel * table.shape[1] + start, centers[center, channel]
        first_gap, second_gap = load(table, at) - coordinate, load(table, at + WIDTH) - coordinate
        first += first_gap * first_gap
        second += second_gap * second_gap
    return first, second


@kernel
def find_nearest(
    table: np.ndarray, centers: np.ndarray, nearest: np.ndarray, squared: np.ndarray
) -> None:
    """Give each colour its nearest centre, from 1, and the squared distance. Colour 0 gets 0."""
    rows = np.empty(2 * WIDTH, f32)
    for start in range(0, table.shape[1], 2 * WIDTH):
        records = spread((np.inf, np.inf))
        best, row = spread((1, 1)), spread(0)
        for center in range(len(centers)):
            squares = spread(_distance_pair(table, start, centers, center))
            row += 1
            best = where_at_most(records, squares, best, row)
            records = where_at_most(records, squares, records, squares)
        store(squared, start, records)
        store(rows, 0, best)
        for lane in range(2 * WIDTH):
            nearest[unsigned(start + lane)] = np.int32(rows[lane])
    nearest[0] = 0


@kernel
def find_tolerable(
    table: np.ndarray, centers: np.ndarray, limits: np.ndarray, tolerable: np.ndarray
) -> None:
    """Flag the centres within each colour's squared limit: centre k in bit k % 16, row k // 16."""
    words = np.empty(2 * WIDTH, f32)
    for start in range(0, table.shape[1], 2 * WIDTH):
        limit = spread((load(limits, start), load(limits, start + WIDTH)))
        for word in range(len(tolerable)):
            flags, bit = spread((0, 0)), spread(1)
            for center in range(16 * word, min(16 * word + 16, len(centers))):
                squares = spread(_distance_pair(table, start, centers, center))
                flags += where_at_most(squares, limit, bit, 0)
                bit += bit
            store(words, 0, flags)
            for lane in range(2 * WIDTH):
                tolerable[word, unsigned(start + lane)] = np.int32(words[lane])
    for word in range(len(tolerable)):
        tolerable[word, 0] = 0


@lean_kernel
def class_means(
    table: np.ndarray,
    weights: np.ndarray,
    nearest: np.ndarray,
    squared: np.ndarray,
    totals: np.ndarray,
    centers: np.ndarray,
) -> None:
    """Move each centre to the mean of the colours nearest to it and within one radius.

    `totals` starts as zeros, with two more rows and one more column than `centers`.
    """
    for color in range(len(weights)):
        weight = np.float64(weights[color] * f32(squared[color] <= 1))
        totals[nearest[color], 0] += weight
        for channel in range(len(table)):
            totals[nearest[color], channel + 1] += weight * table[channel, color]
    for center in range(len(centers)):
        if totals[center + 1, 0] > 0:
            for channel in range(len(table)):
                centers[center, channel] = totals[center + 1, channel + 1] / totals[center + 1, 0]


@kernel
def total_variance(table: np.ndarray, weights: np.ndarray) -> float:
    """Return the trace of the weighted covariance."""
    trace = 0.0
    for channel in range(len(table)):
        pixels = first = second = 0.0
        for color in range(len(weights)):
            weight, value = np.float64(weights[color]), np.float64(table[channel, color])
            pixels += weight
            first += weight * value
            second += weight * value * value
        trace += second / pixels - (first / pixels) ** 2
    return max(trace, 0.0)
