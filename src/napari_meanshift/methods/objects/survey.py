"""Estimates the diameter and polarity of a frame's objects, from the round shapes in it."""

import math
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.spectrum import threshold_shapes
from napari_meanshift.methods.objects.background import contrast_of
from napari_meanshift.methods.objects.lattice import Lattice
from napari_meanshift.methods.objects.signal import Signal, reduced

# Each scale looks for one octave of diameters, in blocks, and the finest for smaller ones too.
_OCTAVE = (7.0, 14.0)
_SMALLEST = 4.0
_BLUR = 0.06  # in the octave's largest diameter
_LOWEST = 2.0  # threshold, in deviations of the noise
_SIGNIFICANT = 5.0  # the peak that a shape needs
_LEVELS_PER_E = 6
_ROUND = 0.04  # the misfit at which a shape counts for a third
_FOOT = 0.5  # how much less the foot of a peak counts than its top, as a power of their ratio
_RELIEF = 0.25
_HALO = 0.05  # of a peak; what lies lower is its glow
_BINS_PER_OCTAVE = 8
_SPREAD = 0.3  # of the diameters of one population, in octaves
_PIXELS = 1 << 21  # planes of a volume are looked at up to this total


class Survey(NamedTuple):
    """A diameter in pixels along X, a sign that makes objects bright, and the evidence."""

    diameter: float
    sign: int
    evidence: float


def survey(
    signal: Signal,
    voxel_shape: tuple[float, float, float],
    signs: tuple[int, ...],
    diameter: float | None,
) -> Survey | None:
    """Choose among `signs`, and a diameter unless it is given. None means there are no objects."""
    found = []
    planes = _planes(signal)
    for sign in signs:
        parts = [part for plane in planes for part in _shapes(plane, voxel_shape, sign)]
        octaves, weights = np.concatenate([np.empty((2, 0)), *parts], axis=1)
        if not weights.any():
            continue
        tried = np.arange(octaves.min(), octaves.max() + 0.1, 1 / _BINS_PER_OCTAVE)
        tried = tried if diameter is None else np.log2([diameter])
        bins, where = np.unique(np.round(octaves * 32) / 32, return_inverse=True)
        votes = np.bincount(where, weights) * np.exp(
            -0.5 * ((bins - tried[:, None]) / _SPREAD) ** 2
        )
        best = votes[votes.sum(axis=1).argmax()]
        if best.sum() > 0:
            found.append(
                Survey(
                    diameter or float(2 ** np.average(bins, weights=best)), sign, float(best.sum())
                )
            )
    return max(found, key=lambda option: option.evidence, default=None)


def _planes(signal: Signal) -> list[Signal]:
    values, valid, quantum = signal
    count = min(max(_PIXELS // values[0].size, 3), len(values), 12)
    chosen = [slice(z, z + 1) for z in (2 * np.arange(count) + 1) * len(values) // (2 * count)]
    planes = [Signal(values[z], None if valid is None else valid[z], quantum) for z in chosen]
    return [plane for plane in planes if plane.valid is None or plane.valid.any()]


def _shapes(plane: Signal, voxel_shape: tuple[float, float, float], sign: int) -> list[np.ndarray]:
    """List, scale by scale, the octave of each round shape's diameter and its weight."""
    parts = []
    largest, smallest = _OCTAVE[1], _SMALLEST
    steps = tuple(side / largest for side in voxel_shape)
    extent = max(plane.values.shape[1] * voxel_shape[1], plane.values.shape[2])
    area = voxel_shape[1]
    while smallest < 0.75 * extent:
        lattice = Lattice.over(plane.values.shape, steps, _OCTAVE[1])
        plane, area = reduced(plane, lattice), area * math.prod(lattice.factors)
        values = lattice.blur(plane.values * sign, _BLUR)
        heights, noise = contrast_of(values, plane.valid, lattice, plane.quantum * 0.15)
        if plane.valid is not None:
            heights *= plane.valid
        raised = np.flatnonzero(heights > _LOWEST)
        levels = np.zeros(heights.shape[1:], np.uint8)
        levels.flat[raised] = found = 1 + (
            _LEVELS_PER_E * np.log(heights.ravel()[raised] / _LOWEST)
        ).astype(np.uint8)
        order = raised[np.argsort(~found, kind="stable")]
        limits = (math.pi / 4 * smallest**2 / area, math.pi / 4 * largest**2 / area)
        sizes, misfits, peaks, upper, lower = threshold_shapes(levels, order, limits).T
        peaks, upper, lower = (
            _LOWEST * np.exp(level / _LEVELS_PER_E) for level in (peaks, upper, lower)
        )
        upper, lower = np.maximum(upper, _HALO * peaks), np.maximum(lower, _HALO * peaks)
        weights = sizes * area * np.exp(-((misfits / _ROUND) ** 2)) * (peaks > _SIGNIFICANT)
        weights *= (upper**_FOOT - lower**_FOOT) / peaks**_FOOT * (peaks * noise) ** _RELIEF
        parts.append(np.array([np.log2(sizes * area * 4 / math.pi) / 2, weights]))
        largest, smallest, steps = 2 * largest, largest, tuple(step / 2 for step in lattice.steps)
    return parts
