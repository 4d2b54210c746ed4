"""Tells objects from noise, glow and debris, and sets the level at which each is outlined."""

import numpy as np

from napari_meanshift.kernels.moments import misfits
from napari_meanshift.methods.objects.lattice import Lattice
from napari_meanshift.methods.objects.splitting import SMALLEST, Cells
from napari_meanshift.methods.objects.statistics import group_quantiles, weighted_median

_SIGNIFICANT = 2.0  # contrast of an object of typical size, in deviations of the noise
_DISTINCT = 0.3  # share of its plateau by which an object must exceed its rim
_BENEFIT = 2.0  # of the doubt, for what was an object a frame ago

# The fainter an object is beside the typical one, the more like a cell it must look.
_MISFIT_PER_BRIGHTNESS = 0.8
_RIM, _RIM_PER_BRIGHTNESS = 0.3, 2.0
_FAINT, _FAINT_SIZE = 0.2, 0.2
_FLAWLESS, _FLAWLESS_CONTRAST = 0.02, 5.0

_EDGE, _EDGE_LIMITS = 0.36, (0.25, 0.55)  # shares of the way from the rim up to the plateau
_ANCHOR = 0.5
_Q = 0.5


def select(
    cells: Cells,
    heights: np.ndarray,
    inside: np.ndarray,
    lattice: Lattice,
    strictness: float,
    before: Cells | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return for each label whether it is an object, its plateau, and the level of its edge."""
    count = len(cells.moments)
    claimed = np.flatnonzero(cells.labels.ravel() > 0)
    groups = 2 * cells.labels.take(claimed) + inside.take(claimed)
    medians, highs = group_quantiles(groups, heights.take(claimed), 2 * count, (0.5, 0.8))
    plateaus, rims, high_rims = np.maximum(medians[1::2], 1e-6), medians[::2], highs[::2]
    sizes = cells.moments[:, 0] / lattice.typical_size
    misfit = misfits(cells.moments, lattice.shape[0] > 1)

    demands = np.full(count, strictness)
    if before is not None:
        demands[before.at(cells.moments) > 0] /= _BENEFIT
    contrasts = plateaus - rims
    significance = contrasts * np.sqrt(sizes)
    possible = (sizes > SMALLEST * demands) & (contrasts > _DISTINCT * plateaus)
    possible &= significance > _SIGNIFICANT * np.sqrt(demands * strictness)
    flawless = (misfit < _FLAWLESS) & (significance > _FLAWLESS_CONTRAST * demands)

    chosen, typical = possible, 1.0
    # First by light, which glow and noise lack; then by area, lest one bright cell set the bar.
    for weights in (sizes * plateaus, sizes):
        if chosen.any():
            typical = weighted_median(plateaus[chosen], weights[chosen])
        brightness = plateaus / typical / demands
        chosen = possible & (flawless | (misfit < _MISFIT_PER_BRIGHTNESS * brightness))
        chosen &= high_rims < (_RIM + _RIM_PER_BRIGHTNESS * brightness) * plateaus
        chosen &= (brightness > _FAINT) | (sizes > _FAINT_SIZE)

    # Blur and glow widen a bright object more than a dim one, as the eye sees them.
    shares = np.clip(_EDGE * (typical / plateaus) ** _ANCHOR, *_EDGE_LIMITS)
    floors = np.maximum(rims, 0) * _Q
    return chosen, plateaus, floors + shares * (plateaus - floors)
