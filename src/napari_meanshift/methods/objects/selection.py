"""Tells objects from noise, glow and debris, and sets the level at which each is outlined."""

import math
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.moments import misfits
from napari_meanshift.kernels.quantiles import group_quantiles
from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.objects.splitting import SMALLEST, Cells
from napari_meanshift.methods.objects.statistics import by_height, weighted_median

_FEWEST_BLOCKS = 5
_DISTINCT = 0.3  # share of its plateau by which an object must exceed its rim
_SIGNIFICANT, _BEYOND_DOUBT = 8.0, 20.0  # an object's contrast, in standard errors of its mean
_ROUGHEST = 4.0  # a greater jump between blocks, in deviations, is an edge and not noise
_COARSEST = 20.0  # a greater grain is texture and not noise

# A flaw is a misfit times the height of the rim. The fainter an object, the less is forgiven.
_FLAW, _FLAW_PER_BRIGHTNESS = 0.006, 0.07
_ROUND, _CLEAN = 0.02, 0.1  # a misfit and a rim as good as any
_LEAST_LIGHT = 0.02  # of the typical object's, unless it has
_FAIR_SIZE = 0.4  # of its size

# Blur and glow widen a bright object more than a dim one, as the eye sees them.
_EDGE, _EDGE_LIMITS, _EDGE_POWER = 0.35, (0.22, 0.54), 0.7  # shares of the plateau
_PATCHY = 1.6  # a plateau farther above the step is that of bright patches, not of the body


class Measures(NamedTuple):
    """One entry for each label from 0. Heights are in deviations of the noise.

    Attributes
    ----------
    plateaus, steps
        Its median height, and how far its dimmer parts rise above its rim.
    glows, high_glows
        The median of its rim, and of the rim's brighter parts, as shares of the plateau.
    significance
        Its contrast in standard errors.

    """

    plateaus: np.ndarray
    steps: np.ndarray
    glows: np.ndarray
    high_glows: np.ndarray
    significance: np.ndarray

    def edges(self, typical: float, glowing: float) -> np.ndarray:
        """Return the height of each outline, given the typical step."""
        shares = np.clip(_EDGE * (typical / self.steps) ** _EDGE_POWER, *_EDGE_LIMITS)
        floors = np.maximum(self.glows, 0) / 2
        plateaus = self.plateaus
        if typical < glowing:
            plateaus = np.minimum(plateaus, _PATCHY * self.steps)
        return np.asarray(plateaus * (floors + shares * (1 - floors)))


class Samples(NamedTuple):
    """The blocks that objects are measured by, lowest first: flat places, and what lies there."""

    places: np.ndarray
    heights: np.ndarray
    inside: np.ndarray
    jumps: np.ndarray

    @classmethod
    def of(
        cls, chosen: np.ndarray, heights: np.ndarray, inside: np.ndarray, jumps: np.ndarray
    ) -> "Samples":
        """Sort the `chosen` blocks now, to spare the stage that takes frames in order."""
        places = by_height(heights, np.flatnonzero(chosen))
        return cls(places, heights.take(places), inside.take(places), jumps.take(places))


class Evidence(NamedTuple):
    """For each label from 0, what `select` judges by. `demands` scale how much of it is needed."""

    moments: np.ndarray
    established: np.ndarray
    demands: np.ndarray
    measures: Measures

    def where(self, chosen: np.ndarray) -> "Evidence":
        """Keep some of the labels."""
        measures = Measures(*(column[chosen] for column in self.measures))
        return Evidence(
            self.moments[chosen], self.established[chosen], self.demands[chosen], measures
        )

    def possible(self, lattice: Lattice) -> np.ndarray:
        """Tell which labels could be objects, whatever else the frame holds."""
        blocks = self.moments[:, 0]
        return np.asarray(
            (blocks / lattice.typical_size > SMALLEST * self.demands)
            & (blocks >= _FEWEST_BLOCKS)
            & (self.measures.glows < 1 - _DISTINCT)
            & (self.measures.significance > _SIGNIFICANT * np.sqrt(self.demands))
        )


def jumps_of(unfiltered: np.ndarray) -> np.ndarray:
    """Estimate the noise at each block from the one before it along X."""
    jumps, flat = np.empty(unfiltered.shape, np.float32), unfiltered.ravel()
    np.subtract(flat[1:], flat[:-1], out=jumps.ravel()[1:])
    jumps[..., 0] = jumps[..., 1] if unfiltered.shape[2] > 1 else 0
    np.abs(jumps, out=jumps)
    jumps *= math.pi**0.5 / 2
    return np.asarray(np.minimum(jumps, _ROUGHEST, out=jumps))


def measure(cells: Cells, samples: Samples, grain: float) -> Measures:
    """Compare each label's foreground with its rim. `grain` is that of the noise."""
    count = len(cells.moments)
    owners = cells.labels.take(samples.places)
    groups, shares = 2 * owners + samples.inside, np.array((0.3, 0.5, 0.8))
    lows, medians, highs = group_quantiles(groups, samples.heights, 2 * count, shares).T
    plateaus, floors = np.maximum(medians[1::2], 1e-6), medians[::2]

    # Shot noise grows with the light, so an object is also held against its own roughness.
    roughness = np.bincount(owners, samples.jumps, count)
    roughness = np.maximum(roughness / np.maximum(np.bincount(owners, minlength=count), 1), 1)
    independent = np.maximum(cells.moments[:, 0] / min(grain, _COARSEST), 1)
    significance = (plateaus - np.maximum(floors, 0)) * np.sqrt(independent) / roughness
    steps = np.maximum(lows[1::2] - floors, 1e-6)
    return Measures(plateaus, steps, floors / plateaus, highs[::2] / plateaus, significance)


def select(evidence: Evidence, lattice: Lattice, expected: float) -> tuple[np.ndarray, float]:
    """Return for each label whether it is an object, and the step of the typical one.

    The typical step is taken to be at least `expected`, so that a frame without cells does not
    make much of its blemishes.
    """
    moments, _, demands, (_, steps, glows, high_glows, significance) = evidence
    sizes, misfit = moments[:, 0] / lattice.typical_size, misfits(moments, lattice.shape[0] > 1)
    possible = evidence.possible(lattice)
    is_certain = significance > _BEYOND_DOUBT * demands
    flaws = misfit * np.maximum((glows + high_glows) / 2, _CLEAN) * demands

    chosen, typical = possible, 1.0
    # First by light, which glow and noise lack; then by shape, lest one bright cell set the bar.
    for weights in (sizes * steps, sizes / np.maximum(misfit, _ROUND) ** 2):
        if chosen.any():
            typical = weighted_median(steps[chosen], weights[chosen])
        brightness = steps / max(typical, expected)
        chosen = possible & (flaws < _FLAW * is_certain + _FLAW_PER_BRIGHTNESS * brightness)
        chosen &= (brightness * sizes > _LEAST_LIGHT * demands) | (
            is_certain & (sizes > _FAIR_SIZE)
        )
    return chosen, typical
