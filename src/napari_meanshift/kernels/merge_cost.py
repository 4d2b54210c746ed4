"""The terms whose weighted logarithms add up to the cost of merging two regions."""

from enum import IntEnum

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
from napari_meanshift.kernels.jit import choose, exact, inline, kernel, routine, unsigned

f32 = np.float32
_SECTION = f32(2 / 3)  # the share of faces that a plane can show


class Term(IntEnum):
    """The rows of `merge_terms`."""

    REDUCED_AREA = 0
    LARGER_AREA = 1
    BORDER_LENGTH = 2
    SMALLER_PERIMETER = 3
    LARGER_PERIMETER = 4
    DISTANCE = 5
    SMALLER_AT_FRAME = 6
    STEP = 7
    FINE_GRADIENT = 8
    WEAKNESS = 9
    BROAD_GRADIENT = 10
    TEXTURE_CHANGE = 11
    TEXTURE_DIFFERENCE = 12
    DIRECTION_DIFFERENCE = 13
    SMALLER_VARIANCE = 14
    LARGER_VARIANCE = 15
    PALETTE_DIFFERENCE = 16
    VALUE_DIFFERENCE = 17
    LIGHTNESS_DIFFERENCE = 18
    CHROMA_DIFFERENCE = 19
    HUE_DIFFERENCE = 20


TERMS = tuple(term.name.lower().replace("_", " ") for term in Term)

# Columns of a region's description. The roots of its histograms, then its means, come last.
_AREA, _PERIMETER, _AT_FRAME, _TO_LENGTH, _VARIANCE = range(5)
_CENTER, _DIRECTION, _HUE, _ROOTS = 5, 8, 10, 12
_COLOR_ROOTS = _ROOTS + TEXTURE_BINS
_MEANS = _COLOR_ROOTS + COLOR_BINS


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
def border_lengths(pairs: np.ndarray, borders: np.ndarray, regions: int) -> np.ndarray:
    """Add up the lengths of each region's borders with others."""
    lengths = np.zeros(regions)
    for i in range(len(pairs)):
        for side in range(2):
            lengths[pairs[i, side]] += borders[i, LENGTH]
    return lengths


@kernel
def merge_terms(
    pairs: np.ndarray,
    borders: np.ndarray,
    regions: np.ndarray,
    sides: np.ndarray,
    is_luv: bool,
    is_volume: bool,
    lengths: np.ndarray,
) -> np.ndarray:
    """Return a row for each of TERMS and a column for each pair, given the `border_lengths`.

    A term that can be zero has a floor added, so that its logarithm is finite and ignores noise.
    """
    d = _describe(regions, sides, is_luv)
    channels = d.shape[1] - _MEANS
    for r in range(1, len(d)):
        d[r, _PERIMETER] += lengths[r]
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
        b = np.uint32(one ^ other ^ a)  # a is the smaller region, and b the larger
        per_length = f32(1) / f32(borders[i, LENGTH])
        terms[Term.REDUCED_AREA, i] = d[a, _AREA] * d[b, _AREA] / (d[a, _AREA] + d[b, _AREA])
        terms[Term.LARGER_AREA, i] = d[b, _AREA]
        terms[Term.BORDER_LENGTH, i] = borders[i, LENGTH] * d[a, _TO_LENGTH]
        terms[Term.SMALLER_PERIMETER, i] = d[a, _PERIMETER]
        terms[Term.LARGER_PERIMETER, i] = d[b, _PERIMETER]
        terms[Term.DISTANCE, i] = _apart(d, a, b, _CENTER, 3) + f32(1)
        terms[Term.SMALLER_AT_FRAME, i] = d[a, _AT_FRAME] / d[a, _PERIMETER] + f32(1)
        terms[Term.STEP, i] = f32(borders[i, STEP]) * per_length + f32(0.03)
        terms[Term.FINE_GRADIENT, i] = f32(borders[i, FINE]) * per_length + f32(0.03)
        terms[Term.WEAKNESS, i] = f32(borders[i, WEAKNESS]) * per_length + f32(0.1)
        terms[Term.BROAD_GRADIENT, i] = f32(borders[i, BROAD]) * per_length + f32(0.004)
        terms[Term.TEXTURE_CHANGE, i] = f32(borders[i, TEXTURE_CHANGE]) * per_length + f32(0.005)
        terms[Term.TEXTURE_DIFFERENCE, i] = _apart(d, a, b, _ROOTS, TEXTURE_BINS) + f32(0.05)
        terms[Term.DIRECTION_DIFFERENCE, i] = _apart(d, a, b, _DIRECTION, 2) + f32(0.03)
        terms[Term.SMALLER_VARIANCE, i] = d[a, _VARIANCE] + f32(0.1)
        terms[Term.LARGER_VARIANCE, i] = d[b, _VARIANCE] + f32(0.1)
        terms[Term.PALETTE_DIFFERENCE, i] = _apart(d, a, b, _COLOR_ROOTS, COLOR_BINS) + f32(0.08)
        if is_luv:
            terms[Term.LIGHTNESS_DIFFERENCE, i] = abs(d[a, _MEANS] - d[b, _MEANS]) + f32(0.25)
            terms[Term.CHROMA_DIFFERENCE, i] = _apart(d, a, b, _MEANS + 1, 2) + f32(0.25)
            terms[Term.HUE_DIFFERENCE, i] = _apart(d, a, b, _HUE, 2) + f32(0.02)
        else:
            terms[Term.VALUE_DIFFERENCE, i] = _apart(d, a, b, _MEANS, channels) + f32(0.25)
    return terms


@kernel
def highest_costs(weights: np.ndarray, log_terms: np.ndarray) -> np.ndarray:
    """Weigh each pair's terms by each row of `weights`, after its constant, and take the most."""
    highest, costs = np.empty(log_terms.shape[1], f32), np.empty(log_terms.shape[1], f32)
    highest.fill(-np.inf)
    for row in weights:
        costs.fill(row[0])
        for term in range(len(log_terms)):
            _add_weighted(costs, row[term + 1], log_terms[term])
        for i in range(len(costs)):
            highest[i] = max(highest[i], costs[i])
    return highest


@exact
def _add_weighted(sums: np.ndarray, weight: np.float32, values: np.ndarray) -> None:
    for i in range(len(sums)):
        sums[i] += weight * values[i]


@inline
def _apart(described: np.ndarray, a: np.uint32, b: np.uint32, first: int, count: int) -> np.float32:
    squared = f32(0)
    for column in range(first, first + count):
        gap = described[a, unsigned(column)] - described[b, unsigned(column)]
        squared += gap * gap
    return np.sqrt(squared)
