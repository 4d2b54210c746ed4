"""Finds which region of one frame continues which region of the frame before."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.jit import kernel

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


@kernel
def match_nearby(
    old: Shapes,
    new: Shapes,
    by_row: np.ndarray,
    voxel: np.ndarray,
    heirs: np.ndarray,
    ancestors: np.ndarray,
) -> None:
    """Link regions that moved clear of themselves to the nearest of like class and size.

    `by_row` lists the old regions by their centroid's Y. `voxel` is a voxel's ZYX sides, with a
    Z of zero for flat images.
    """
    for after in range(1, len(ancestors)):
        if ancestors[after] != 0:
            continue
        size = new.sizes[after]
        width = (size * voxel[0] * voxel[1]) ** (1 / 3) if voxel[0] else np.sqrt(size * voxel[1])
        reach = _MAX_JUMP * width
        top, bottom = (
            new.centroids[after, 1] - reach / voxel[1],
            new.centroids[after, 1] + reach / voxel[1],
        )
        low, high = 0, len(by_row)
        while low < high:
            middle = (low + high) // 2
            if old.centroids[by_row[middle], 1] < top:
                low = middle + 1
            else:
                high = middle
        closest, record = 0, reach * reach
        for before in by_row[low:]:
            if old.centroids[before, 1] > bottom:
                break
            if old.classes[before] != new.classes[after] or heirs[before] != 0:
                continue
            squared = 0.0
            for axis in range(3):
                step = (old.centroids[before, axis] - new.centroids[after, axis]) * voxel[axis]
                squared += step * step
            if squared < record and 1 / _MAX_GROWTH <= old.sizes[before] / size <= _MAX_GROWTH:
                closest, record = before, squared
        if closest != 0:
            heirs[closest], ancestors[after] = after, closest
