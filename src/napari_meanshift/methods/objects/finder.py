"""Finds objects of one diameter and polarity, frame after frame."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.resample import enlarge_labels
from napari_meanshift.methods.objects.background import contrast_of
from napari_meanshift.methods.objects.foreground import find_foreground
from napari_meanshift.methods.objects.lattice import Lattice
from napari_meanshift.methods.objects.selection import select
from napari_meanshift.methods.objects.signal import Signal, reduced
from napari_meanshift.methods.objects.splitting import Basins, Cells, find_basins, join_basins
from napari_meanshift.methods.smoothing.planes import ValueSpace, load_planes
from napari_meanshift.methods.smoothing.sweeps import run_filter, window_of
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Runs
from napari_meanshift.model.settings import Objects, Smoothing

# Lengths are in diameters.
_BLOCKS_ACROSS = 16
_BLUR = 0.04
_SPATIAL_BANDWIDTH = 0.12
_RANGE_BANDWIDTH = 2.0  # in deviations of the noise
_FILTER = Smoothing(max_iterations=1)
_CORE = 0.15  # blocks this deep in the foreground are inside, however dark
_ROUNDING = 0.3  # the noise that rounding to whole numbers adds
_STRICTNESS_RANGE = 16.0  # from the greatest sensitivity to the least
_SM = 0.3


class Candidates(NamedTuple):
    """What a frame shows by itself: its smoothed heights, their basins, and its noise."""

    heights: np.ndarray
    basins: Basins
    noise: float


class Found(NamedTuple):
    """The objects of a frame, with the plateau and the edge level of each from 0."""

    candidates: Candidates
    cells: Cells
    plateaus: np.ndarray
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
        self._noise, self._team = settings.noise, team
        self._strictness = _STRICTNESS_RANGE ** (0.5 - settings.sensitivity)
        self._before: Cells | None = None

    def look(self, signal: Signal) -> Candidates:
        """Flatten and smooth a frame, and divide its foreground among modes."""
        lattice = self.lattice
        values, valid, _ = reduced(signal, lattice)
        gain = lattice.noise_gain(_BLUR)
        heights, noise = contrast_of(
            lattice.blur(values * self.sign, _BLUR),
            valid,
            lattice,
            _ROUNDING * signal.quantum * gain,
            None if self._noise is None else self._noise * gain,
        )
        heights = self._filtered(heights)
        foreground = find_foreground(heights, valid, lattice, self._strictness**0.5)
        self._team.check()
        return Candidates(heights, find_basins(heights, foreground, lattice), noise / gain)

    def decide(self, candidates: Candidates) -> Found:
        """Form the next frame's objects, with those of the last in mind."""
        heights, basins, _ = candidates
        cells = join_basins(basins, self.lattice, self._before)
        chosen, plateaus, edges = select(
            cells, heights, basins.inside, self.lattice, self._strictness, self._before
        )
        kept = np.append(0, np.flatnonzero(chosen))
        numbers = (np.cumsum(chosen) * chosen).astype(np.int32)
        cells = Cells(numbers.take(cells.labels), cells.moments[kept], cells.established[kept])
        if len(kept) > 1:
            self._before = cells
        return Found(candidates, cells, plateaus[kept], edges[kept])

    def outline(self, found: Found, valid: np.ndarray | None) -> Runs:
        """Trace each object at its own edge level, at full size."""
        (heights, basins, _), labels = found.candidates, found.cells.labels
        claimed = np.flatnonzero(labels.ravel() > 0)
        owners = labels.take(claimed)
        above = (heights.take(claimed) - found.edges.take(owners)) / found.plateaus.take(owners)
        above = np.clip(above, -0.5, 0.5)
        if _SM:
            near = self.lattice.blur(basins.inside.astype(np.float32), 0.08)
            above += _SM * (near.take(claimed) - 0.5)
        margins = np.full(labels.size, -0.5, np.float32)
        margins[claimed] = np.maximum(above, np.where(basins.depths.take(claimed) > _CORE, 0.2, -1))
        counted = np.empty(0, bool) if valid is None else valid.ravel()
        factors = self.lattice.factors
        return Runs(
            *enlarge_labels(labels, margins.reshape(labels.shape), factors, self._shape, counted)
        )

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
