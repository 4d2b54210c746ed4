"""Splits the foreground into objects: pixels climb to modes, and shallow passes join the modes."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import vq
from scipy.spatial import KDTree

from napari_meanshift.kernels.clumps import Scale, merge_modes
from napari_meanshift.kernels.modes import climb, passes
from napari_meanshift.kernels.moments import region_moments
from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.objects.foreground import Foreground

SMALLEST = 0.08  # object, as a share of the typical one's size

# Lengths are in diameters.
_DEEPEST = 0.8
_BANDWIDTH = 0.07
_DOME, _DOME_BANDWIDTH = 0.3, 0.2
_DARKEST = 0.45  # of the plateau; a darker block dips the map no further
_OUTSIDE = 1e-3  # lowers the rim below all of the foreground
_TOUCHING = 0.3  # the pass between objects in contact, as a share of the lower summit
_KEPT_SIZE = 0.75  # cells that merge into less than this share of their sizes are not all there
_RESPLIT_STEPS = 5
_FEW_CENTERS = 32  # with more, a tree finds the nearest sooner than trying each does
_CORE = 0.15  # blocks this deep in the foreground are inside, however dark

RELIEF_REACH = _DEEPEST + 2.5 * (_BANDWIDTH + _DOME_BANDWIDTH)


class Relief(NamedTuple):
    """The map that blocks climb, the foreground, and the part of it that is deep inside."""

    heights: np.ndarray
    inside: np.ndarray
    is_core: np.ndarray


class Basins(NamedTuple):
    """The foreground and a rim around it, divided among the modes of its depth and brightness.

    Attributes
    ----------
    labels
        Each block's mode, from 1.
    inside
        Whether each block is foreground.
    peaks, moments
        The height of each mode, and the moments of its foreground.
    pairs, crossings
        Neighbouring modes and the pass between them, from the highest pass down.

    """

    labels: np.ndarray
    inside: np.ndarray
    peaks: np.ndarray
    moments: np.ndarray
    pairs: np.ndarray
    crossings: np.ndarray


class Cells(NamedTuple):
    """Objects with their rims: the labels, and for each from 0 its moments and its standing.

    A cell is `established` once it has been seen clear of its neighbours.
    """

    labels: np.ndarray
    moments: np.ndarray
    established: np.ndarray

    def at(self, moments: np.ndarray) -> np.ndarray:
        """Return the label under the centroid of each of some other regions."""
        centroids = moments[:, 1:4] / np.maximum(moments[:, :1], 1)
        found = self.labels[tuple(centroids.round().astype(np.int64).T)]
        return np.where(moments[:, 0] > 0, found, 0)


def relief_of(heights: np.ndarray, foreground: Foreground, lattice: Lattice) -> Relief:
    """Make a map that dips both at necks and along dark seams."""
    inside, plateaus = foreground
    # Otherwise the depth of a flat nucleus would say only how thick it is.
    depths = lattice.flattened(2).depth(inside, _DEEPEST)
    brightness = np.clip(heights / np.maximum(plateaus, 1e-3), _DARKEST, 1)
    relief = lattice.blur(depths * brightness, _BANDWIDTH)
    # Cells in a tight clump have no summits of their own until its overall dome is taken off.
    sharpened = np.maximum(relief - _DOME * lattice.blur(relief, _DOME_BANDWIDTH), 0.1 * relief)
    return Relief(sharpened * np.maximum(inside, np.float32(_OUTSIDE)), inside, depths > _CORE)


def find_basins(relief: np.ndarray, inside: np.ndarray) -> Basins:
    """Let blocks climb the heights of a Relief."""
    labels, summits = climb(relief)
    peaks = relief.take(summits)
    pairs, crossings = passes(labels, relief, len(peaks))
    order = np.argsort(-crossings, kind="stable")
    moments, _ = region_moments(labels * inside, len(peaks))
    return Basins(labels, inside, peaks, moments, pairs[order], crossings[order])


def join_basins(basins: Basins, lattice: Lattice, before: Cells | None) -> Cells:
    """Form objects, leaning towards those of the frame `before`."""
    typical = lattice.typical_size
    scale = Scale(typical, SMALLEST * typical, lattice.shape[0] > 1)
    owners = np.zeros(len(basins.peaks), np.int32) if before is None else before.at(basins.moments)
    peaks, moments = basins.peaks.copy(), basins.moments.copy()
    parents = merge_modes(basins.pairs, basins.crossings, peaks, moments, owners, scale)
    is_root = parents == np.arange(len(parents))
    numbers = (np.cumsum(is_root, dtype=np.int32) - 1).take(parents)
    peaks, moments = peaks[is_root], moments[is_root]

    sides = numbers[basins.pairs]
    touching = (sides[:, 0] != sides[:, 1]) & (
        basins.crossings > _TOUCHING * peaks[sides].min(axis=1)
    )
    is_clear = np.bincount(sides[touching].ravel(), minlength=len(peaks)) == 0
    cells = Cells(numbers.take(basins.labels), moments, is_clear)
    return cells if before is None else _keep_apart(cells, basins.inside, before, lattice)


def _keep_apart(cells: Cells, inside: np.ndarray, before: Cells, lattice: Lattice) -> Cells:
    """Divide each object that holds the centres of several established cells among them."""
    heirs = cells.at(before.moments) * before.established
    counts = np.bincount(heirs, minlength=len(cells.moments))
    held = np.bincount(heirs, before.moments[:, 0], len(counts))
    sizes = cells.moments[:, 0]
    kept = (sizes > _KEPT_SIZE * held) & (sizes > 0)
    established = [cells.established | (kept & (counts > 0) & (held > _KEPT_SIZE * sizes))]
    if not len(merged := np.flatnonzero(kept[1:] & (counts[1:] > 1)) + 1):
        return cells._replace(established=established[0])

    labels, total = cells.labels, len(counts)
    _, boxes = region_moments(labels, total)
    order = np.argsort(heirs, kind="stable")
    for label, end in zip(merged, np.cumsum(counts)[merged], strict=True):
        earlier = before.moments[order[end - counts[label] : end]]
        box = tuple(slice(first, last + 1) for first, last in boxes[label].T)
        own = labels[box] == label
        points = (np.argwhere(own) + boxes[label, 0]) * lattice.sides
        parts = _shift_centers(points, inside[box][own], earlier, lattice)
        labels[box][own] = np.where(parts == 0, label, total + parts - 1)
        total += len(earlier) - 1
    established.append(np.ones(total - len(counts), bool))
    return Cells(labels, region_moments(labels * inside, total)[0], np.concatenate(established))


def _shift_centers(
    points: np.ndarray, counted: np.ndarray, earlier: np.ndarray, lattice: Lattice
) -> np.ndarray:
    """Move earlier centres to the means of the points that each wins; return each point's."""
    centers = earlier[:, 1:4] / earlier[:, :1] * lattice.sides
    radii = 0.5 * (earlier[:, 0] / lattice.typical_size) ** (1 / lattice.dimensions)
    # A smaller cell stands farther off along a fourth axis, and so wins fewer points.
    centers = np.column_stack((centers, np.sqrt(radii.max() ** 2 - radii**2)))
    points = np.column_stack((points, np.zeros(len(points))))
    for _ in range(_RESPLIT_STEPS):
        is_few = len(centers) <= _FEW_CENTERS
        parts = vq(points, centers, False)[0] if is_few else KDTree(centers).query(points)[1]
        sizes = np.bincount(parts, counted, len(centers))
        for axis in np.flatnonzero(lattice.sides):
            sums = np.bincount(parts, points[:, axis] * counted, len(centers))
            np.divide(sums, sizes, out=centers[:, axis], where=sizes > 0)
    return np.asarray(parts)
