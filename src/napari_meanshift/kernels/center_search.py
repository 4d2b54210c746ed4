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
from napari_meanshift.kernels.jit import inline, kernel, routine, unsigned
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

_FREE, _FAILED, _TAKEN = 0, 1, 2


class _Search(NamedTuple):
    """The state of each colour, with its weight unless it is taken, and scratch space."""

    weights: np.ndarray
    states: np.ndarray
    in_window: np.ndarray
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


@kernel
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
    table, count = picture.table, len(picture.weights)
    search = _Search(
        picture.weights.copy(),
        np.zeros(count, np.uint8),
        np.zeros(count, np.uint8),
        bounding_boxes(table, picture.weights),
        np.empty(count, np.uint32),
        np.empty(count, f32),
        np.empty(len(table) * WIDTH, f32),
        np.empty(count, np.uint32),
        squared_tolerance,
    )
    dense, steps = _find_dense(search, picture, starts, needed, windows)
    nearest, squared = np.empty(count, np.uint16), np.empty(count, f32)
    find_nearest(table, windows.centers[:dense], nearest, squared)
    found, stray_steps = _find_strays(
        search, table, starts, needed_by_strays, squared.copy(), windows, dense
    )
    for center in range(found):
        _copy(windows.centers[center], means[center])
    class_means(table, picture.weights, nearest, squared, means[:dense])
    return found, steps + stray_steps


@inline
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@routine
def _find_dense(
    search: _Search, picture: Picture, starts: Windows, needed: float, windows: Windows
) -> tuple[int, int]:
    """Search from the previous frame's windows, and then from dense patches."""
    probes = np.empty((len(picture.probes), 2), np.uint32)
    for i in range(len(probes)):
        probes[i, 0], probes[i, 1] = picture.probes[i], picture.colors[picture.probes[i]]

    found = steps = tried = failures = 0
    while found < len(windows.radii) and failures < _MAX_FAILURES:
        point = windows.centers[found]
        propagated = tried < len(starts.radii) and starts.radii[tried] == 1
        if propagated:
            _copy(starts.centers[tried], point)
            tried += 1
        elif not _densest_patch(search, picture, probes, point):
            break
        pixels, used, members = _shift(search, picture.table, point, 1.0)
        enough = needed * _PROPAGATED_SHARE if propagated else needed
        tolerated = _PROPAGATED_TAKEN_NEIGHBORS if propagated else 0
        if pixels >= enough:
            pixels *= _clear_share(search, picture, probes, members, tolerated)
        if pixels >= enough:
            _take(search, members)
            probes = _untaken(search, probes)
            windows.radii[found] = 1
            found += 1
            steps += used
        elif not propagated:
            failures += 1
            for color in members:
                search.states[color] = _FAILED
    return found, steps


@routine
def _find_strays(
    search: _Search,
    table: np.ndarray,
    starts: Windows,
    needed: float,
    squared: np.ndarray,
    windows: Windows,
    found: int,
) -> tuple[int, int]:
    """Add windows for colours far from every centre, given their `squared` distances to one.

    A few bright cells are too sparse for a window of one radius, so it widens with distance.
    """
    steps = stray = 0
    _keep_strays(search.weights, squared)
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
            stray = _farthest(squared, search.weights)
            if stray < 0:
                break
            for channel in range(len(point)):
                point[channel] = table[channel, stray]
            radius = np.sqrt(squared[stray]) / _STRAY_DISTANCE if found else 1.0
        pixels, used, members = _shift(search, table, point, radius)
        accepted = pixels >= (needed if found else 1.0)
        if not propagated:
            _take(search, members)
            search.weights[stray] = 0
        if accepted:
            windows.radii[found] = radius
            found += 1
            steps += used
            for start in range(0, len(squared), WIDTH):
                old, new = load(squared, start), squared_distances(table, start, point)
                closer = where_at_most(old, new, old, new)
                store(squared, start, where_at_most(new, 4 * radius * radius, 0, closer))
            _keep_strays(search.weights, squared)
    return found, steps


@routine
def _shift(
    search: _Search, table: np.ndarray, point: np.ndarray, radius: float
) -> tuple[float, int, np.ndarray]:
    """Move `point` to a mode; return its window's pixels, the steps taken and the colours."""
    weights, _, _, boxes, near, gaps, sums, members, squared_tolerance = search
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
    return total(pixels), steps, members[:count]


@inline
def _take(search: _Search, members: np.ndarray) -> None:
    for color in members:
        search.states[color], search.weights[color] = _TAKEN, 0


@inline
def _taken_neighbors(search: _Search, picture: Picture, probe: int) -> int:
    taken = 0
    for y in range(-1, 2):
        for x in range(-1, 2):
            taken += search.states[picture.colors[unsigned(probe + y * picture.row + x)]] == _TAKEN
    return taken


@inline
def _clear_share(
    search: _Search, picture: Picture, probes: np.ndarray, members: np.ndarray, tolerated: int
) -> float:
    """Estimate the share of a window's pixels with at most `tolerated` neighbours taken."""
    in_window = search.in_window
    for color in members:
        in_window[color] = 1
    inside = clear = 0
    for i in range(len(probes)):
        if in_window[probes[i, 1]]:
            inside += 1
            clear += _taken_neighbors(search, picture, probes[i, 0]) <= tolerated
            if inside == _COHERENCE_PROBES:
                break
    for color in members:
        in_window[color] = 0
    return clear / max(inside, 1)


@routine
def _untaken(search: _Search, probes: np.ndarray) -> np.ndarray:
    states, count = search.states, unsigned(0)
    for i in range(len(probes)):
        position, color = probes[i, 0], probes[i, 1]
        probes[count, 0], probes[count, 1] = position, color
        count += unsigned(states[color] != _TAKEN)
    return probes[:count]


@routine
def _densest_patch(
    search: _Search, picture: Picture, probes: np.ndarray, point: np.ndarray
) -> bool:
    """Set `point` to the mean of the clear 3x3 patch with most probes near it, if there is one."""
    table, channels = picture.table, len(point)
    sample = np.empty((channels, _DENSITY_PROBES), f32)
    sample.fill(np.inf)
    sampled = 0
    for i in range(len(probes)):
        if search.states[probes[i, 1]] == _FREE:
            for channel in range(channels):
                sample[channel, sampled] = table[channel, probes[i, 1]]
            sampled += 1
            if sampled == _DENSITY_PROBES:
                break

    mean = np.empty(channels, f32)
    candidates, highest = 0, f32(0)
    for i in range(len(probes)):
        if search.states[probes[i, 1]] != _FREE or _taken_neighbors(search, picture, probes[i, 0]):
            continue
        _patch_mean(picture, probes[i, 0], mean)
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
def _patch_mean(picture: Picture, probe: int, mean: np.ndarray) -> None:
    for channel in range(len(mean)):
        values, pixels = f32(0), 0
        for y in range(-1, 2):
            for x in range(-1, 2):
                color = picture.colors[unsigned(probe + y * picture.row + x)]
                values += picture.table[channel, color] * f32(color != 0)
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
