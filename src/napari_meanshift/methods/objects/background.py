"""Takes the slowly varying background out of a signal, and measures its noise."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.objects.noise import Noise, measure_noise
from napari_meanshift.methods.objects.signal import Signal, averaged, filled
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.mosaic import Mosaic

# Lengths are in diameters.
_BLOCKS_ACROSS = 4
_WIDEST_CLUMP = 1.2  # as a radius; whatever a box of this size fits into is background
_SPATIAL_BANDWIDTH = 0.75
_RANGE_BANDWIDTH = 1.0  # in deviations of the noise
_SLOPE = 0.3
_STEPS = 3
_LEAST_SUPPORT = 0.02
_LEAST_NOISE = 5e-4  # of the greatest contrast, so that clean data has a scale too
_LEEWAY = 1e9  # a given noise further than this factor from the least is lost in float32

FLOOR_REACH = 2 * _WIDEST_CLUMP + 2.5 * _SPATIAL_BANDWIDTH / 1.5
LEVEL_REACH = FLOOR_REACH + _WIDEST_CLUMP + _STEPS * 2.5 * _SPATIAL_BANDWIDTH


class Contrast(NamedTuple):
    """Heights above the background in deviations of the noise, and that noise."""

    heights: np.ndarray
    noise: Noise


class NoiseLimits(NamedTuple):
    """The least deviation that the noise can have, and the one that the user gave."""

    least: float
    given: float | None = None

    def measure(
        self,
        blocks: Frame | Mosaic,
        heights_at: Callable[[np.ndarray], np.ndarray],
        lattice: Lattice,
        contrast: float,
    ) -> Noise:
        """Measure heights above the floor. The deviation is 0 if the frame is flat."""
        least = max(self.least, _LEAST_NOISE * contrast)
        if not least > np.finfo(np.float32).tiny:
            return Noise(0.0)
        noise = measure_noise(blocks, heights_at, lattice.steps[2], least)
        if self.given is None:
            return noise
        return noise._replace(deviation=min(max(self.given, least / _LEEWAY), least * _LEEWAY))


class Background(NamedTuple):
    """Coarse blocks, their means, the floor beneath those, and how far valid ones rise above it."""

    coarse: Lattice
    means: np.ndarray
    floor: np.ndarray
    contrasts: np.ndarray

    @classmethod
    def of(cls, averages: Signal, coarse: Lattice) -> "Background":
        """Take off whatever is narrower than a clump."""
        means = filled(averages).values
        # Filters repeat the frame's edge, so the top of a slope would stand out there as a ridge.
        floor = coarse.continued(coarse.open_box(means, _WIDEST_CLUMP), _WIDEST_CLUMP)
        floor = np.ascontiguousarray(coarse.cropped(coarse.blur(floor, _SPATIAL_BANDWIDTH / 1.5)))
        counted = True if averages.valid is None else averages.valid
        return cls(coarse, means, floor, (means - floor) * counted)

    def level(self, deviation: float) -> np.ndarray:
        """Find the lowest mode of the values nearby, by mean shift from the floor."""
        coarse, means, level, _ = self
        # The box cuts the top off a hill of illumination, by an amount that its slopes foretell.
        bandwidth = _RANGE_BANDWIDTH * deviation + _SLOPE * coarse.span(level, _WIDEST_CLUMP)
        for _step in range(_STEPS):
            excess = means - level
            near = (excess < bandwidth).astype(np.float32)
            support = coarse.blur(near, _SPATIAL_BANDWIDTH) + _LEAST_SUPPORT
            level = level + coarse.blur(near * excess, _SPATIAL_BANDWIDTH) / support
        return level


def background_lattice(lattice: Lattice) -> Lattice:
    """Group a lattice's blocks into those that the background is found on."""
    return Lattice.over(lattice.shape, lattice.steps, _BLOCKS_ACROSS)


def contrast_of(blocks: Signal, lattice: Lattice, limits: NoiseLimits) -> Contrast:
    """Flatten a whole frame of blocks."""
    values, valid, _ = blocks
    coarse = background_lattice(lattice)
    background = Background.of(averaged(blocks, coarse, 0.0), coarse)
    heights = values - coarse.enlarge(background.floor, lattice.shape)
    frame = Frame(0, values[..., np.newaxis], valid, None)
    noise = limits.measure(frame, heights.take, lattice, float(background.contrasts.max()))
    if not noise.deviation:
        return Contrast(np.zeros_like(values), noise)
    heights = values - coarse.enlarge(background.level(noise.deviation), lattice.shape)
    heights /= noise.deviation
    return Contrast(heights, noise)
