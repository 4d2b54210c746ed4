"""The terms whose weighted logarithms add up to the cost of merging two regions."""

import numpy as np

from napari_meanshift.kernels.cues import (
    AREA,
    AT_FRAME,
    BROAD,
    CENTER,
    COLOR_BINS,
    COLORS,
    FINE,
    LENGTH,
    STEP,
    TEXTURE,
    TEXTURE_BINS,
    TEXTURE_CHANGE,
    VALUES,
    WEAKNESS,
)
from napari_meanshift.kernels.jit import choose, inline, kernel, routine, unsigned

f32 = np.float32
_SECTION = f32(2 / 3)  # the share of faces that a plane can show

TERMS = (
    "reduced area",
    "larger area",
    "border length",
    "smaller perimeter",
    "larger perimeter",
    "distance",
    "smaller at frame",
    "step",
    "fine gradient",
    "weakness",
    "broad gradient",
    "texture change",
    "texture difference",
    "direction difference",
    "smaller variance",
    "larger variance",
    "palette difference",
    "value difference",
    "lightness difference",
    "chroma difference",
    "hue difference",
)

# Columns of a region's description. The roots of its histograms, then its means, come last.
_AREA, _PERIMETER, _AT_FRAME, _TO_LENGTH, _VARIANCE = range(5)
_CENTER, _DIRECTION, _HUE, _ROOTS = 5, 8, 10, 12
_MEANS = _ROOTS + TEXTURE_BINS + COLOR_BINS


@routine
def _describe(regions: np.ndarray, sides: np.ndarray, is_luv: bool) -> np.ndarray:
    channels = (regions.shape[1] - VALUES) // 2
    described = np.zeros((len(regions), _MEANS + channels), f32)
    for r in range(1, len(regions)):
        share, variance = 1 / regions[r, AREA], 0.0
        described[r, _AREA] = regions[r, AREA] * sides[0] * sides[1]
        described[r, _PERIMETER] = described[r, _AT_FRAME] = regions[r, AT_FRAME] * sides[0]
        for axis in range(3):
            described[r, _CENTER + axis] = regions[r, CENTER + axis] * share * sides[axis]
        for k in range(TEXTURE_BINS + COLOR_BINS):
            described[r, _ROOTS + k] = np.sqrt(f32(regions[r, TEXTURE + k] * share))
        for first in range(TEXTURE + 1, COLORS, 4):
            described[r, _DIRECTION] += (regions[r, first] - regions[r, first + 2]) * share
            described[r, _DIRECTION + 1] += (regions[r, first + 1] - regions[r, first + 3]) * share
        for channel in range(channels):
            mean = regions[r, VALUES + channel] * share
            variance += regions[r, VALUES + channels + channel] * share - mean * mean
            described[r, _MEANS + channel] = mean
        described[r, _VARIANCE] = max(variance, 0.0)
        for k in range(2 if is_luv else 0):  # shadows scale u and v with lightness
            described[r, _HUE + k] = described[r, _MEANS + 1 + k] / (
                described[r, _MEANS] + f32(2.5)
            )
    return described


@kernel
def merge_terms(
    pairs: np.ndarray,
    borders: np.ndarray,
    regions: np.ndarray,
    sides: np.ndarray,
    is_luv: bool,
    is_volume: bool,
) -> np.ndarray:
    """Return a row for each of TERMS and a column for each pair. All are positive."""
    d = _describe(regions, sides, is_luv)
    for i in range(len(pairs)):
        for side in range(2):
            d[pairs[i, side], _PERIMETER] += borders[i, LENGTH]
    for r in range(1, len(d)):
        # The cost was fitted on flat pictures, so a solid stands for a typical section through it.
        width = np.cbrt(d[r, _AREA]) if is_volume else f32(1)
        d[r, _AREA] /= width
        d[r, _TO_LENGTH] = _SECTION / width if is_volume else f32(1)
        d[r, _PERIMETER] *= d[r, _TO_LENGTH]
        d[r, _AT_FRAME] *= d[r, _TO_LENGTH]

    terms = np.ones((len(TERMS), len(pairs)), f32)
    for i in range(len(pairs)):
        one, other = pairs[i, 0], pairs[i, 1]
        a = choose(d[one, _AREA] <= d[other, _AREA], one, other)
        b = np.uint32(one ^ other ^ a)
        per_length = f32(1) / f32(borders[i, LENGTH])
        terms[0, i] = d[a, _AREA] * d[b, _AREA] / (d[a, _AREA] + d[b, _AREA])
        terms[1, i] = d[b, _AREA]
        terms[2, i] = borders[i, LENGTH] * d[a, _TO_LENGTH]
        terms[3, i], terms[4, i] = d[a, _PERIMETER], d[b, _PERIMETER]
        terms[5, i] = _apart(d, a, b, _CENTER, 3) + f32(1)
        terms[6, i] = d[a, _AT_FRAME] / d[a, _PERIMETER] + f32(1)
        terms[7, i] = f32(borders[i, STEP]) * per_length + f32(0.03)
        terms[8, i] = f32(borders[i, FINE]) * per_length + f32(0.03)
        terms[9, i] = f32(borders[i, WEAKNESS]) * per_length + f32(0.1)
        terms[10, i] = f32(borders[i, BROAD]) * per_length + f32(0.004)
        terms[11, i] = f32(borders[i, TEXTURE_CHANGE]) * per_length + f32(0.005)
        terms[12, i] = _apart(d, a, b, _ROOTS, TEXTURE_BINS) + f32(0.05)
        terms[13, i] = _apart(d, a, b, _DIRECTION, 2) + f32(0.03)
        terms[14, i], terms[15, i] = d[a, _VARIANCE] + f32(0.1), d[b, _VARIANCE] + f32(0.1)
        terms[16, i] = _apart(d, a, b, _ROOTS + TEXTURE_BINS, COLOR_BINS) + f32(0.08)
        if is_luv:
            terms[18, i] = abs(d[a, _MEANS] - d[b, _MEANS]) + f32(0.25)
            terms[19, i] = _apart(d, a, b, _MEANS + 1, 2) + f32(0.25)
            terms[20, i] = _apart(d, a, b, _HUE, 2) + f32(0.02)
        else:
            terms[17, i] = _apart(d, a, b, _MEANS, d.shape[1] - _MEANS) + f32(0.25)
    return terms


@inline
def _apart(described: np.ndarray, a: np.uint32, b: np.uint32, first: int, count: int) -> np.float32:
    squared = f32(0)
    for column in range(first, first + count):
        gap = described[a, unsigned(column)] - described[b, unsigned(column)]
        squared += gap * gap
    return np.sqrt(squared)
