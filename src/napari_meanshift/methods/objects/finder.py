"""Finds objects of one diameter and polarity, frame after frame."""

import math
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.margins import Outlines, outline_margins
from napari_meanshift.kernels.moments import ellipsoids, misfits
from napari_meanshift.kernels.resample import enlarge_labels
from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.objects.background import contrast_of
from napari_meanshift.methods.objects.foreground import find_foreground
from napari_meanshift.methods.objects.noise import Noise
from napari_meanshift.methods.objects.selection import Measures, measure, select
from napari_meanshift.methods.objects.signal import channel_indices, reduced, signal_of
from napari_meanshift.methods.objects.splitting import Basins, Cells, find_basins, join_basins
from napari_meanshift.methods.smoothing.planes import ValueSpace, load_planes
from napari_meanshift.methods.smoothing.sweeps import run_filter, window_of
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Runs
from napari_meanshift.model.settings import Objects, Smoothing

# Lengths are in diameters.
_BLOCKS_ACROSS = 16
_SPATIAL_BANDWIDTH = 0.12
_RANGE_BANDWIDTH = 3.0  # in deviations of the noise
_FILTER = Smoothing(max_iterations=1)
_CORE = 0.15  # blocks this deep in the foreground are inside, however dark
_PULL, _ROUND = 1.3, 0.08  # towards an object's ellipsoid; it is 1 / e as strong at this misfit
_ROUNDING = 0.3  # the noise that rounding to whole numbers adds
_STRICTNESS_RANGE = 16.0  # from the greatest sensitivity to the least
_BENEFIT = 2.0  # of the doubt, for what was an object a frame ago
_FADING = 0.7  # how far the typical brightness is believed to fall from one frame to the next


class Candidates(NamedTuple):
    """What a frame shows by itself: heights after and before the filter, basins, and noise."""

    heights: np.ndarray
    unfiltered: np.ndarray
    basins: Basins
    noise: Noise


class Found(NamedTuple):
    """The objects of a frame, with the measures and the height of the outline of each from 0."""

    candidates: Candidates
    cells: Cells
    measures: Measures
    edges: np.ndarray


class Finder:
    """Three steps for each frame, of which only `decide` must see the frames in order."""

    def __init__(
        self, diameter: float, sign: int, settings: Objects, image: Image, team: Team
    ) -> None:
        self.diameter, self.sign = diameter, sign
        self._shape = image.size("Z"), image.size("Y"), image.size("X")
        steps = tuple(side / diameter for side in image.voxel_shape)
        self.lattice = Lattice.over(self._shape, steps, _BLOCKS_ACROSS)
        self._channels = channel_indices(settings.channels, image)
        self._noise, self._team = settings.noise, team
        self._strictness = _STRICTNESS_RANGE ** (0.5 - settings.sensitivity)
        self._before: Cells | None = None
        self._brightness = 0.0  # of the typical object before, in the units of the data

    def look(self, frame: Frame) -> Candidates:
        """Flatten and smooth a frame, and divide its foreground among modes."""
        lattice, signal = self.lattice, signal_of(frame, self._channels, self.sign)
        values, valid, _ = reduced(signal, lattice)
        gain = 1 / math.sqrt(math.prod(lattice.factors))  # of white noise, by averaging blocks
        unfiltered, noise = contrast_of(
            values if self.sign > 0 else -values,
            valid,
            lattice,
            _ROUNDING * signal.quantum * gain,
            None if self._noise is None else self._noise * gain,
        )
        heights = self._filtered(unfiltered)
        foreground = find_foreground(heights, valid, lattice, self._strictness**0.5, noise.glowing)
        self._team.check()
        basins = find_basins(heights, foreground, lattice)
        return Candidates(heights, unfiltered, basins, Noise(noise.deviation / gain, noise.grain))

    def decide(self, candidates: Candidates) -> Found:
        """Form the next frame's objects, with those of the last in mind."""
        heights, unfiltered, basins, noise = candidates
        cells = join_basins(basins, self.lattice, self._before)
        measures = measure(cells, basins.inside, heights, unfiltered, noise.grain)
        demands = np.full(len(cells.moments), self._strictness)
        if self._before is not None:
            demands[self._before.at(cells.moments) > 0] /= _BENEFIT
        expected = _FADING * self._brightness / (noise.deviation or 1)
        chosen, typical = select(cells, measures, self.lattice, demands, expected)

        kept = np.append(0, np.flatnonzero(chosen))
        numbers = (np.cumsum(chosen) * chosen).astype(np.int32)
        cells = Cells(numbers.take(cells.labels), cells.moments[kept], cells.established[kept])
        if len(kept) > 1:
            self._before, self._brightness = cells, max(typical, expected) * noise.deviation
        measures = Measures(*(column[kept] for column in measures))
        return Found(candidates, cells, measures, measures.edges(typical, noise.glowing))

    def margins(self, found: Found) -> np.ndarray:
        """Give each block's height above its object's edge, as a share of the plateau."""
        candidates, (labels, moments, _), measures, edges = found
        is_volume = self.lattice.shape[0] > 1
        centers, covariances = ellipsoids(moments)
        precisions = np.linalg.inv(covariances * (5 if is_volume else 4))
        pulls = _PULL * np.exp(-((misfits(moments, is_volume) / _ROUND) ** 2))
        outlines = Outlines(edges, measures.plateaus, centers, precisions, pulls)
        return outline_margins(
            labels, candidates.heights, candidates.basins.depths > _CORE, outlines
        )

    def outline(self, found: Found, valid: np.ndarray | None) -> Runs:
        """Trace each object at its own edge level, at full size."""
        counted = np.empty(0, bool) if valid is None else valid.ravel()
        coarse = found.cells.labels, self.margins(found), self.lattice.factors
        return Runs(*enlarge_labels(*coarse, self._shape, counted))

    def _filtered(self, heights: np.ndarray) -> np.ndarray:
        """Apply the mean-shift filter, which averages noise away but keeps every strong edge."""
        bandwidths = tuple(max(_SPATIAL_BANDWIDTH / step, 1e-3) for step in self.lattice.steps)
        window = window_of(_FILTER, bandwidths, heights.shape)
        space = ValueSpace(np.zeros(1), np.full(1, _RANGE_BANDWIDTH), is_luv=False)
        values = heights[..., np.newaxis]
        values.flags.writeable = False
        planes = load_planes(Frame(0, values, None, None), space, window.reach, self._team)
        filtered = run_filter(planes, window, _FILTER, self._team).pixels[..., 0]
        return np.ascontiguousarray(filtered * _RANGE_BANDWIDTH)
