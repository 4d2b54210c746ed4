"""Boxes of a frame, and the grid of tiles in which a large frame is worked on."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from napari_meanshift.model.image import Image

Triple = tuple[int, int, int]

WHOLE_PIXELS = 1 << 23  # the largest frame that is not tiled; 4K video just fits
TILE_PIXELS = 1 << 22
_USUAL_CHANNELS = 4  # with more, both limits shrink in step


class Box(NamedTuple):
    """The pixels from `low` up to `high` along Z, Y and X."""

    low: Triple
    high: Triple

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> "Box":
        """Cover a whole frame."""
        return cls((0, 0, 0), triple(shape))

    @property
    def shape(self) -> Triple:
        """The lengths of its sides."""
        return triple([high - low for low, high in zip(*self, strict=True)])

    @property
    def slices(self) -> tuple[slice, ...]:
        """Its index into the frame."""
        return tuple(map(slice, self.low, self.high))

    def inside(self, outer: "Box") -> tuple[slice, ...]:
        """Return its index into an array that covers `outer`."""
        return Box(*(triple(np.subtract(corner, outer.low)) for corner in self)).slices

    def overlap(self, other: "Box") -> "Box":
        """Return what two boxes that meet have in common."""
        return Box(
            triple(np.maximum(self.low, other.low)), triple(np.minimum(self.high, other.high))
        )

    def grown(self, halo: int | tuple[int, ...], shape: tuple[int, ...]) -> "Box":
        """Add a halo, as far as a frame of that `shape` goes."""
        wider = Box(triple(np.subtract(self.low, halo)), triple(np.add(self.high, halo)))
        return wider.overlap(Box.of(shape))

    def positions(self, within: np.ndarray, shape: Triple) -> np.ndarray:
        """Turn flat positions in it into flat positions in a frame of that `shape`."""
        places = np.add(np.unravel_index(within, self.shape), np.array(self.low)[:, np.newaxis])
        return np.asarray(np.ravel_multi_index(tuple(places), shape))

    def halves(self, axis: int) -> tuple["Box", "Box"]:
        """Cut it in two along Z (0), Y (1) or X (2)."""
        first_high, second_low = list(self.high), list(self.low)
        first_high[axis] = second_low[axis] = (self.low[axis] + self.high[axis]) // 2
        return Box(self.low, triple(first_high)), Box(triple(second_low), self.high)


class Tiling(NamedTuple):
    """A ZYX `shape` cut into tiles with the given `sides`, which are numbered in scan order."""

    shape: Triple
    sides: Triple

    @classmethod
    def of(cls, image: Image) -> "Tiling":
        """Give the tiles of an image's frames, which depend on neither chunks nor machine."""
        shape = image.shape_of("ZYX")
        if not is_large(image):
            return cls(triple(shape), triple(shape))
        return cls.fitting(shape, image.voxel_shape, _scaled(TILE_PIXELS, image))

    @classmethod
    def fitting(cls, shape: tuple[int, ...], voxel: tuple[float, ...], pixels: int) -> "Tiling":
        """Choose physically compact tiles of at most so many `pixels`, by halving powers of two."""
        sides = np.array([1 << (length - 1).bit_length() for length in shape])
        while math.prod(np.minimum(sides, shape).tolist()) > max(pixels, 1):
            sides[np.argmax((sides > 1) * np.minimum(sides, shape) * np.array(voxel))] //= 2
        return cls(triple(shape), triple(np.minimum(sides, shape)))

    @property
    def grid(self) -> Triple:
        """The number of tiles along each axis."""
        return triple(-(-np.array(self.shape) // self.sides))

    @property
    def tiles(self) -> range:
        """The numbers of all tiles."""
        return range(math.prod(self.grid))

    def box(self, tile: int) -> Box:
        """Return a tile's pixels."""
        low = np.multiply(np.unravel_index(tile, self.grid), self.sides)
        return Box(triple(low), triple(np.minimum(low + self.sides, self.shape)))

    def touching(self, box: Box) -> list[int]:
        """List the tiles that hold some of a box."""
        _, rows, columns = self.grid
        along = (range(a // s, -(-b // s)) for a, b, s in zip(*box, self.sides, strict=True))
        return [(z * rows + y) * columns + x for z, y, x in product(*along)]

    def before(self, tile: int, axis: int) -> int | None:
        """Return the tile across the low face along Z (0), Y (1) or X (2), if there is one."""
        return tile - math.prod(self.grid[axis + 1 :]) if self.box(tile).low[axis] else None

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn flat positions in the frame into tiles, and flat positions in those."""
        sides, shape = (np.array(lengths)[:, np.newaxis] for lengths in (self.sides, self.shape))
        cell, (z, y, x) = np.divmod(np.unravel_index(positions, self.shape), sides)
        _, height, width = np.minimum(sides, shape - cell * sides)
        return np.asarray(np.ravel_multi_index(tuple(cell), self.grid)), (
            z * height + y
        ) * width + x

    def positions(self, tile: int, within: np.ndarray) -> np.ndarray:
        """Turn flat positions in a tile into flat positions in the frame."""
        return self.box(tile).positions(within, self.shape)


def is_large(image: Image) -> bool:
    """Tell whether an image's frames are worked on in tiles."""
    return math.prod(image.shape_of("ZYX")) > _scaled(WHOLE_PIXELS, image)


def triple(lengths: object) -> Triple:
    """Convert to three of Python's integers, which cannot overflow."""
    z, y, x = np.asarray(lengths).tolist()
    return z, y, x


def for_channels(pixels: int, channels: int) -> int:
    """Shrink a limit on pixels if they have unusually many channels."""
    return pixels * _USUAL_CHANNELS // max(channels, _USUAL_CHANNELS)


def _scaled(pixels: int, image: Image) -> int:
    return for_channels(pixels, image.size("C"))
