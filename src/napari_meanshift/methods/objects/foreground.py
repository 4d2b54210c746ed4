"""Marks the pixels that reach a share of the plateau nearby, so dim objects count like bright."""

from collections.abc import Sequence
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
_SPECK = 4  # blocks; too few for any object
_LARGEST_HOLE = 0.3  # in sections through a typical object

# Anything small that outshines the typical plateau may be a spot in a cell.
_SMALL_CAP, _SLIM_CAP = 0.9, 0.25
# So may a large patch, where cells are too near the noise for any glow to show.
_PATCH_CAP, _PATCH_SHARE, _NEAR_NOISE = 0.65, 0.3, 2.5

PLATEAU_REACH = 2 * _BODY + _REACH


class Foreground(NamedTuple):
    """Which blocks lie in objects, and the plateau that each was held against."""

    inside: np.ndarray
    plateaus: np.ndarray


class Summits(NamedTuple):
    """The distinct heights of the summits of eroded objects, and how many blocks have each."""

    heights: np.ndarray
    counts: np.ndarray


class Bodies(NamedTuple):
    """Heights on coarser blocks, eroded by three sizes of disc, and the least that is a plateau."""

    lattice: Lattice
    eroded: list[np.ndarray]
    strictness: float

    @classmethod
    def of(cls, heights: np.ndarray, lattice: Lattice, strictness: float) -> "Bodies":
        """Erode a frame, or a box that begins with a whole block of `plateau_lattice`."""
        coarse = plateau_lattice(lattice)
        means = coarse.means(heights)
        # Nuclei are often far flatter than they are wide, so a ball would fit only into their glow.
        radii = _BODY, _SLIM_BODY, _SMALL_BODY
        return cls(lattice, [coarse.flattened(3).erode(means, r) for r in radii], strictness)

    def summits(self, counted: np.ndarray | None) -> list[Summits]:
        """Find those of the two larger discs, among the blocks that are `counted`."""
        coarse, found = plateau_lattice(self.lattice), []
        allowed = True if counted is None else coarse.means(counted.view(np.uint8)) > 0
        for cores in self.eroded[:2]:
            is_top = (cores > _LEAST_PLATEAU * self.strictness) & (
                cores >= coarse.dilate(cores, _REACH)
            )
            found.append(Summits(*np.unique(cores[is_top & allowed], return_counts=True)))
        return found

    def threshold(self, heights: np.ndarray, cap: float, glowing: float) -> Foreground:
        """Hold `heights` against the plateaus. See `detail_cap` and `Noise.glowing`."""
        coarse, (cores, _, small) = plateau_lattice(self.lattice), self.eroded
        bodies = coarse.flattened(1.5).dilate(cores, _BODY + _REACH)
        if cap < glowing:
            lowering = max(cap / glowing, _PATCH_SHARE)
            cap = max(max(lowering, _PATCH_CAP) * cap, min(cap, _NEAR_NOISE))
            bodies = np.clip(cap, lowering * bodies, bodies)
        details = np.minimum(coarse.dilate(small, _SMALL_BODY + _REACH), cap)
        plateaus = coarse.enlarge(np.maximum(bodies, details), self.lattice.shape)
        inside = heights > np.maximum(_SHARE * plateaus, _LEAST_HEIGHT * self.strictness)
        inside &= plateaus > _LEAST_PLATEAU * self.strictness
        return Foreground(inside, plateaus)


def plateau_lattice(lattice: Lattice) -> Lattice:
    """Group a lattice's blocks into those that plateaus are found on."""
    return Lattice.over(lattice.shape, lattice.steps, _BLOCKS_ACROSS)


def detail_cap(parts: Sequence[list[Summits]]) -> float:
    """Give the highest plateau that a small object may have, from all parts of a frame."""
    cores, slim = map(_typical, zip(*parts, strict=True))
    return max(_SMALL_CAP * cores, _SLIM_CAP * slim)


def _typical(parts: Sequence[Summits]) -> float:
    """Return the height of the typical summit, giving the higher ones more say."""
    tops, counts = map(np.concatenate, zip(*parts, strict=True))
    return weighted_median(tops, counts * np.sqrt(tops)) if len(tops) else 0.0


def largest_hole(lattice: Lattice) -> float:
    """Return the blocks of a plane that a nucleolus may have."""
    return _LARGEST_HOLE * lattice.one_plane().typical_size


def tidied(inside: np.ndarray, valid: np.ndarray | None, lattice: Lattice) -> np.ndarray:
    """Fill the nucleoli in each plane, and clear specks and what is not valid."""
    grid = Grid.around(inside.shape)
    outside = np.ones(grid.size, np.uint8)
    grid.interior(outside)[...] = ~inside
    fill_holes(outside, grid.steps()[:2], largest_hole(lattice))
    inside = grid.interior(outside) == 0
    # Noise leaves thousands of specks, whose rims would take most of the work from here on.
    marked = np.ones(grid.size, np.uint8)
    grid.interior(marked)[...] = inside
    fill_holes(marked, grid.steps(), _SPECK)
    inside = grid.interior(marked) > 0
    return np.asarray(inside if valid is None else inside & valid)
