"""Finds which region of one frame continues which region of the frame before."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.jit import inline, kernel

_MAX_GROWTH = 1.5  # in size, of a region that jumps
_MAX_JUMP = 2.0  # in its own widths
_CELL = 8  # pixels along Y and X of the cells in which neighbours are looked up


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


@kernel
def match_nearby(
    old: Shapes,
    new: Shapes,
    shape: tuple[int, int, int],
    voxel: tuple[float, float, float],
    heirs: np.ndarray,
    ancestors: np.ndarray,
) -> None:
    """Link regions that moved clear of themselves, given the image's and a voxel's ZYX sides.

    Each unlinked new region claims the nearest unlinked old one of like class and size, and the
    closest claim wins.
    """
    planes, rows, columns = shape[0], shape[1] // _CELL + 1, shape[2] // _CELL + 1
    first_in_cell = np.zeros(planes * rows * columns, np.uint32)
    next_in_cell, claimants = np.zeros(len(heirs), np.uint32), np.zeros(len(heirs), np.uint32)
    claims = np.zeros(len(heirs))
    for before in range(1, len(heirs)):
        if heirs[before] == 0:
            z, y, x = old.centroids[before, 0], old.centroids[before, 1], old.centroids[before, 2]
            cell = (int(z) * rows + int(y / _CELL)) * columns + int(x / _CELL)
            next_in_cell[before], first_in_cell[cell] = first_in_cell[cell], before

    for after in range(1, len(ancestors)):
        if ancestors[after] != 0:
            continue
        here, area = new.centroids[after], new.sizes[after] * voxel[1]
        reach = _MAX_JUMP * ((area * voxel[0]) ** (1 / 3) if planes > 1 else area**0.5)
        nearest, record = np.uint32(0), reach * reach
        front, back = _cells_near(here[0], reach / voxel[0], 1.0, planes)
        top, bottom = _cells_near(here[1], reach / voxel[1], float(_CELL), rows)
        left, right = _cells_near(here[2], reach, float(_CELL), columns)
        for plane in range(front, back):
            for row in range(top, bottom):
                for column in range(left, right):
                    other = first_in_cell[(plane * rows + row) * columns + column]
                    while other != 0:
                        squared = _squared_jump(old, other, new, after, voxel)
                        if squared < record:
                            nearest, record = other, squared
                        other = next_in_cell[other]
        if claimants[nearest] == 0 or record < claims[nearest]:
            claimants[nearest], claims[nearest] = after, record

    for before in range(1, len(heirs)):
        if claimants[before] != 0:
            heirs[before], ancestors[claimants[before]] = claimants[before], before


@inline
def _cells_near(middle: float, reach: float, side: float, cells: int) -> tuple[int, int]:
    low, high = (middle - reach) / side, (middle + reach) / side + 1
    return int(low) if low > 0 else 0, int(high) if high < cells else cells


@inline
def _squared_jump(
    old: Shapes, before: int, new: Shapes, after: int, voxel: tuple[float, float, float]
) -> float:
    """Measure between two regions' centroids. Unlike regions are infinitely far apart."""
    if old.classes[before] != new.classes[after]:
        return np.inf
    old_size, size = old.sizes[before], new.sizes[after]
    if old_size > _MAX_GROWTH * size or size > _MAX_GROWTH * old_size:
        return np.inf
    squared = 0.0
    for axis in range(3):
        step = (old.centroids[before, axis] - new.centroids[after, axis]) * voxel[axis]
        squared += step * step
    return squared
