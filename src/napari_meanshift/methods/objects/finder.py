"""Finds objects of one diameter and polarity, frame after frame."""

import math
from dataclasses import dataclass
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
from napari_meanshift.methods.smoothing.method import smooth_frame
from napari_meanshift.methods.smoothing.plan import Plan
from napari_meanshift.methods.smoothing.planes import ValueSpace
from napari_meanshift.methods.smoothing.sweeps import window_of
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Runs
from napari_meanshift.model.settings import Objects, Smoothing
from napari_meanshift.model.tiling import Triple, triple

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


class Search(NamedTuple):
    """What the data and the settings fix, whatever the diameter and polarity."""

    shape: Triple
    voxel_shape: tuple[float, float, float]
    channels: list[int]
    noise: float | None
    strictness: float

    @classmethod
    def of(cls, settings: Objects, image: Image) -> "Search":
        """Check the settings against an image."""
        channels = channel_indices(settings.channels, image)
        strictness = _STRICTNESS_RANGE ** (0.5 - settings.sensitivity)
        shape = triple(image.shape_of("ZYX"))
        return cls(shape, image.voxel_shape, channels, settings.noise, strictness)


@dataclass
class Memory:
    """The last objects seen, who found them, and the typical one's step in the data's units."""

    finder: "Finder | None" = None
    cells: Cells | None = None
    brightness: float = 0.0


class Finder(NamedTuple):
    """Three steps for each frame, of which only `decide` must see the frames in order."""

    search: Search
    lattice: Lattice
    diameter: float
    sign: int

    @classmethod
    def of(cls, search: Search, diameter: float, sign: int) -> "Finder":
        """Choose the blocks that suit a diameter."""
        steps = tuple(side / diameter for side in search.voxel_shape)
        return cls(search, Lattice.over(search.shape, steps, _BLOCKS_ACROSS), diameter, sign)

    def look(self, frame: Frame, team: Team) -> Candidates:
        """Flatten and smooth a frame, and divide its foreground among modes."""
        lattice, signal = self.lattice, signal_of(frame, self.search.channels, self.sign)
        values, valid, _ = reduced(signal, lattice)
        gain = 1 / math.sqrt(math.prod(lattice.factors))  # of white noise, by averaging blocks
        unfiltered, noise = contrast_of(
            values if self.sign > 0 else -values,
            valid,
            lattice,
            _ROUNDING * signal.quantum * gain,
            None if self.search.noise is None else self.search.noise * gain,
        )
        heights = self._filtered(unfiltered, team)
        foreground = find_foreground(
            heights, valid, lattice, self.search.strictness**0.5, noise.glowing
        )
        team.check()
        basins = find_basins(heights, foreground, lattice)
        return Candidates(heights, unfiltered, basins, Noise(noise.deviation / gain, noise.grain))

    def decide(self, candidates: Candidates, memory: Memory) -> Found:
        """Form the next frame's objects, with those of the last in mind."""
        if memory.finder != self:
            memory.finder, memory.cells, memory.brightness = self, None, 0.0
        heights, unfiltered, basins, noise = candidates
        cells = join_basins(basins, self.lattice, memory.cells)
        measures = measure(cells, basins.inside, heights, unfiltered, noise.grain)
        demands = np.full(len(cells.moments), self.search.strictness)
        if memory.cells is not None:
            demands[memory.cells.at(cells.moments) > 0] /= _BENEFIT
        expected = _FADING * memory.brightness / (noise.deviation or 1)
        chosen, typical = select(cells, measures, self.lattice, demands, expected)

        kept = np.append(0, np.flatnonzero(chosen))
        numbers = (np.cumsum(chosen) * chosen).astype(np.int32)
        cells = Cells(numbers.take(cells.labels), cells.moments[kept], cells.established[kept])
        if len(kept) > 1:
            memory.cells, memory.brightness = cells, max(typical, expected) * noise.deviation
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
        return Runs(*enlarge_labels(*coarse, self.search.shape, counted))

    def _filtered(self, heights: np.ndarray, team: Team) -> np.ndarray:
        """Apply the mean-shift filter, which averages noise away but keeps every strong edge."""
        bandwidths = tuple(max(_SPATIAL_BANDWIDTH / step, 1e-3) for step in self.lattice.steps)
        window = window_of(_FILTER, bandwidths, heights.shape)
        space = ValueSpace(np.zeros(1), np.full(1, _RANGE_BANDWIDTH), is_luv=False)
        values = heights[..., np.newaxis]
        values.flags.writeable = False
        planes = smooth_frame(Frame(0, values, None, None), Plan(window, space, {}), _FILTER, team)
        return np.ascontiguousarray(planes.pixels[..., 0] * _RANGE_BANDWIDTH)
