"""The first sweep of cms and cmms, in which every pixel still sits on the grid."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.jit import kernel, unsigned
from napari_meanshift.kernels.lanes import (
    WIDTH,
    add_squares,
    load_each,
    spread,
    spread_each,
    store,
    store_each,
    where_at_most,
    zeros_like,
)
from napari_meanshift.kernels.planes import Layout, line_start
from napari_meanshift.kernels.shift import Movers
from napari_meanshift.kernels.window import ABSENT, Curve, Window, pull

f32 = np.float32

# It ends the stencil, so that LLVM cannot see the inner loop's count; see shift.py.
_END = 2**62


class Stencil(NamedTuple):
    """The window of a pixel that has not moved: each point's place, and its room, dz, dy and dx."""

    places: np.ndarray
    geometry: np.ndarray


def stencil_of(window: Window, layout: Layout) -> Stencil:
    """List the grid points that can count in a first step."""
    points = np.argwhere(np.ones(2 * np.array(window.reach) + 1, bool)) - window.reach
    rooms = window.support - np.square(points / window.bandwidths).sum(axis=1)
    geometry = np.column_stack((rooms, points)).astype(f32)
    listed = rooms >= 0
    return Stencil(
        np.append(points[listed] @ (layout.plane, layout.row, 1), _END), geometry[listed]
    )


@kernel
def first_sweep(
    source: np.ndarray,
    target: np.ndarray,
    layout: Layout,
    channels: tuple[int, ...],
    window: Window,
    curve: Curve,
    plane_step: int | None,
    stencil: Stencil,
    lines: tuple[int, int],
    movers: Movers,
) -> int:
    """Take every pixel's first step, and return how many `movers` it leaves.

    Neighbouring pixels have the same window, so each has a lane of its own and no lane is wasted.
    """
    places, geometry = stencil
    base, homes, offsets = movers
    hz, hy, hx = window.bandwidths
    per_bandwidth = spread((f32(1) / hz, f32(1) / hy, f32(1) / hx))
    lanes = np.empty((4, WIDTH), f32)
    count = unsigned(0)
    for line in range(lines[0], lines[1]):
        start = line_start(layout, line)
        for home in range(start, start + layout.width, WIDTH):
            point = load_each(source, home, channels)
            sums, weight, along_z, along_yx = (
                zeros_like(point),
                spread(0),
                spread(0),
                spread((0, 0)),
            )
            at = unsigned(0)
            while places[at] != _END:
                gaps = load_each(source, home + places[at], channels) - point
                weights, sums = pull(gaps, -0.0, spread_each(geometry, 4 * at, (0,)), curve, sums)
                weight += weights
                along_yx += weights * spread_each(geometry, 4 * at, (2, 3))
                if plane_step is not None:
                    along_z += weights * spread_each(geometry, 4 * at, (1,))
                at += unsigned(1)

            share = 1 / weight
            steps, offset = sums * share, spread((along_z, along_yx)) * share
            is_present = load_each(source, home, (0,)) - ABSENT / f32(2)
            length = add_squares(add_squares(0, steps), offset * per_bandwidth)
            store_each(target, home, channels, where_at_most(is_present, 0, point + steps, point))
            store(lanes, 0, spread((offset, where_at_most(is_present, 0, length, -1))))
            for lane in range(min(WIDTH, start + layout.width - home)):
                homes[count] = home + lane - base
                for axis in range(3):
                    offsets[axis, count] = lanes[axis, lane]
                count += unsigned(lanes[3, lane] >= window.squared_tolerance)
    return np.int64(count)
