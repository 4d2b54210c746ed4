"""A sweep of cms or cmms on a card, one thread for each pixel that still moves.

The pixels are listed in no fixed order, and no value depends on that order. A list has those that
move at its front, and those that the last sweep stopped at its back. Every array is flat.
"""

from functools import cache
from typing import Any

import numpy as np

from napari_meanshift.kernels.cuda_jit import cuda, for_card
from napari_meanshift.kernels.cuda_planes import home_of
from napari_meanshift.kernels.jit import unsigned
from napari_meanshift.kernels.planes import Layout
from napari_meanshift.kernels.window import ABSENT, Curve, Window, pixel_at, pull, span

f32 = np.float32

# These are set for each kernel that is made. Fixed loops unroll, which keeps the channels in
# registers and makes the loads' offsets constants.
CHANNELS, REACH_X, IS_VOLUME = 1, 0, False
CURVE: Curve = None

TABLE_LENGTH = 18


@cache
def preparing_kernel() -> Any:
    """Return the kernel that makes the second copy of the planes, and clears the counts."""
    return for_card(_prepare)


@cache
def sweep_kernel(channels: int, reach_x: int, is_volume: bool, curve: Curve) -> Any:
    """Return the kernel for one kind of window."""
    return for_card(
        _sweep,
        CHANNELS=channels,
        REACH_X=reach_x,
        IS_VOLUME=is_volume,
        CURVE=curve,
        add_squares=_add_squares,
        add_weighted=_add_weighted,
        where_at_most=_where_at_most,
    )


def packed(layout: Layout, window: Window, is_cms: bool, part_size: int) -> np.ndarray:
    """Put all that the sweeps have in common into one table.

    Numba spends microseconds on each number that a launch passes, which would outlast the sweeps.
    """
    floats = np.array([*window.bandwidths, window.support, window.squared_tolerance], f32)
    return np.array([*layout, *window.reach, *floats.view(np.int32), is_cms, part_size], np.int64)


def _unpacked(t: np.ndarray) -> tuple[Layout, Window, bool, int]:
    layout = Layout(t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7])
    bandwidths = _float(t[11]), _float(t[12]), _float(t[13])
    window = Window(bandwidths, (t[8], t[9], t[10]), _float(t[14]), _float(t[15]))
    return layout, window, t[16] != 0, t[17]


def _float(bits: int) -> np.float32:
    return np.int32(bits).view(f32)


def _prepare(planes: np.ndarray, other_planes: np.ndarray, counts: np.ndarray) -> None:
    for at in range(cuda.grid(1), len(planes), cuda.gridsize(1)):
        other_planes[at] = planes[at]
    for at in range(cuda.grid(1), len(counts), cuda.gridsize(1)):
        counts[at] = 0


def _sweep(
    compared: np.ndarray,
    target: np.ndarray,
    offsets: np.ndarray,
    lists: np.ndarray,
    counts: np.ndarray,
    table: np.ndarray,
    sweep: int,
    start: int,
) -> None:
    """Step a part of one of the two `lists` of pixels, from `start`, and put them in the other.

    After each sweep, `counts` has how many move on and how many it stopped. The first sweep reads
    no list, no count and none of the pixels' `offsets` from home.
    """
    layout, window, is_cms, part_size = _unpacked(table)
    source = compared if is_cms else target
    pixels = layout.depth * layout.height * layout.width
    moving = pixels if sweep == 0 else np.int64(counts[2 * sweep - 2])
    stopped = 0 if sweep == 0 else np.int64(counts[2 * sweep - 1])
    listed, next_listed = lists[sweep % 2 * pixels :], lists[(1 - sweep % 2) * pixels :]
    end = min(start + part_size, moving + stopped)
    for i in range(start + cuda.grid(1), end, cuda.gridsize(1)):
        if i >= moving:  # bring it up to date in the other copy of the planes
            home = home_of(layout, np.int64(listed[pixels - 1 - (i - moving)]))
            for channel in range(CHANNELS):
                at = unsigned(home + channel * layout.channel)
                target[at] = source[at]
            continue
        pixel = i if sweep == 0 else np.int64(listed[i])
        home = home_of(layout, pixel)
        if source[home] == ABSENT:
            continue
        z = y = x = f32(0)
        if sweep > 0:
            y, x = offsets[pixel], offsets[pixels + pixel]
            if IS_VOLUME:
                z = offsets[2 * pixels + pixel]
        moves_on, z, y, x = _step(compared, source, target, layout, window, home, z, y, x)
        if moves_on:
            offsets[pixel], offsets[pixels + pixel] = y, x
            if IS_VOLUME:
                offsets[2 * pixels + pixel] = z
            next_listed[cuda.atomic.add(counts, 2 * sweep, 1)] = pixel
        else:
            next_listed[pixels - 1 - cuda.atomic.add(counts, 2 * sweep + 1, 1)] = pixel


def _step(
    compared: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    layout: Layout,
    window: Window,
    home: int,
    z: np.float32,
    y: np.float32,
    x: np.float32,
) -> tuple[bool, np.float32, np.float32, np.float32]:
    """Move a pixel to the weighted mean; return whether it moves on, and its new offsets.

    A NaN in the window reaches the sums even with no weight, so the pixel becomes NaN and stops.
    """
    point = cuda.local.array(CHANNELS, f32)
    gaps = cuda.local.array(CHANNELS, f32)
    sums = cuda.local.array(CHANNELS, f32)
    for channel in range(CHANNELS):
        point[channel], sums[channel] = source[unsigned(home + channel * layout.channel)], f32(0)

    (hz, hy, hx), radius = window.bandwidths, np.sqrt(window.support)
    per_z, per_y, per_x = f32(1) / hz, f32(1) / hy, f32(1) / hx
    front = back = f32(0)
    if IS_VOLUME:
        front, back = span(z, f32(window.reach[0]), radius * hz)
    top, bottom = span(y, f32(window.reach[1]), radius * hy)
    left = pixel_at(x) - f32(REACH_X)
    weight = along_z = along_y = along_x = f32(0)
    plane = front
    while plane <= back:
        dz, row = (plane - z) * per_z, top
        at = home + np.int64(plane) * layout.plane + np.int64(top) * layout.row + np.int64(left)
        while row <= bottom:
            dy, row_weight = (row - y) * per_y, f32(0)
            room = window.support - dz * dz - dy * dy
            column, across = 0, left - x
            while column <= 2 * REACH_X:  # over a range, the compiler loses sight of the count
                dx = across * per_x
                for channel in range(CHANNELS):
                    other = compared[unsigned(at + channel * layout.channel + column)]
                    gaps[channel] = other - point[channel]
                pulled = pull(gaps, dx * dx, room, CURVE, sums)[0]
                row_weight += pulled
                along_x += pulled * dx
                column, across = column + 1, across + f32(1)
            weight += row_weight
            along_y += row_weight * dy
            if IS_VOLUME:
                along_z += row_weight * dz
            at, row = at + layout.row, row + f32(1)
        plane += f32(1)

    share = f32(1) / weight if weight > f32(0) else f32(0)
    step_z, step_y, step_x = along_z * share, along_y * share, along_x * share
    for channel in range(CHANNELS):
        gaps[channel] = sums[channel] * share
        target[unsigned(home + channel * layout.channel)] = point[channel] + gaps[channel]
    length = _add_squares(step_z * step_z + step_y * step_y + step_x * step_x, gaps)
    moves_on = weight > f32(0) and length >= window.squared_tolerance
    return moves_on, z + step_z * hz, y + step_y * hy, x + step_x * hx


# Where the CPU has a vector for each channel, a thread has one number.


def _add_squares(start: np.float32, gaps: np.ndarray) -> np.float32:
    for channel in range(CHANNELS):
        start += gaps[channel] * gaps[channel]
    return start


def _add_weighted(sums: np.ndarray, weight: np.float32, gaps: np.ndarray) -> np.ndarray:
    for channel in range(CHANNELS):
        sums[channel] += weight * gaps[channel]
    return sums


def _where_at_most(value: float, limit: float, then: float, otherwise: float) -> np.float32:
    return f32(then) if f32(value) <= f32(limit) else f32(otherwise)
