"""Marks the pixels that reach a share of the plateau nearby, so dim objects count like bright."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.grid import Grid
from napari_meanshift.kernels.holes import fill_holes
from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.objects.statistics import weighted_median

# Lengths are radii in diameters, and heights are in deviations of the noise.
_BLOCKS_ACROSS = 8
_BODY, _SLIM_BODY, _SMALL_BODY = 0.35, 0.2, 0.1  # a plateau is the highest that a disc fits under
_REACH = 0.25  # of a plateau beyond its edge, over its own glow
_SHARE = 0.45  # of the plateau, that a pixel must reach
_LEAST_PLATEAU, _LEAST_HEIGHT = 0.4, 0.55
_LARGEST_HOLE = 0.3  # in sections through a typical object

# Anything small that outshines the typical plateau may be a spot in a cell.
_SMALL_CAP, _SLIM_CAP = 0.9, 0.25
# So may a large patch, where cells are too near the noise for any glow to show.
_PATCH_CAP, _PATCH_SHARE, _NEAR_NOISE = 0.65, 0.3, 2.5


class Foreground(NamedTuple):
    """Which blocks lie in objects, and the plateau that each was held against."""

    inside: np.ndarray
    plateaus: np.ndarray


def find_foreground(
    heights: np.ndarray,
    valid: np.ndarray | None,
    lattice: Lattice,
    strictness: float,
    glowing: float,
) -> Foreground:
    """Threshold `heights`, and fill the nucleoli in each plane. See `Noise.glowing`."""
    least = _LEAST_PLATEAU * strictness
    plateaus = _plateaus(heights, lattice, least, glowing)
    is_outside = heights <= np.maximum(_SHARE * plateaus, _LEAST_HEIGHT * strictness)
    is_outside |= plateaus <= least

    grid = Grid.around(lattice.shape)
    outside = np.ones(grid.size, np.uint8)
    grid.interior(outside)[...] = is_outside
    fill_holes(outside, grid.steps()[:2], _LARGEST_HOLE * lattice.one_plane().typical_size)
    inside = grid.interior(outside) == 0
    return Foreground(inside if valid is None else inside & valid, plateaus)


def _plateaus(heights: np.ndarray, lattice: Lattice, least: float, glowing: float) -> np.ndarray:
    coarse = Lattice.over(lattice.shape, lattice.steps, _BLOCKS_ACROSS)
    means = coarse.means(heights)
    # Nuclei are often far flatter than they are wide, so a ball would fit only into their glow.
    cores, slim, small = (
        coarse.flattened(3).erode(means, radius) for radius in (_BODY, _SLIM_BODY, _SMALL_BODY)
    )
    cap = max(
        _SMALL_CAP * _typical(cores, coarse, least), _SLIM_CAP * _typical(slim, coarse, least)
    )
    bodies = coarse.flattened(1.5).dilate(cores, _BODY + _REACH)
    if cap < glowing:
        lowering = max(cap / glowing, _PATCH_SHARE)
        cap = max(max(lowering, _PATCH_CAP) * cap, min(cap, _NEAR_NOISE))
        bodies = np.clip(cap, lowering * bodies, bodies)
    details = np.minimum(coarse.dilate(small, _SMALL_BODY + _REACH), cap)
    return coarse.enlarge(np.maximum(bodies, details), lattice.shape)


def _typical(cores: np.ndarray, coarse: Lattice, least: float) -> float:
    """Return the height of the typical summit, giving the higher ones more say."""
    tops = cores[(cores > least) & (cores >= coarse.dilate(cores, _REACH))]
    return weighted_median(tops, np.sqrt(tops)) if len(tops) else 0.0
