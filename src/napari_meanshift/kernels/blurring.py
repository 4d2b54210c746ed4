"""Sweeps of fhms, whose comparison points move too.

Each sweep sorts the points by the pixel that they have moved to. A row of a window is then one
stretch of the sorted points, however many of them have collapsed onto one spot.
"""

import numpy as np

from napari_meanshift.kernels.jit import inline, kernel, unsigned
from napari_meanshift.kernels.lanes import (
    WIDTH,
    lane_numbers,
    load,
    load_each,
    spread,
    spread_each,
    store,
    total,
    where_at_most,
    zeros_like,
)
from napari_meanshift.kernels.window import ABSENT, Curve, Window, pixel_at, pull, span

f32 = np.float32


@inline
def _position(points: np.ndarray, axes: int, axis: int, point: int) -> np.float32:
    return points[axis - 3 + axes, point] if axis >= 3 - axes else f32(0)


@inline
def _cell(points: np.ndarray, axes: int, point: int, shape: tuple[int, int, int]) -> int:
    cell = 0
    for axis in range(3):
        pixel = np.int64(pixel_at(_position(points, axes, axis, point)))
        cell = cell * shape[axis] + min(max(pixel, 0), shape[axis] - 1)
    return cell


@kernel
def sort_by_pixel(
    points: np.ndarray,
    scales: np.ndarray,
    axes: int,
    shape: tuple[int, int, int],
    starts: np.ndarray,
    ordered: np.ndarray,
) -> None:
    """Copy the points, times `scales`, so that pixel p's are from starts[p] to starts[p + 1].

    `points` has a row for each of the last `axes` axes, in pixels, and then for each channel.
    """
    starts.fill(0)
    for point in range(points.shape[1]):
        starts[unsigned(_cell(points, axes, point, shape) + 2)] += 1
    for cell in range(2, len(starts)):
        starts[cell] += starts[cell - 1]
    for point in range(points.shape[1]):
        cell = unsigned(_cell(points, axes, point, shape) + 1)
        for row in range(len(points)):
            ordered[row, starts[cell]] = points[row, point] * scales[row]
        starts[cell] += 1


@kernel
def blurring_sweep(
    points: np.ndarray,
    scales: np.ndarray,
    axes: int,
    shape: tuple[int, int, int],
    starts: np.ndarray,
    ordered: np.ndarray,
    rows: tuple[int, ...],
    row_numbers: tuple[int, ...],
    window: Window,
    curve: Curve,
    movers: np.ndarray,
) -> int:
    """Step the points listed in `movers`; keep those that move on at its front, and count them.

    `rows` holds the flat offset of each row of `ordered`, and `row_numbers` counts them.
    """
    box = np.empty((3, 2), np.int64)
    scratch = np.empty(len(rows) * WIDTH, f32)
    kept = 0
    for mover in movers:
        for axis in range(3):
            extent = np.sqrt(window.support) * window.bandwidths[axis] + f32(0.5)
            first, last = span(
                _position(points, axes, axis, mover), f32(window.reach[axis]), extent
            )
            box[axis, 0], box[axis, 1] = max(first, 0), min(last + 1, shape[axis])
        for row in range(len(rows)):
            scratch[row] = points[row, mover] * scales[row]
        point = spread_each(scratch, 0, row_numbers)
        sums, weight = zeros_like(point), spread(0)
        for z in range(box[0, 0], box[0, 1]):
            for y in range(box[1, 0], box[1, 1]):
                line = (z * shape[1] + y) * shape[2]
                stop = np.int64(starts[unsigned(line + box[2, 1])])
                for at in range(starts[unsigned(line + box[2, 0])], stop, WIDTH):
                    used = where_at_most(lane_numbers(), stop - at - 1, 0, ABSENT)
                    gaps = load_each(ordered, at, rows) - point
                    weights, sums = pull(gaps, used, window.support, curve, sums)
                    weight += weights
        if total(weight) > 0:
            store(scratch, 0, sums)
            share, length = f32(1) / total(weight), f32(0)
            for row in range(len(rows)):
                step = total(load(scratch, row * WIDTH)) * share
                points[row, mover] += step / scales[row]
                length += step * step
            movers[kept] = mover
            kept += length >= window.squared_tolerance
    return kept
