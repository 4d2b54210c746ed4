"""The Zarr arrays of an image and of its halvings along Y and X."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zarr
from zarr.codecs import ZstdCodec

from napari_meanshift.execution.team import Team
from napari_meanshift.io.writers.content import laid_out
from napari_meanshift.model.axes import key_of
from napari_meanshift.model.image import Image
from napari_meanshift.model.tiling import Box, Tiling, Triple, triple

_CHUNK_SIDE = 1024
_LEAST_CHUNK = 1 << 18  # pixels; smaller planes share a chunk, or a volume would be countless files
_COARSEST_SIDE = 256


class Pyramid(NamedTuple):
    """Level k holds every 2**k-th row and column. No chunk spans two tiles or time points."""

    levels: list[Any]
    axes: str

    @classmethod
    def create(cls, folder: Path, image: Image, axes: str, dtype: Any) -> "Pyramid":
        """Make empty arrays, named by their levels, with those `axes` of an image."""
        sizes = {axis: image.size(axis) for axis in axes}
        chunk = dict(zip("ZYX", _chunk_sides(image), strict=True))
        for level in range(count_levels(image)):
            zarr.create_array(
                folder / str(level),
                shape=tuple(sizes.values()),
                dtype=dtype,
                chunks=tuple(min(chunk.get(axis, 1), size) for axis, size in sizes.items()),
                compressors=ZstdCodec(level=1),
                dimension_names=tuple(axes.lower()),
            )
            sizes |= {axis: -(-sizes[axis] // 2) for axis in "YX"}
        return cls.open(folder, image, axes)

    @classmethod
    def open(cls, folder: Path, image: Image, axes: str) -> "Pyramid":
        """Open what `create` made, for writing."""
        arrays = (zarr.open_array(folder / str(k), mode="r+") for k in range(count_levels(image)))
        # Looking for empty chunks takes longer than writing them, and lost ones could not be told.
        return cls([array.with_config({"write_empty_chunks": True}) for array in arrays], axes)

    def write(self, time: int, pixels: np.ndarray) -> None:
        """Store a whole ZYXC time point at all levels."""
        for array in self.levels:
            array[key_of(self.axes, time)] = laid_out(pixels, self.axes)
            pixels = pixels[:, ::2, ::2]

    @contextmanager
    def frame(self, time: int, box: Box | None = None) -> Iterator[np.ndarray]:
        """Lend a ZYXC array to fill with a time point, or with a tile of its finest level."""
        finest = self.levels[0]
        shape = box.shape if box else self._lengths(finest.shape, "ZYX")
        yield (pixels := np.empty((*shape, *self._lengths(finest.shape, "C")), finest.dtype))
        if box is None:
            self.write(time, pixels)
        else:
            finest[key_of(self.axes, time, box.slices)] = laid_out(pixels, self.axes)

    def shrink(self, time: int, team: Team) -> None:
        """Fill the coarser levels of a time point that was written in tiles."""
        for level, array in enumerate(self.levels[1:], start=1):
            shape, sides = (
                triple(self._lengths(own, "ZYX")) for own in (array.shape, array.chunks)
            )
            chunks = Tiling(shape, sides)
            list(team.spread(partial(self._halve, time, level), map(chunks.box, chunks.tiles)))

    def _halve(self, time: int, level: int, box: Box, _: Team) -> None:
        planes, *across = box.slices
        finer = (planes, *(slice(2 * part.start, 2 * part.stop, 2) for part in across))
        pixels = self.levels[level - 1][key_of(self.axes, time, finer)]
        self.levels[level][key_of(self.axes, time, box.slices)] = pixels

    def _lengths(self, lengths: tuple[int, ...], axes: str) -> list[int]:
        return [lengths[self.axes.index(axis)] if axis in self.axes else 1 for axis in axes]


def count_levels(image: Image) -> int:
    """Count the levels down to one that is quick to show whole."""
    return 1 + ((max(image.shape_of("YX")) - 1) // _COARSEST_SIDE).bit_length()


def _chunk_sides(image: Image) -> Triple:
    """Choose sides that divide a tile's, each of which is a power of two or a whole axis."""
    depth, *across = Tiling.of(image).sides
    height, width = (min(side, _CHUNK_SIDE) for side in across)
    return min(1 << ((_LEAST_CHUNK - 1) // (height * width)).bit_length(), depth), height, width
