"""Finds which region of one frame continues which region of the frame before."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.jit import inline, kernel

_MAX_GROWTH = 1.5  # in size, of a region that jumps
_MAX_JUMP = 2.0  # in its own widths


class Shapes(NamedTuple):
    """The class, size and ZYX centroid of each region, from region 0."""

    classes: np.ndarray
    sizes: np.ndarray
    centroids: np.ndarray


@kernel
def match_overlapping(
    pairs: np.ndarray,
    order: np.ndarray,
    old: Shapes,
    new: Shapes,
    across_classes: bool,
    heirs: np.ndarray,
    ancestors: np.ndarray,
) -> None:
    """Link the (old, new, pixels) `pairs` one to one, in `order`.

    Regions of different classes are linked only if they share most of their joint area.
    """
    for pair in order:
        before, after, shared = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2]
        if before == 0 or after == 0 or heirs[before] != 0 or ancestors[after] != 0:
            continue
        in_place = 3.0 * shared > old.sizes[before] + new.sizes[after]
        if old.classes[before] == new.classes[after] or (across_classes and in_place):
            heirs[before], ancestors[after] = after, before


class Lost(NamedTuple):
    """Old regions without an heir, sorted by the image row of their centroid, and then by X.

    Those in row y of plane z are ``regions[starts[z * height + y] : starts[z * height + y + 1]]``.
    """

    regions: np.ndarray
    starts: np.ndarray
    depth: int
    height: int


@kernel
def nearby_pairs(
    old: Shapes, new: Shapes, lost: Lost, born: np.ndarray, voxel: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find for each `born` region the nearest `lost` one that may have jumped there, or else 0.

    Also returns the squared distances. `voxel` is a voxel's ZYX sides.
    """
    nearest, records = np.zeros(len(born), np.uint32), np.zeros(len(born))
    for i in range(len(born)):
        after = born[i]
        size, here = new.sizes[after], new.centroids[after]
        area = size * voxel[1]
        reach = _MAX_JUMP * ((area * voxel[0]) ** (1 / 3) if lost.depth > 1 else np.sqrt(area))
        records[i] = reach * reach
        top, bottom = _span(here[1], reach / voxel[1], lost.height)
        front, back = _span(here[0], reach / voxel[0], lost.depth)
        for z in range(front, back):
            for line in range(z * lost.height + top, z * lost.height + bottom):
                row = lost.regions[lost.starts[line] : lost.starts[line + 1]]
                for before in row[_first_from(old.centroids, row, here[2] - reach) :]:
                    if old.centroids[before, 2] > here[2] + reach:
                        break
                    squared = _squared_distance(old.centroids[before], here, voxel)
                    alike = 1 / _MAX_GROWTH <= old.sizes[before] / size <= _MAX_GROWTH
                    if squared < records[i] and alike and old.classes[before] == new.classes[after]:
                        nearest[i], records[i] = before, squared
    return nearest, records


@inline
def _span(middle: float, reach: float, length: int) -> tuple[int, int]:
    return int(max(middle - reach, 0.0)), int(min(middle + reach + 1, float(length)))


@inline
def _first_from(centroids: np.ndarray, row: np.ndarray, x: float) -> int:
    low, high = 0, len(row)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if centroids[row[middle], 2] < x else (low, middle)
    return low


@inline
def _squared_distance(one: np.ndarray, other: np.ndarray, voxel: np.ndarray) -> float:
    squared = 0.0
    for axis in range(3):
        step = (one[axis] - other[axis]) * voxel[axis]
        squared += step * step
    return squared
