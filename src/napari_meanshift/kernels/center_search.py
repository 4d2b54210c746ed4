"""Finds the dominant colours of a table by shifting a flat window of radius one."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.color_table import (
    BLOCK,
    find_nearest,
    squared_distance,
    squared_distances,
    window_sums,
)
from napari_meanshift.kernels.jit import inline, kernel, routine, unsigned

f32 = np.float32

_MAX_STEPS = 10
_MAX_FAILURES = 10
_CANDIDATES = 25
_DENSITY_PROBES = 256
_COHERENCE_PROBES = 24
_SURROUNDING = 5  # of 8 neighbours
_PROPAGATED_SHARE = 0.5  # of the usual pixels, so that a class near the limit does not blink
_STRAY_DISTANCE = 3.0
_MAX_STRAY_SEARCHES = 16


class Picture(NamedTuple):
    """A padded image of colour numbers, its row length, and a shuffled sample of its pixels."""

    table: np.ndarray
    weights: np.ndarray
    colors: np.ndarray
    row: int
    probes: np.ndarray


class _Search(NamedTuple):
    """The colours and probes that no centre has taken, packed at the front of their arrays."""

    table: np.ndarray
    weights: np.ndarray
    colors: np.ndarray
    probes: np.ndarray
    probe_colors: np.ndarray
    left: np.ndarray
    taken: np.ndarray
    block: np.ndarray
    kept: np.ndarray
    sums: np.ndarray


_COLORS, _PROBES = 0, 1  # entries of `left`


@kernel
def find_centers(
    picture: Picture,
    starts: np.ndarray,
    needed: float,
    needed_by_strays: float,
    squared_tolerance: float,
    centers: np.ndarray,
    radii: np.ndarray,
) -> tuple[int, int]:
    """Fill `centers` and their windows' `radii`; return their number and the steps they took.

    Searches begin at `starts`, then at dense patches, then at colours far from every centre.
    """
    search = _begin(picture)
    found = steps = tried = failures = 0
    while found < len(centers) and failures < _MAX_FAILURES:
        point = centers[found]
        propagated = tried < len(starts)
        if propagated:
            for channel in range(len(point)):
                point[channel] = starts[tried, channel]
            tried += 1
        elif not _densest_patch(search, picture, point):
            break
        pixels, taken_steps = _shift(search, point, 1.0, squared_tolerance)
        enough = needed * _PROPAGATED_SHARE if propagated else needed
        if pixels >= enough and pixels * _coherent_share(search, picture, point) >= enough:
            _take_window(search, point, 1.0)
            radii[found] = 1
            found += 1
            steps += taken_steps
        elif not propagated:
            failures += 1
            _drop_probes(search, picture, point)

    for _ in range(_MAX_STRAY_SEARCHES):
        if found == len(centers):
            break
        point = centers[found]
        radius = _farthest_stray(search, centers[:found], point)
        if radius == 0:
            break
        pixels, taken_steps = _shift(search, point, radius, squared_tolerance * radius * radius)
        _take_window(search, point, radius)
        if pixels >= needed_by_strays or found == 0:
            radii[found] = radius
            found += 1
            steps += taken_steps
    return found, steps


@routine
def _begin(picture: Picture) -> _Search:
    channels, count = picture.table.shape
    search = _Search(
        np.empty((channels, count), f32),
        np.empty(count, f32),
        np.empty(count, np.uint32),
        np.empty(len(picture.probes), np.uint32),
        np.empty(len(picture.probes), np.uint32),
        np.empty(2, np.int64),
        np.empty(count, np.bool_),
        np.empty(BLOCK, f32),
        np.empty(BLOCK, np.uint32),
        np.empty(channels, np.float64),
    )
    for channel in range(channels):
        for color in range(count):
            search.table[channel, color] = picture.table[channel, color]
    for color in range(count):
        search.weights[color] = picture.weights[color]
        search.colors[color] = color
        search.taken[color] = False
    for i in range(len(picture.probes)):
        search.probes[i] = picture.probes[i]
        search.probe_colors[i] = picture.colors[picture.probes[i]]
    search.left[_COLORS], search.left[_PROBES] = count, len(picture.probes)
    return search


@routine
def _shift(
    search: _Search, point: np.ndarray, radius: float, squared_tolerance: float
) -> tuple[float, int]:
    """Move `point` to a mode; return the pixels in its last window and the steps taken."""
    weights = search.weights[: search.left[_COLORS]]
    pixels, steps, squared_step = 0.0, 0, np.inf
    while steps < _MAX_STEPS and squared_step >= squared_tolerance:
        steps += 1
        pixels = window_sums(search.table, weights, point, radius, search.block, search.sums)
        if pixels == 0:
            break
        squared_step = 0.0
        for channel in range(len(point)):
            mean = search.sums[channel] / pixels
            squared_step += (mean - point[channel]) * (mean - point[channel])
            point[channel] = mean
    return pixels, steps


@inline
def _pack(values: np.ndarray, start: int, kept: np.ndarray, to: int) -> None:
    source, target = values[start:], values[to:]
    for i in range(len(kept)):
        target[i] = source[kept[i]]


@routine
def _take_window(search: _Search, point: np.ndarray, radius: float) -> None:
    """Remove the colours within `radius` of `point`, and the probes that have them."""
    count, left = search.left[_COLORS], 0
    taken, kept, reach = search.taken, search.kept, f32(radius * radius)
    for start in range(0, count, BLOCK):
        colors = search.colors[start : min(start + BLOCK, count)]
        squared = search.block[: len(colors)]
        squared_distances(search.table, start, point, squared)
        outside = unsigned(0)
        for i in range(len(colors)):
            inside = squared[i] <= reach
            taken[colors[i]] = inside
            kept[outside] = i
            outside += unsigned(not inside)
        for channel in range(len(point)):
            _pack(search.table[channel], start, kept[:outside], left)
        _pack(search.weights, start, kept[:outside], left)
        _pack(search.colors, start, kept[:outside], left)
        left += np.int64(outside)
    search.left[_COLORS] = left
    taken[0] = False  # the border surrounds nothing

    probes, probe_colors, live = search.probes, search.probe_colors, unsigned(0)
    for i in range(search.left[_PROBES]):
        color = probe_colors[i]
        probes[live], probe_colors[live] = probes[i], color
        live += unsigned(not taken[color])
    search.left[_PROBES] = live


@inline
def _is_surrounded(search: _Search, picture: Picture, probe: int) -> bool:
    taken = 0
    for y in range(-1, 2):
        for x in range(-1, 2):
            taken += search.taken[picture.colors[unsigned(probe + y * picture.row + x)]]
    return taken >= _SURROUNDING


@routine
def _coherent_share(search: _Search, picture: Picture, point: np.ndarray) -> float:
    """Estimate the share of a window's pixels that earlier centres' pixels do not surround."""
    inside = coherent = 0
    for i in range(search.left[_PROBES]):
        if squared_distance(picture.table, search.probe_colors[i], point) <= 1:
            inside += 1
            coherent += not _is_surrounded(search, picture, search.probes[i])
            if inside == _COHERENCE_PROBES:
                break
    return coherent / max(inside, 1)


@routine
def _drop_probes(search: _Search, picture: Picture, point: np.ndarray) -> None:
    """Forget the probes around a failed search, so that it is not repeated."""
    live = 0
    for i in range(search.left[_PROBES]):
        color = search.probe_colors[i]
        search.probes[live], search.probe_colors[live] = search.probes[i], color
        live += squared_distance(picture.table, color, point) > 1
    search.left[_PROBES] = live


@inline
def _patch_mean(picture: Picture, probe: int, mean: np.ndarray) -> None:
    for channel in range(len(mean)):
        total, pixels = f32(0), 0
        for y in range(-1, 2):
            for x in range(-1, 2):
                color = picture.colors[unsigned(probe + y * picture.row + x)]
                total += picture.table[channel, color] * f32(color != 0)
                pixels += color != 0
        mean[channel] = total / f32(pixels)


@routine
def _densest_patch(search: _Search, picture: Picture, point: np.ndarray) -> bool:
    """Set `point` to the patch mean with most live probes near it, if there is one."""
    sample_size = min(search.left[_PROBES], _DENSITY_PROBES)
    sample = np.empty((len(point), sample_size), f32)
    for channel in range(len(point)):
        for i in range(sample_size):
            sample[channel, i] = picture.table[channel, search.probe_colors[i]]
    squared = search.block[:sample_size]
    mean = np.empty(len(point), f32)
    candidates = highest = 0
    for probe in search.probes[:sample_size]:
        if _is_surrounded(search, picture, probe):
            continue
        _patch_mean(picture, probe, mean)
        squared_distances(sample, np.int64(0), mean, squared)
        density = 0
        for i in range(sample_size):
            density += squared[i] <= 1
        if density > highest:
            highest = density
            for channel in range(len(point)):
                point[channel] = mean[channel]
        candidates += 1
        if candidates == _CANDIDATES:
            break
    return highest > 0


@routine
def _farthest_stray(search: _Search, centers: np.ndarray, point: np.ndarray) -> float:
    """Set `point` to the colour farthest from all centres; return a radius for it, or 0 if near.

    A few bright cells are too sparse for a window of radius one, so it widens with distance.
    """
    count = search.left[_COLORS]
    squared = np.empty(count, f32)
    find_nearest(search.table, centers, np.empty(count, np.uint32), squared)
    farthest, record = -1, f32(_STRAY_DISTANCE**2)
    for i in range(count):
        if squared[i] > record and search.weights[i] > 0:
            farthest, record = i, squared[i]
    if farthest < 0:
        return 0.0
    for channel in range(len(point)):
        point[channel] = search.table[channel, farthest]
    return float(np.sqrt(record) / _STRAY_DISTANCE) if len(centers) else 1.0
