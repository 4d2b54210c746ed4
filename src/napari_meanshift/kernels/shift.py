"""The sweeps of cms and cmms after the first, in which each pixel has a window of its own.

The innermost loops are `while` loops whose count LLVM cannot see. It would unroll them, run out of
registers, and take twice as long.
"""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.jit import exact, kernel, subroutine, unsigned
from napari_meanshift.kernels.lanes import (
    WIDTH,
    lane_numbers,
    load,
    load_each,
    load_halves,
    spread,
    spread_each,
    store,
    totals,
    where_at_most,
    zeros_like,
)
from napari_meanshift.kernels.planes import Layout
from napari_meanshift.kernels.window import ABSENT, Curve, Window, pull, span

f32 = np.float32

_BATCH = 64
_HALF = WIDTH // 2


class Movers(NamedTuple):
    """Pixels that still move: their homes in the planes, from `base`, and ZYX offsets from home.

    Each array has a vector's length to spare.
    """

    base: int
    homes: np.ndarray
    offsets: np.ndarray


class _Batch(NamedTuple):
    """The box of pixels that each of some movers looks at.

    Along Z, Y and X, it starts `firsts` from home and is `sizes` long; its first pixel is `gaps`
    bandwidths from the mover. `rooms` has the support less dy squared, for each row, and `edges`
    lies between the last column's dx and the next.
    """

    homes: np.ndarray
    firsts: np.ndarray
    sizes: np.ndarray
    gaps: np.ndarray
    rooms: np.ndarray
    edges: np.ndarray


@kernel
def later_sweeps(
    compared: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    layout: Layout,
    channels: tuple[int, ...],
    window: Window,
    curve: Curve,
    plane_step: int | None,
    sweeps: int,
    movers: Movers,
    count: int,
    stopped: np.ndarray,
) -> int:
    """Step the first `count` movers from their values in `source`; return how many move on.

    The homes of those that the last sweep stops go to `stopped`. `plane_step` is None for a flat
    image. Movers go in batches, so that all work but the sums is done a vector at a time.
    """
    base, homes, offsets = movers
    batch = _Batch(
        np.empty(_BATCH, np.int64),
        np.empty((3, _BATCH), np.int32),
        np.empty((3, _BATCH), np.int32),
        np.empty((3, _BATCH), f32),
        np.empty((2 * window.reach[1] + 2, _BATCH), f32),
        np.empty(_BATCH, f32),
    )
    sums = np.zeros((_BATCH, 4 + len(channels), WIDTH), f32)
    steps = np.empty((4 + len(channels), _BATCH), f32)
    for _ in range(sweeps):
        kept = dropped = unsigned(0)
        for start in range(0, count, _BATCH):
            size = min(_BATCH, count - start)
            _find_boxes(window, movers, start, size, batch)
            _sum_boxes(
                compared, source, layout, channels, window, curve, plane_step, batch, size, sums
            )
            _take_means(window, plane_step, offsets, start, size, batch, sums, steps)
            for i in range(size):
                for channel in range(len(channels)):
                    at = unsigned(batch.homes[i] + channels[channel])
                    target[at] = source[at] + steps[4 + channel, i]
            for i in range(size):
                homes[kept] = stopped[dropped] = batch.homes[i] - base
                for axis in range(3):
                    offsets[axis, kept] = steps[1 + axis, i]
                moves_on = steps[0, i] >= window.squared_tolerance
                kept += unsigned(moves_on)
                dropped += unsigned(not moves_on)
        count = np.int64(kept)
    return count


@exact  # or a mover's place in its batch would show in the result
def _find_boxes(window: Window, movers: Movers, start: int, count: int, batch: _Batch) -> None:
    per_y, per_x = f32(1) / window.bandwidths[1], f32(1) / window.bandwidths[2]
    for axis in range(3):
        positions, bandwidth = movers.offsets[axis, start:], window.bandwidths[axis]
        firsts, sizes, gaps = batch.firsts[axis], batch.sizes[axis], batch.gaps[axis]
        reach, extent = f32(window.reach[axis]), np.sqrt(window.support) * bandwidth
        per_bandwidth = f32(1) / bandwidth
        for i in range(count):
            first, last = span(positions[i], reach, extent)
            firsts[i], sizes[i] = np.int32(first), np.int32(last - first + f32(1))
            gaps[i] = (first - positions[i]) * per_bandwidth
    for i in range(count):
        batch.homes[i] = movers.base + movers.homes[unsigned(start + i)]
        batch.edges[i] = batch.gaps[2, i] + (f32(batch.sizes[2, i]) - f32(0.5)) * per_x
    for row in range(len(batch.rooms)):
        rooms, sizes, gaps = batch.rooms[row], batch.sizes[1], batch.gaps[1]
        for i in range(count):
            dy = gaps[i] + f32(row) * per_y
            rooms[i] = window.support - dy * dy if np.int32(row) < sizes[i] else f32(-1)


@subroutine
def _sum_boxes(
    compared: np.ndarray,
    source: np.ndarray,
    layout: Layout,
    channels: tuple[int, ...],
    window: Window,
    curve: Curve,
    plane_step: int | None,
    batch: _Batch,
    count: int,
    out: np.ndarray,
) -> None:
    """Sum, lane by lane, the weights and the weighted gaps along Z, Y, X and each channel.

    A box is cut into strips one vector wide, and each is read from top to bottom. The sum along
    Y is left as the weighted count of rows to the bottom, which takes only additions.
    """
    homes, firsts, sizes, first_gaps, rooms, edges = batch
    per_z, per_x = f32(1) / window.bandwidths[0], f32(1) / window.bandwidths[2]
    upper = where_at_most(lane_numbers(), _HALF - 1, 0, 1)
    across, folded = lane_numbers() * per_x, (lane_numbers() - upper * _HALF) * per_x
    for i in range(count):
        point = spread_each(source, homes[i], channels)
        sums = zeros_like(point)
        weight = along_z = rows_below = along_x = spread(0)
        corner = homes[i] + firsts[1, i] * layout.row + firsts[2, i]
        rows, columns, dz = sizes[1, i], sizes[2, i], first_gaps[0, i]
        for plane in range(1 if plane_step is None else sizes[0, i]):
            top = corner if plane_step is None else corner + (firsts[0, i] + plane) * plane_step
            depth_used = f32(-0.0) if plane_step is None else dz * dz
            left, column, weight_before = spread(first_gaps[2, i]), 0, weight
            while columns - column > _HALF:
                dx, at, strip_weight = left + across, top + column, spread(0)
                used = where_at_most(dx, edges[i], dx * dx + depth_used, ABSENT)
                row, bottom = 0, at + rows * layout.row
                while at != bottom:
                    gaps = load_each(compared, at, channels) - point
                    room = spread_each(rooms, row * _BATCH + i, (0,))
                    weights, sums = pull(gaps, used, room, curve, sums)
                    strip_weight += weights
                    rows_below += strip_weight
                    at, row = at + layout.row, row + 1
                weight += strip_weight
                along_x += strip_weight * dx
                left += f32(WIDTH) * per_x
                column += WIDTH
            if column < columns:  # what is left is narrow, so a vector takes two rows at once
                dx, at, strip_weight = left + folded, top + column, spread(0)
                used = where_at_most(dx, edges[i], dx * dx + depth_used, ABSENT)
                row, bottom = 0, at + (rows + (rows & 1)) * layout.row
                while at != bottom:
                    gaps = load_halves(compared, at, channels, layout.row) - point
                    first = spread_each(rooms, row * _BATCH + i, (0,))
                    second = spread_each(rooms, row * _BATCH + i, (_BATCH,))
                    room = where_at_most(lane_numbers(), _HALF - 1, first, second)
                    weights, sums = pull(gaps, used, room, curve, sums)
                    strip_weight += weights
                    rows_below += strip_weight * 2
                    at, row = at + 2 * layout.row, row + 2
                rows_below -= strip_weight * (upper + (rows & 1))
                weight += strip_weight
                along_x += strip_weight * dx
            if plane_step is not None:
                along_z += (weight - weight_before) * dz
                dz += per_z
        store(
            out,
            i * (4 + len(channels)) * WIDTH,
            spread((weight, along_z, rows_below, along_x, sums)),
        )


@subroutine
def _take_means(
    window: Window,
    plane_step: int | None,
    offsets: np.ndarray,
    start: int,
    count: int,
    batch: _Batch,
    sums: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Fill `steps` with the squared step (-1 with no weight), the new offsets and value steps."""
    per_y = f32(1) / window.bandwidths[1]
    for i in range(count):
        steps[2, i] = batch.gaps[1, i] + f32(batch.sizes[1, i]) * per_y  # past the last row
    stride = len(steps) * WIDTH
    for i in range(0, count, WIDTH):
        weight = totals(sums, i * stride, stride)
        share, length = where_at_most(weight, 0, 0, 1 / weight), where_at_most(weight, 0, -1, 0)
        for quantity in range(1, len(steps)):
            at, is_flat = quantity * _BATCH + i, plane_step is None and quantity == 1
            total = spread(0) if is_flat else totals(sums, i * stride + quantity * WIDTH, stride)
            step = share * (load(steps, at) * weight - total * per_y if quantity == 2 else total)
            length += step * step
            if quantity <= 3:
                offset = load(offsets, (quantity - 1) * offsets.shape[1] + start + i)
                step = offset + step * window.bandwidths[quantity - 1]
            store(steps, at, step)
        store(steps, i, length)


@kernel
def copy_pixels(
    source: np.ndarray, target: np.ndarray, layout: Layout, base: int, homes: np.ndarray
) -> None:
    """Bring pixels that have stopped up to date in the other copy of the planes."""
    for channel in range(base, base + layout.row, layout.channel):
        for home in homes:
            target[unsigned(channel + home)] = source[unsigned(channel + home)]
