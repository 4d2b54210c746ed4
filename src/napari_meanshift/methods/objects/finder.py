"""Finds objects of one diameter and polarity, frame after frame."""

import math
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.margins import Outlines, outline_margins
from napari_meanshift.kernels.moments import ellipsoids, misfits
from napari_meanshift.kernels.resample import enlarge_labels
from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.objects.background import NoiseLimits, contrast_of
from napari_meanshift.methods.objects.foreground import Bodies, detail_cap, tidied
from napari_meanshift.methods.objects.noise import Noise
from napari_meanshift.methods.objects.selection import Evidence, Samples, jumps_of, measure, select
from napari_meanshift.methods.objects.signal import (
    TEXTURE,
    Blend,
    Signal,
    brightened,
    channel_indices,
    filled,
)
from napari_meanshift.methods.objects.splitting import (
    Basins,
    Cells,
    find_basins,
    join_basins,
    relief_of,
)
from napari_meanshift.methods.smoothing.method import smooth_frame
from napari_meanshift.methods.smoothing.plan import Plan
from napari_meanshift.methods.smoothing.planes import ValueSpace
from napari_meanshift.methods.smoothing.sweeps import window_of
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.partition import Runs
from napari_meanshift.model.settings import Objects, Smoothing
from napari_meanshift.model.tiling import Box, Triple, triple

Remembered = TypeVar("Remembered")

# Lengths are in diameters.
_BLOCKS_ACROSS = 16
_SPATIAL_BANDWIDTH = 0.12
_SMOOTH_PART = 0.2  # the radius of what is closed over in a textured cell
_LIFT = 1.0  # the deviations by which that raises the noise
_RANGE_BANDWIDTH = 3.0  # in deviations of the noise
_FILTER = Smoothing(max_iterations=1)
_PULL, _ROUND = 1.3, 0.08  # towards an object's ellipsoid; it is 1 / e as strong at this misfit
_ROUNDING = 0.3  # the noise that rounding to whole numbers adds
_STRICTNESS_RANGE = 16.0  # from the greatest sensitivity to the least
_BENEFIT = 2.0  # of the doubt, for what was an object a frame ago
_FADING = 0.7  # how far the typical brightness is believed to fall from one frame to the next


class Candidates(NamedTuple):
    """What a frame shows by itself: filtered heights, cores, basins, samples and noise."""

    heights: np.ndarray
    is_core: np.ndarray
    basins: Basins
    samples: Samples
    noise: Noise


class Choice(NamedTuple):
    """The labels that are objects, and the evidence and edge of each of those from 0."""

    kept: np.ndarray
    evidence: Evidence
    edges: np.ndarray

    def numbers(self, count: int) -> np.ndarray:
        """Give each of so many labels its object's number, or 0."""
        numbers = np.zeros(count, np.int32)
        numbers[self.kept] = np.arange(len(self.kept))
        return numbers


class Found(NamedTuple):
    """The objects of a frame, with their rims."""

    labels: np.ndarray
    choice: Choice


class Search(NamedTuple):
    """What the data and the settings fix, whatever the diameter and polarity."""

    shape: Triple
    voxel_shape: tuple[float, float, float]
    channels: list[int]
    noise: float | None
    strictness: float
    scale: float = 1.0  # from the data's units to the signal's

    @classmethod
    def of(cls, settings: Objects, image: Image) -> "Search":
        """Check the settings against an image."""
        channels = channel_indices(settings.channels, image)
        strictness = _STRICTNESS_RANGE ** (0.5 - settings.sensitivity)
        shape = triple(image.shape_of("ZYX"))
        return cls(shape, image.voxel_shape, channels, settings.noise, strictness)

    def blend(self, frame: Frame | Mosaic, sign: int) -> Blend:
        """Weigh a frame's channels."""
        return Blend.of(frame, self.channels, sign, self.scale)


@dataclass
class Memory(Generic[Remembered]):
    """The last objects seen, who found them, and the typical one's step in the data's units."""

    finder: "Finder | None" = None
    cells: Remembered | None = None
    brightness: float = 0.0

    def pass_to(self, finder: "Finder") -> None:
        """Forget what another finder saw."""
        if self.finder != finder:
            self.finder, self.cells, self.brightness = finder, None, 0.0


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
        # A single pixel has no texture.
        across = min(_BLOCKS_ACROSS, diameter / 2) if sign == TEXTURE else _BLOCKS_ACROSS
        return cls(search, Lattice.over(search.shape, steps, across), diameter, sign)

    @property
    def gain(self) -> float:
        """The share of white noise that is left when blocks are averaged."""
        return 1 / math.sqrt(math.prod(self.lattice.factors))

    @property
    def filter_reach(self) -> float:
        """How far `filtered` looks."""
        return _SPATIAL_BANDWIDTH + 2 * _SMOOTH_PART * (self.sign == TEXTURE)

    def noise_limits(self, quantum: float) -> NoiseLimits:
        """Say what is known of the noise of blocks, given the signal's smallest step."""
        given = self.search.noise and self.search.noise * self.search.scale
        return NoiseLimits(_ROUNDING * quantum * self.gain, given and given * self.gain)

    def look(self, signal: Signal, team: Team) -> Candidates:
        """Flatten and smooth a frame, and divide its foreground among modes."""
        lattice = self.lattice
        blocks = filled(brightened(signal, lattice, signal.offset, self.sign))
        unfiltered, noise = contrast_of(blocks, lattice, self.noise_limits(signal.quantum))
        heights = self.filtered(unfiltered, team)
        bodies = self.bodies(heights)
        cap = detail_cap([bodies.summits(blocks.valid)])
        foreground = bodies.threshold(heights, cap, noise.glowing)
        inside = tidied(foreground.inside, blocks.valid, lattice)
        team.check()
        relief = relief_of(heights, foreground._replace(inside=inside), lattice)
        basins = find_basins(relief.heights, inside)
        noise = noise._replace(deviation=noise.deviation / self.gain)
        samples = Samples.of(basins.labels > 0, heights, inside, jumps_of(unfiltered))
        return Candidates(heights, relief.is_core, basins, samples, noise)

    def bodies(self, heights: np.ndarray) -> Bodies:
        """Begin the search for plateaus."""
        return Bodies.of(heights, self.lattice, self.search.strictness**0.5)

    def decide(self, candidates: Candidates, memory: Memory[Cells]) -> Found:
        """Form the next frame's objects, with those of the last in mind."""
        memory.pass_to(self)
        cells = join_basins(candidates.basins, self.lattice, memory.cells)
        evidence = self.assess(cells, candidates.samples, candidates.noise, memory.cells)
        choice = self.choose(evidence, candidates.noise, memory)
        labels = choice.numbers(len(evidence.moments)).take(cells.labels)
        if len(choice.kept) > 1:
            memory.cells = Cells(labels, choice.evidence.moments, choice.evidence.established)
        return Found(labels, choice)

    def assess(
        self, cells: Cells, samples: Samples, noise: Noise, before: Cells | None
    ) -> Evidence:
        """Measure what may be objects."""
        measures = measure(cells, samples, noise.grain)
        demands = np.full(len(cells.moments), self.search.strictness)
        if before is not None:
            demands[before.at(cells.moments) > 0] /= _BENEFIT
        return Evidence(cells.moments, cells.established, demands, measures)

    def choose(self, evidence: Evidence, noise: Noise, memory: Memory[Remembered]) -> Choice:
        """Select a whole frame's objects, in the scan order of their centres."""
        expected = _FADING * memory.brightness / (noise.deviation or 1)
        is_chosen, typical = select(evidence, self.lattice, expected)
        chosen = np.flatnonzero(is_chosen)
        if len(chosen):
            memory.brightness = max(typical, expected) * noise.deviation
        z, y, x = (evidence.moments[chosen, 1:4] / evidence.moments[chosen, :1]).T
        kept = np.append(0, chosen[np.lexsort((x, y, z))])
        evidence = evidence.where(kept)
        return Choice(kept, evidence, evidence.measures.edges(typical, noise.glowing))

    def outlines(self, evidence: Evidence, edges: np.ndarray) -> Outlines:
        """Describe where the outline of each object lies."""
        is_volume = self.lattice.shape[0] > 1
        centers, covariances = ellipsoids(evidence.moments)
        precisions = np.linalg.inv(covariances * (5 if is_volume else 4))
        pulls = _PULL * np.exp(-((misfits(evidence.moments, is_volume) / _ROUND) ** 2))
        return Outlines(edges, evidence.measures.plateaus, centers, precisions, pulls)

    def margins(self, found: Found, candidates: Candidates) -> np.ndarray:
        """Give each block's height above its object's edge, as a share of the plateau."""
        outlines = self.outlines(found.choice.evidence, found.choice.edges)
        return outline_margins(found.labels, candidates.heights, candidates.is_core, outlines)

    def trace(
        self, labels: np.ndarray, margins: np.ndarray, box: Box, valid: np.ndarray | None
    ) -> Runs:
        """Outline objects at full size, in a box of pixels that counts from the first block."""
        counted = np.empty(0, bool) if valid is None else valid.ravel()
        factors = self.lattice.factors
        return Runs(*enlarge_labels(labels, margins, factors, box.shape, counted, box.low))

    def filtered(self, heights: np.ndarray, team: Team) -> np.ndarray:
        """Apply the mean-shift filter, which averages noise away but keeps every strong edge."""
        bandwidths = tuple(max(_SPATIAL_BANDWIDTH / step, 1e-3) for step in self.lattice.steps)
        window = window_of(_FILTER, bandwidths, heights.shape)
        space = ValueSpace(np.zeros(1), np.full(1, _RANGE_BANDWIDTH), is_luv=False)
        values = heights[..., np.newaxis]
        values.flags.writeable = False
        planes = smooth_frame(Frame(0, values, None, None), Plan(window, space, {}), _FILTER, team)
        heights = np.ascontiguousarray(planes.pixels[..., 0] * _RANGE_BANDWIDTH)
        if self.sign != TEXTURE:
            return heights
        plane = self.lattice.one_plane()
        closed = plane.erode(plane.dilate(heights, _SMOOTH_PART), _SMOOTH_PART)
        return np.asarray(closed - _LIFT)
