"""Marks the pixels that reach a share of the plateau nearby, so dim objects count like bright."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.grid import Grid
from napari_meanshift.kernels.holes import fill_holes
from napari_meanshift.methods.objects.lattice import Lattice
from napari_meanshift.methods.objects.statistics import weighted_median

# Lengths are radii in diameters, and heights are in deviations of the noise.
_BLOCKS_ACROSS = 8
_BODY = 0.36  # a plateau is the highest level that a ball of this size fits under
_SMALL_BODY = 0.1
_SMALL_CAP = 0.7  # of the typical plateau; whatever is small and brighter may be a spot in a cell
_REACH = 0.25  # of a plateau beyond its edge, over its own glow
_SHARE = 0.45
_LEAST_PLATEAU = 1.5
_LEAST_HEIGHT = 1.0
_LARGEST_HOLE = 0.3  # in typical objects
_WP = 0.5


class Foreground(NamedTuple):
    """Which blocks lie in objects, and the plateau that each was held against."""

    inside: np.ndarray
    plateaus: np.ndarray


def find_foreground(
    heights: np.ndarray, valid: np.ndarray | None, lattice: Lattice, strictness: float
) -> Foreground:
    """Threshold `heights`, and fill the nucleoli."""
    least = _LEAST_PLATEAU * strictness
    plateaus = _plateaus(heights, lattice, least)
    inside = heights > np.maximum(_SHARE * plateaus, _LEAST_HEIGHT * strictness)
    inside &= plateaus > least

    grid = Grid.around(lattice.shape)
    outside = np.ones(grid.size, np.uint8)
    grid.interior(outside)[...] = ~inside
    fill_holes(outside, grid.steps(), _LARGEST_HOLE * lattice.typical_size)
    inside = grid.interior(outside) == 0
    return Foreground(inside if valid is None else inside & valid, plateaus)


def _plateaus(heights: np.ndarray, lattice: Lattice, least: float) -> np.ndarray:
    coarse = Lattice.over(lattice.shape, lattice.steps, _BLOCKS_ACROSS)
    means = coarse.means(heights)
    cores = coarse.erode(means, _BODY)
    plateaus = coarse.dilate(cores, _BODY + _REACH)
    tops = cores[(cores > least) & (cores > 0.8 * plateaus)]
    small = coarse.dilate(coarse.erode(means, _SMALL_BODY), _SMALL_BODY + _REACH)
    if len(tops):
        np.minimum(small, _SMALL_CAP * weighted_median(tops, tops**_WP), out=small)
    return coarse.enlarge(np.maximum(plateaus, small), lattice.shape)
