"""Decides which neighbouring modes belong to one object."""

import math
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.components import find_root
from napari_meanshift.kernels.jit import kernel
from napari_meanshift.kernels.moments import MOMENTS, misfit


class MergeRule(NamedTuple):
    """How deep a dip between two modes may be, as a share of the lower, within one object.

    Attributes
    ----------
    dip
        The depth allowed if together they are an ellipsoid of `typical` pixels.
    per_misfit, per_doubling
        What is taken off for their joint misfit, and for each doubling of their joint size.
    memory
        What is added if they were one object in the frame before, and taken off if two.
    smallest
        A part with fewer pixels is no object, and joins across a dip of up to a half.

    """

    dip: float
    per_misfit: float
    per_doubling: float
    memory: float
    typical: float
    smallest: float
    is_volume: bool


@kernel
def merge_modes(
    pairs: np.ndarray,
    crossings: np.ndarray,
    peaks: np.ndarray,
    moments: np.ndarray,
    owners: np.ndarray,
    rule: MergeRule,
) -> np.ndarray:
    """Try the `pairs` in order, and return the mode that stands for each mode's object.

    `owners` holds the object that each mode lay in a frame ago, or 0.
    """
    peaks, moments, owners = peaks.copy(), moments.copy(), owners.copy()
    parents, joint = np.empty(len(peaks), np.uint32), np.empty(MOMENTS)
    for mode in range(len(parents)):
        parents[mode] = mode
    for pair in range(len(pairs)):
        large, small = find_root(parents, pairs[pair, 0]), find_root(parents, pairs[pair, 1])
        if large == small:
            continue
        if moments[large, 0] < moments[small, 0]:
            large, small = small, large
        for k in range(MOMENTS):
            joint[k] = moments[large, k] + moments[small, k]
        allowed = 0.5
        if moments[small, 0] >= rule.smallest:
            allowed = (
                rule.dip
                - rule.per_misfit * misfit(joint, rule.is_volume)
                - rule.per_doubling * math.log2(joint[0] / rule.typical)
            )
            if owners[large] != 0 and owners[small] != 0:
                allowed += rule.memory if owners[large] == owners[small] else -rule.memory
        if 1 - crossings[pair] / min(peaks[large], peaks[small]) < max(allowed, 0.01):
            parents[small], peaks[large] = large, max(peaks[large], peaks[small])
            for k in range(MOMENTS):
                moments[large, k] = joint[k]
    for mode in range(len(parents)):
        parents[mode] = find_root(parents, mode)
    return parents
