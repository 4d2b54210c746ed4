"""Where regions meet, how large their boundaries are, and how far apart two sets of them lie."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.distance import distances_across, spread_along


def boundary_pixels(labels: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """Mark the pixels on both sides of each face between two valid pixels of different labels."""
    marked = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        before, after = ((*[slice(None)] * axis, part) for part in (np.s_[:-1], np.s_[1:]))
        differs = labels[before] != labels[after]
        if valid is not None:
            differs &= valid[before] & valid[after]
        marked[before] |= differs
        marked[after] |= differs
    return marked


def frame_pixels(shape: tuple[int, ...]) -> np.ndarray:
    """Mark the image's outermost pixels. A single plane of a volume has no top or bottom."""
    marked = np.ones(shape, bool)
    depth = [np.s_[1:-1] if length > 1 else np.s_[:] for length in shape[:-2]]
    marked[(*depth, np.s_[1:-1], np.s_[1:-1])] = False
    return marked


class Boundary(NamedTuple):
    """The flat positions of boundary pixels, and every pixel's squared distance to them."""

    pixels: np.ndarray
    squared: np.ndarray

    @classmethod
    def of(
        cls, labels: np.ndarray, valid: np.ndarray | None, sides: tuple[float, ...]
    ) -> "Boundary":
        """Find the boundary, which for a single region is the image's frame."""
        marked = boundary_pixels(labels, valid)
        if not marked.any():
            marked = frame_pixels(labels.shape)
        squared = distances_across(marked.reshape(len(marked), -1), sides[0]).reshape(marked.shape)
        for axis in range(1, marked.ndim):
            rows = np.ascontiguousarray(squared.swapaxes(axis, -1))
            spread_along(rows.reshape(-1, rows.shape[-1]), sides[axis])
            squared = rows.swapaxes(axis, -1)
        return cls(np.flatnonzero(marked), squared.ravel())

    def displacement(self, other: "Boundary") -> float:
        """Average the two mean distances from one boundary's pixels to the other boundary."""
        there, back = other.squared.take(self.pixels), self.squared.take(other.pixels)
        return float(np.sqrt(there).mean(dtype=float) + np.sqrt(back).mean(dtype=float)) / 2


def boundary_sizes(
    regions: np.ndarray, count: int, sides: np.ndarray, framed: np.ndarray | None = None
) -> np.ndarray:
    """Give the perimeter in 2-D, or the surface in 3-D, of each region below `count`.

    By Crofton's formula: count how often lines in 4 or 13 directions enter each region. For a tile,
    `framed` has its labels with a rim of one pixel.
    """
    origin = (0,) * regions.ndim
    directions = [step for step in product((-1, 0, 1), repeat=regions.ndim) if step > origin]
    steps = np.array(directions) * sides
    lengths = np.linalg.norm(steps, axis=1)
    weights = _sectors(steps / lengths[:, np.newaxis]) * sides.prod() / lengths
    padded, sizes = np.pad(regions, 1) if framed is None else framed, np.zeros(count)
    own = padded[(np.s_[1:-1],) * regions.ndim]
    for direction, weight in zip(directions, weights, strict=True):
        spans = zip(direction, regions.shape, strict=True)
        neighbors = padded[tuple(slice(1 + step, 1 + step + length) for step, length in spans)]
        sizes += weight * np.bincount(regions[own != neighbors], minlength=count)
    return sizes


def _sectors(directions: np.ndarray) -> np.ndarray:
    """Share out pi in 2-D, or 4 in 3-D, by how many of all directions lie nearest to each."""
    if directions.shape[1] == 2:
        angles = np.arctan2(*directions.T)
        ordered = np.sort(angles)
        sectors = (np.roll(ordered, -1) - np.roll(ordered, 1)) % math.pi / 2
        return np.asarray(sectors[np.searchsorted(ordered, angles)])
    from scipy.spatial import SphericalVoronoi

    areas = SphericalVoronoi(np.vstack((directions, -directions))).calculate_areas()
    return np.asarray(areas[: len(directions)] * 2 / math.pi)
