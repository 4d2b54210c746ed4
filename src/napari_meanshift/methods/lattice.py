"""A grid of blocks, with filters whose sizes are given in a unit of the caller's choice.

For Objects that unit is a diameter, and for Regions a pixel along X.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.neighborhood import GREATEST, LEAST, SUM, combine_neighbors
from napari_meanshift.kernels.resample import block_means, enlarge
from napari_meanshift.model.tiling import Box, Triple, triple

_Footprint = tuple[np.ndarray, np.ndarray]

_NARROWEST_BLUR = 0.3  # in blocks; a narrower one changes next to nothing


class Lattice(NamedTuple):
    """Blocks of a finer grid.

    Attributes
    ----------
    factors
        The ZYX size of a block, in pixels of the finer grid.
    shape
        The number of blocks along each axis.
    steps
        The sides of a block in units, and infinite along an axis of length one.

    """

    factors: Triple
    shape: Triple
    steps: tuple[float, float, float]

    @classmethod
    def over(cls, shape: tuple[int, ...], steps: tuple[float, ...], across: float) -> "Lattice":
        """Group pixels with sides `steps` so that a unit spans about `across` blocks."""
        axes = []
        for length, step in zip(shape, steps, strict=True):
            factor = min(max(round(1 / (across * step)), 1), length)
            blocks = -(-length // factor)
            axes.append((factor, blocks, step * factor if blocks > 1 else math.inf))
        return cls(*zip(*axes, strict=True))

    @property
    def dimensions(self) -> int:
        """The number of axes that are longer than one block."""
        return sum(map(math.isfinite, self.steps))

    @property
    def sides(self) -> np.ndarray:
        """The `steps`, with zero for infinity."""
        return np.array([step if math.isfinite(step) else 0.0 for step in self.steps])

    @property
    def typical_size(self) -> float:
        """The blocks in a ball one unit across, as far as the grid can hold it."""
        spans = np.minimum(1 / np.array(self.steps), self.shape)
        return float(
            (1, 1, math.pi / 4, math.pi / 6)[self.dimensions] * np.maximum(spans, 1).prod()
        )

    def one_plane(self) -> "Lattice":
        """Return the blocks of a single YX plane."""
        return self._replace(shape=(1, *self.shape[1:]), steps=(math.inf, *self.steps[1:]))

    def flattened(self, factor: float) -> "Lattice":
        """Return the same blocks, with filters that reach so many times less far along Z."""
        return self._replace(steps=(self.steps[0] * factor, *self.steps[1:]))

    def within(self, box: Box) -> "Lattice":
        """Return the blocks of a box."""
        return self._replace(shape=box.shape)

    def covering(self, finer: Box) -> Box:
        """Return the blocks that hold a box of the finer grid."""
        low, high = np.array(finer)
        return Box(triple(low // self.factors), triple(-(-high // self.factors)))

    def covered(self, box: Box, shape: Triple) -> Box:
        """Return what a box of blocks holds of the finer grid, which has that `shape`."""
        return Box(*map(triple, np.multiply(box, self.factors))).overlap(Box.of(shape))

    def means(self, finer: np.ndarray, offset: float = 0.0) -> np.ndarray:
        """Average a volume on the finer grid over each block, less `offset`."""
        frozen = finer.view()
        frozen.flags.writeable = False  # as frames are; Numba compiles for each kind
        return block_means(frozen, self.factors, offset)

    def enlarge(self, volume: np.ndarray, shape: Triple) -> np.ndarray:
        """Interpolate a volume back to the finer grid, which has that `shape`."""
        return enlarge(volume, self.factors, shape)

    def blur(self, volume: np.ndarray, sigma: float) -> np.ndarray:
        """Apply a Gaussian."""
        for axis, step in enumerate(self.steps):
            offsets, weights = _bell(axis, sigma / step if volume.shape[axis] > 1 else 0.0)
            if len(weights) > 1:
                volume = combine_neighbors(volume, offsets, weights, SUM)
        return volume

    def dilate(self, volume: np.ndarray, radius: float) -> np.ndarray:
        """Take the greatest value in a ball."""
        return combine_neighbors(volume, *_ball(self.steps, radius), GREATEST)

    def erode(self, volume: np.ndarray, radius: float) -> np.ndarray:
        """Take the least value in a ball."""
        return combine_neighbors(volume, *_ball(self.steps, radius), LEAST)

    def open_box(self, volume: np.ndarray, radius: float) -> np.ndarray:
        """Remove the peaks that a box does not fit into. Slopes carry on beyond the sides."""
        lows = self.continued(self._in_box(volume, radius, LEAST), radius)
        return np.asarray(np.minimum(self.cropped(self._in_box(lows, radius, GREATEST)), volume))

    def continued(self, volume: np.ndarray, radius: float) -> np.ndarray:
        """Extend Y and X by `radius`, uphill where the volume rises steadily to a side."""
        for axis in (1, 2):
            volume = _continued(volume, axis, round(radius / self.steps[axis]))
        return volume

    def cropped(self, volume: np.ndarray) -> np.ndarray:
        """Undo `continued`."""
        _, y, x = (np.subtract(volume.shape, self.shape) // 2).tolist()
        return volume[:, y : y + self.shape[1], x : x + self.shape[2]]

    def span(self, volume: np.ndarray, radius: float) -> np.ndarray:
        """Take the range of the values in a box."""
        return np.asarray(
            self._in_box(volume, radius, GREATEST) - self._in_box(volume, radius, LEAST)
        )

    def _in_box(self, volume: np.ndarray, radius: float, operation: int) -> np.ndarray:
        for axis, step in enumerate(self.steps):
            if reach := round(radius / step):
                volume = combine_neighbors(volume, *_line(axis, reach), operation)
        return volume

    def depth(self, inside: np.ndarray, limit: float) -> np.ndarray:
        """Measure each pixel's distance to the nearest that is not `inside`, up to a limit."""
        squared = inside * np.float32(limit**2)
        for axis, step in enumerate(self.steps):
            if reach := int(limit / step):
                offsets, _ = _line(axis, reach)
                costs = ((offsets[:, axis] * step) ** 2).astype(np.float32)
                squared = combine_neighbors(squared, offsets, costs, LEAST)
        return np.asarray(np.sqrt(squared))


def _continued(volume: np.ndarray, axis: int, reach: int) -> np.ndarray:
    if not 0 < 2 * reach < volume.shape[axis]:
        return volume
    lines = volume.swapaxes(axis, 0)
    shares = np.arange(1, reach + 1, dtype=np.float32).reshape(-1, 1, 1) / reach
    first, last = (
        end + shares * np.maximum(np.minimum(end - near, near - far), 0)
        for end, near, far in (side[: 2 * reach + 1 : reach] for side in (lines, lines[::-1]))
    )
    return np.ascontiguousarray(np.concatenate([first[::-1], lines, last]).swapaxes(0, axis))


@lru_cache(maxsize=256)
def _line(axis: int, reach: int) -> _Footprint:
    offsets = np.zeros((2 * reach + 1, 3), np.int64)
    offsets[:, axis] = np.arange(-reach, reach + 1)
    return offsets, np.zeros(len(offsets), np.float32)


@lru_cache(maxsize=256)
def _bell(axis: int, sigma: float) -> _Footprint:
    offsets, _ = _line(axis, math.ceil(2.5 * sigma) if sigma > _NARROWEST_BLUR else 0)
    weights = np.exp(-0.5 * (offsets[:, axis] / max(sigma, _NARROWEST_BLUR)) ** 2)
    return offsets, (weights / weights.sum()).astype(np.float32)


@lru_cache(maxsize=256)
def _ball(steps: tuple[float, ...], radius: float) -> _Footprint:
    sides = np.minimum(steps, 2 * radius)
    reach = (radius / sides).astype(np.int64)
    offsets = np.argwhere(np.ones(2 * reach + 1)) - reach
    offsets = np.ascontiguousarray(offsets[np.linalg.norm(offsets * sides, axis=1) <= radius])
    return offsets, np.zeros(len(offsets), np.float32)
