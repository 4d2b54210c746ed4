"""Decides which neighbouring modes belong to one object."""

import math
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.components import find_root
from napari_meanshift.kernels.jit import kernel, subroutine
from napari_meanshift.kernels.moments import MOMENTS, misfit

# How deep a dip between two modes of one object may be, as a share of the lower summit.
_DIP = 0.31  # if together they have the typical size
_PER_MISFIT = 3.0  # less for their joint misfit
_PER_DOUBLING, _MOST_DOUBLINGS = 0.1, 1.5  # less for each doubling of their joint size
_WHOLE, _NOT_WHOLE = 0.3, 0.05  # more if they make one flawless cell, up to this misfit
_MEMORY = 0.25  # more if they were one object a frame ago, and less if two
_CRUMB = 0.5  # if one of them is too small to be an object


class Scale(NamedTuple):
    """The pixels in a typical object and in the smallest, and whether objects have depth."""

    typical: float
    smallest: float
    is_volume: bool


@subroutine
def _allowed_dip(joint: np.ndarray, scale: Scale) -> float:
    doublings = min(math.log2(joint[0] / scale.typical), _MOST_DOUBLINGS)
    flaw = misfit(joint, scale.is_volume)
    wholeness = max(1 - flaw / _NOT_WHOLE, 0.0) * min(max(1 - doublings, 0.0), 1.0)
    return _DIP - _PER_DOUBLING * doublings - _PER_MISFIT * flaw + _WHOLE * wholeness


@kernel
def merge_modes(
    pairs: np.ndarray,
    crossings: np.ndarray,
    peaks: np.ndarray,
    moments: np.ndarray,
    owners: np.ndarray,
    scale: Scale,
) -> np.ndarray:
    """Try the `pairs` in order, and return the mode that stands for each mode's object.

    That mode's `peaks` and `moments` become the object's. `owners` holds the object that each
    mode lay in a frame ago, or 0.
    """
    parents, joint = np.empty(len(peaks), np.uint32), np.empty(MOMENTS)
    for mode in range(len(parents)):
        parents[mode] = mode
    for attempt in range(2 * len(pairs)):  # a part may fit only once the others have joined
        pair = attempt % len(pairs)
        large, small = find_root(parents, pairs[pair, 0]), find_root(parents, pairs[pair, 1])
        if large == small:
            continue
        if moments[large, 0] < moments[small, 0]:
            large, small = small, large
        for k in range(MOMENTS):
            joint[k] = moments[large, k] + moments[small, k]
        allowed = _CRUMB
        if moments[small, 0] >= scale.smallest:
            allowed = _allowed_dip(joint, scale)
            if owners[large] != 0 and owners[small] != 0:
                allowed += _MEMORY if owners[large] == owners[small] else -_MEMORY
        if 1 - crossings[pair] / min(peaks[large], peaks[small]) < allowed:
            parents[small], peaks[large] = large, max(peaks[large], peaks[small])
            for k in range(MOMENTS):
                moments[large, k] = joint[k]
    for mode in range(len(parents)):
        parents[mode] = find_root(parents, mode)
    return parents
