"""Finds the dominant colours of a table by shifting a flat window of radius one."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.color_table import (
    BLOCK,
    Picture,
    blocks_within,
    bounding_boxes,
    class_means,
    find_nearest,
    squared_distances,
    window_sums,
)
from napari_meanshift.kernels.jit import inline, lean_kernel, subroutine, unsigned
from napari_meanshift.kernels.lanes import WIDTH, load, spread, store, total, where_at_most

f32 = np.float32

_MAX_STEPS = 10
_MAX_FAILURES = 10
_CANDIDATES = 25
_DENSITY_PROBES = 256
_COHERENCE_PROBES = 24
_STRAY_DISTANCE = 4.0
_MAX_STRAY_SEARCHES = 16

# A new class needs pixels that touch no earlier class. So that one near the limit does not blink,
# a propagated class needs only half as many, and one of their 8 neighbours may be taken.
_PROPAGATED_SHARE = 0.5
_PROPAGATED_TAKEN_NEIGHBORS = 1

_FREE, _FAILED, _TAKEN, _IN_WINDOW = 0, 1, 2, 4  # the last is a flag on one of the first two

_Layout = tuple[np.ndarray, int, np.ndarray]  # an image of colours, its row, and their states


class _Shifter(NamedTuple):
    """A table whose taken colours have no weight, and scratch space for shifting over it."""

    table: np.ndarray
    weights: np.ndarray
    boxes: np.ndarray
    near: np.ndarray
    gaps: np.ndarray
    sums: np.ndarray
    members: np.ndarray
    squared_tolerance: float


class Windows(NamedTuple):
    """Search windows: a centre in each row, and a radius that is 1 except around strays."""

    centers: np.ndarray
    radii: np.ndarray


def find_centers(
    picture: Picture,
    starts: Windows,
    needed: float,
    needed_by_strays: float,
    squared_tolerance: float,
    windows: Windows,
    means: np.ndarray,
) -> tuple[int, int]:
    """Fill `windows` and their classes' `means`; return their number and the steps they took."""
    table, (channels, count) = picture.table, picture.table.shape
    boxes = np.zeros((2, channels, count // BLOCK + WIDTH), f32)
    bounding_boxes(table, picture.weights, boxes)
    (near, members), gaps = np.empty((2, count), np.uint32), np.empty(count, f32)
    scratch = near, gaps, np.empty(channels * WIDTH, f32), members
    shifter = _Shifter(table, picture.weights.copy(), boxes, *scratch, squared_tolerance)

    probes = np.empty((len(picture.probes), 2), np.uint32)
    probes[:, 0], probes[:, 1] = picture.probes, picture.colors.take(picture.probes)
    layout = picture.colors, picture.row, np.zeros(count, np.uint8)
    sample = np.empty((channels, _DENSITY_PROBES), f32)
    dense, steps = _find_dense(shifter, layout, probes, sample, starts, needed, windows)

    nearest, squared = np.empty(count, np.uint16), np.empty(count, f32)
    find_nearest(table, windows.centers[:dense], nearest, squared)
    found, stray_steps = _find_strays(
        shifter, starts, needed_by_strays, squared.copy(), windows, dense
    )
    means[:found] = windows.centers[:found]
    totals = np.zeros((dense + 2, channels + 1))
    class_means(table, picture.weights, nearest, squared, totals, means[:dense])
    return found, steps + stray_steps


@inline
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@lean_kernel
def _find_dense(
    shifter: _Shifter,
    layout: _Layout,
    probes: np.ndarray,
    sample: np.ndarray,
    starts: Windows,
    needed: float,
    windows: Windows,
) -> tuple[int, int]:
    """Search from the previous frame's windows, and then from dense patches.

    Each row of `probes` is a position and its colour.
    """
    states, members = layout[2], shifter.members
    found = steps = tried = failures = 0
    while found < len(windows.radii) and failures < _MAX_FAILURES:
        point = windows.centers[found]
        propagated = tried < len(starts.radii) and starts.radii[tried] == 1
        if propagated:
            _copy(starts.centers[tried], point)
            tried += 1
        elif not _densest_patch(shifter.table, layout, probes, sample, shifter.sums, point):
            break
        pixels, used, count = _shift(shifter, point, np.float64(1))
        enough = needed * _PROPAGATED_SHARE if propagated else needed
        tolerated = _PROPAGATED_TAKEN_NEIGHBORS if propagated else 0
        if pixels >= enough:
            pixels *= _clear_share(layout, probes, members[:count], tolerated)
        if pixels >= enough:
            for i in range(count):
                states[members[i]], shifter.weights[members[i]] = _TAKEN, 0
            probes = probes[: _keep_untaken(states, probes)]
            windows.radii[found] = 1
            found += 1
            steps += used
        elif not propagated:
            failures += 1
            for i in range(count):
                states[members[i]] = _FAILED
    return found, steps


@lean_kernel
def _find_strays(
    shifter: _Shifter,
    starts: Windows,
    needed: float,
    squared: np.ndarray,
    windows: Windows,
    found: int,
) -> tuple[int, int]:
    """Add windows for colours far from every centre, given their `squared` distances to one.

    A few bright cells are too sparse for a window of one radius, so it widens with distance.
    """
    table, weights = shifter.table, shifter.weights
    steps = stray = 0
    _keep_strays(weights, squared)
    for attempt in range(len(starts.radii) + _MAX_STRAY_SEARCHES):
        if found == len(windows.radii):
            break
        point, propagated = windows.centers[found], attempt < len(starts.radii)
        if propagated:
            radius = starts.radii[attempt]
            if radius == 1:
                continue
            _copy(starts.centers[attempt], point)
        else:
            stray = _farthest(squared, weights)
            if stray < 0:
                break
            for channel in range(len(point)):
                point[channel] = table[channel, stray]
            radius = np.sqrt(squared[stray]) / _STRAY_DISTANCE if found else 1.0
        pixels, used, count = _shift(shifter, point, radius)
        accepted = pixels >= (needed if found else 1.0)
        if not propagated:
            for i in range(count):
                weights[shifter.members[i]] = 0
            weights[stray] = 0
        if accepted:
            windows.radii[found] = radius
            found += 1
            steps += used
            for start in range(0, len(squared), WIDTH):
                old, new = load(squared, start), squared_distances(table, start, point)
                closer = where_at_most(old, new, old, new)
                store(squared, start, where_at_most(new, 4 * radius * radius, 0, closer))
            _keep_strays(weights, squared)
    return found, steps


@subroutine
def _shift(shifter: _Shifter, point: np.ndarray, radius: float) -> tuple[float, int, int]:
    """Move `point` to a mode; count its window's pixels, the steps taken and the `members`."""
    table, weights, boxes, near, gaps, sums, members, squared_tolerance = shifter
    reach = f32(radius * radius)
    steps, squared_step = 0, np.inf
    while True:
        blocks = near[: blocks_within(boxes, point, reach, gaps, near)]
        if steps == _MAX_STEPS or squared_step < squared_tolerance * reach:
            break
        steps += 1
        weight = max(window_sums(table, weights, blocks, point, reach, sums), f32(1))
        squared_step = 0.0
        for channel in range(len(point)):
            step = total(load(sums, channel * WIDTH)) / weight
            squared_step += step * step
            point[channel] += step

    count, pixels = unsigned(0), spread(0)
    for block in blocks:
        first, in_block = block * BLOCK, spread(0)
        for offset in range(0, BLOCK, WIDTH):
            squares = squared_distances(table, first + offset, point)
            inside = where_at_most(squares, reach, load(weights, first + offset), 0)
            store(gaps, offset, inside)
            in_block += inside
        pixels += in_block  # a rare colour may be lost in this sum, but it is still a member
        for offset in range(BLOCK if total(in_block) > 0 else 0):
            members[count] = first + offset
            count += unsigned(gaps[offset] > 0)
    return total(pixels), steps, np.int64(count)


@inline
def _taken_neighbors(layout: _Layout, probe: int) -> int:
    colors, row, states = layout
    taken = 0
    for y in range(-1, 2):
        for x in range(-1, 2):
            taken += states[colors[unsigned(probe + y * row + x)]] == _TAKEN
    return taken


@subroutine
def _clear_share(layout: _Layout, probes: np.ndarray, members: np.ndarray, tolerated: int) -> float:
    """Estimate the share of a window's pixels with at most `tolerated` neighbours taken."""
    states = layout[2]
    for color in members:
        states[color] ^= _IN_WINDOW
    inside = clear = 0
    for i in range(len(probes)):
        if states[probes[i, 1]] & _IN_WINDOW:
            inside += 1
            clear += _taken_neighbors(layout, probes[i, 0]) <= tolerated
            if inside == _COHERENCE_PROBES:
                break
    for color in members:
        states[color] ^= _IN_WINDOW
    return clear / max(inside, 1)


@inline
def _keep_untaken(states: np.ndarray, probes: np.ndarray) -> int:
    count = unsigned(0)
    for i in range(len(probes)):
        position, color = probes[i, 0], probes[i, 1]
        probes[count, 0], probes[count, 1] = position, color
        count += unsigned(states[color] != _TAKEN)
    return np.int64(count)


@subroutine
def _densest_patch(
    table: np.ndarray,
    layout: _Layout,
    probes: np.ndarray,
    sample: np.ndarray,
    scratch: np.ndarray,
    point: np.ndarray,
) -> bool:
    """Set `point` to the mean of the clear 3x3 patch with most probes near it, if there is one."""
    states, mean = layout[2], scratch[: len(point)]
    for start in range(0, sample.size, WIDTH):
        store(sample, start, spread(np.inf))
    sampled = 0
    for i in range(len(probes)):
        if states[probes[i, 1]] == _FREE:
            for channel in range(len(point)):
                sample[channel, sampled] = table[channel, probes[i, 1]]
            sampled += 1
            if sampled == _DENSITY_PROBES:
                break

    candidates, highest = 0, f32(0)
    for i in range(len(probes)):
        if states[probes[i, 1]] != _FREE or _taken_neighbors(layout, probes[i, 0]):
            continue
        _patch_mean(table, layout, probes[i, 0], mean)
        near = spread(0)
        for start in range(0, sampled, WIDTH):
            near += where_at_most(squared_distances(sample, start, mean), 1, 1, 0)
        if total(near) > highest:
            highest = total(near)
            _copy(mean, point)
        candidates += 1
        if candidates == _CANDIDATES:
            break
    return highest > 0


@inline
def _patch_mean(table: np.ndarray, layout: _Layout, probe: int, mean: np.ndarray) -> None:
    colors, row, _ = layout
    for channel in range(len(mean)):
        values, pixels = f32(0), 0
        for y in range(-1, 2):
            for x in range(-1, 2):
                color = colors[unsigned(probe + y * row + x)]
                values += table[channel, color] * f32(color != 0)
                pixels += color != 0
        mean[channel] = values / f32(pixels)


@inline
def _keep_strays(weights: np.ndarray, squared: np.ndarray) -> None:
    for start in range(0, len(weights), WIDTH):
        weight = where_at_most(load(squared, start), _STRAY_DISTANCE**2, 0, load(weights, start))
        store(weights, start, weight)


@inline
def _farthest(squared: np.ndarray, weights: np.ndarray) -> int:
    """Return the untaken colour that is farthest from all centres, or -1 if none is a stray."""
    farthest, record = -1, f32(_STRAY_DISTANCE**2)
    for color in range(len(squared)):
        if squared[color] > record and weights[color] > 0:
            farthest, record = color, squared[color]
    return farthest
