"""Guesses the diameter and polarity of a frame's objects, from the round shapes in it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.spectrum import threshold_shapes
from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.objects.background import NoiseLimits, contrast_of
from napari_meanshift.methods.objects.signal import Signal, reduced
from napari_meanshift.methods.objects.views import View

SMALLEST_DIAMETER = 4.0

_BLOCKS_ACROSS = 14.0  # each scale looks at one octave of diameters, up to this many blocks
_BLUR = 0.06  # in the octave's largest diameter
_LOWEST = 1.5  # threshold, in deviations of the noise
_SIGNIFICANT = 6.0  # the peak that a shape needs
_GLOW = 0.02  # of the brightest detail nearby; what lies lower is its glow
_LEVELS_PER_E = 6
_ROUND = 0.04  # the misfit at which a shape counts for 1 / e
_BINS_PER_OCTAVE = 12
_BINS = 16 * _BINS_PER_OCTAVE
_SPREAD = 0.25  # of the diameters of one population, in octaves
_RIVAL = 0.15  # the share of the best guess's votes that makes another worth a trial
_GUESSES = 3
_PLANES, _PIXELS = 8, 1 << 20  # how much of a volume is looked at


def survey(
    views: list[View], signs: list[int], largest: float, team: Team
) -> list[tuple[float, int]]:
    """List likely diameters up to `largest`, in pixels, with the signs that make objects bright."""
    ranges = (np.minimum(view.diameters, largest).tolist() for view in views)
    views = [replace(view, diameters=own) for view, own in zip(views, ranges, strict=True)]
    votes = np.array([sum(_view_votes(view, sign, team) for view in views) for sign in signs])
    votes = ndimage.gaussian_filter1d(votes, _SPREAD * _BINS_PER_OCTAVE, mode="constant")
    is_peak = votes == ndimage.maximum_filter1d(votes, _BINS_PER_OCTAVE + 1)
    rows, bins = np.nonzero(is_peak & (votes > _RIVAL * votes.max()))
    best = np.argsort(-votes[rows, bins], kind="stable")[:_GUESSES]
    return [(float(2 ** (bins[i] / _BINS_PER_OCTAVE)), signs[rows[i]]) for i in best]


def _view_votes(view: View, sign: int, team: Team) -> np.ndarray:
    """Count the votes for the diameters that a view answers for, as if it were the whole frame."""
    signal, (least, most) = view.signals[sign], np.divide(view.diameters, view.scale)
    votes, planes = np.zeros(_BINS), _planes(signal)
    if least == most:
        return votes
    for plane in planes:
        scales = _scales(plane, view.voxel_shape, sign)
        wanted = (own for own in scales if least < own.diameters[1] and own.diameters[0] < most)
        votes += sum(team.map(_votes, wanted))
    diameters = 2 ** (np.arange(_BINS) / _BINS_PER_OCTAVE)
    votes *= (least <= diameters) & (diameters < most)
    votes *= math.prod(view.factors) * len(signal.values) / len(planes) / view.share
    return np.append(np.zeros(round(_BINS_PER_OCTAVE * math.log2(view.scale))), votes)[:_BINS]


def _planes(signal: Signal) -> list[Signal]:
    values, valid, quantum = signal
    depths = np.arange(len(values)) if valid is None else np.flatnonzero(valid.any(axis=(1, 2)))
    count = min(max(_PIXELS // values[0].size, 3), len(depths), _PLANES)
    chosen = depths[(2 * np.arange(count) + 1) * len(depths) // (2 * count)]
    return [
        Signal(values[z, None], None if valid is None else valid[z, None], quantum) for z in chosen
    ]


class _Scale(NamedTuple):
    """A plane in blocks of some `area`, with the brightest finer detail in each block."""

    plane: Signal
    tops: np.ndarray
    lattice: Lattice
    area: float
    diameters: tuple[float, float]


def _scales(plane: Signal, voxel_shape: tuple[float, float, float], sign: int) -> Iterator[_Scale]:
    """Halve a plane over and over, and say which diameters to look for each time."""
    smallest, largest, area = SMALLEST_DIAMETER, _BLOCKS_ACROSS, voxel_shape[1]
    steps = tuple(side / largest for side in voxel_shape)
    extent = min(plane.values.shape[1] * voxel_shape[1], plane.values.shape[2])
    tops = None
    while smallest < extent:
        lattice = Lattice.over(plane.values.shape, steps, _BLOCKS_ACROSS)
        plane, area = reduced(plane, lattice), area * math.prod(lattice.factors)
        blurred = lattice.blur(plane.values * sign, _BLUR)
        tops = blurred if tops is None else lattice.means(tops)
        yield _Scale(plane._replace(values=blurred), tops, lattice, area, (smallest, largest))
        # The next scale counts from another offset: the first valid value of this one.
        tops = lattice.dilate(tops, 0.11) - sign * plane.offset
        smallest, largest, steps = largest, 2 * largest, tuple(step / 2 for step in lattice.steps)


def _votes(scale: _Scale) -> np.ndarray:
    """Let each round piece at each threshold vote for its diameter, with its area and height."""
    plane, tops, lattice, area, diameters = scale
    heights, noise = contrast_of(plane, lattice, NoiseLimits(plane.quantum / 8))
    if not noise.deviation:
        return np.zeros(_BINS)
    if tops is not plane.values:
        brightest = lattice.dilate(heights + (tops - plane.values) / noise.deviation, 0.4)
        heights *= heights > _GLOW * brightest
    if plane.valid is not None:
        heights *= plane.valid
    raised = np.flatnonzero(heights > _LOWEST)
    found = 1 + (_LEVELS_PER_E * np.log(heights.take(raised) / _LOWEST)).astype(np.uint8)
    levels = np.zeros(heights.shape[1:], np.uint8)
    levels.put(raised, found)
    smallest, largest = (math.pi / 4 * diameter**2 / area for diameter in diameters)
    shapes = threshold_shapes(
        levels, raised[np.argsort(~found, kind="stable")], (smallest, largest)
    )

    areas, misfits = shapes[:, 0] * area, shapes[:, 1]
    peaks, upper, lower = _LOWEST * np.exp(shapes[:, 2:].T / _LEVELS_PER_E)
    # Roots, so that a dim nucleus outvotes the bright spots in it.
    weights = (np.sqrt(upper) - np.sqrt(lower)) * (noise.deviation / peaks) ** 0.25
    weights *= areas * np.exp(-((misfits / _ROUND) ** 2)) * (peaks > _SIGNIFICANT)
    bins = np.round(_BINS_PER_OCTAVE * np.log2(areas * 4 / math.pi) / 2).astype(np.int64)
    return np.bincount(bins, weights, _BINS)[:_BINS]
