"""The blocks of a large frame, kept on a shelf and worked on in tiles with halos."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.objects.signal import Blend, Signal, brightened
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.shelf import Shelf, TiledArray
from napari_meanshift.model.tiling import Box, Tiling, triple

Result = TypeVar("Result")

_SLACK = 3  # blocks that rounding the reaches of a chain of filters may add


class Patch(NamedTuple):
    """A tile's `own` blocks, and the `box` and `lattice` of these with a halo."""

    own: Box
    box: Box
    lattice: Lattice

    def inner(self, blocks: np.ndarray) -> np.ndarray:
        """Cut the halo off an array."""
        return blocks[self.own.inside(self.box)]


class Patches(NamedTuple):
    """A lattice in tiles of its own, with about as many blocks each whatever their size."""

    lattice: Lattice
    tiling: Tiling
    shelf: Shelf

    @classmethod
    def of(cls, lattice: Lattice, mosaic: Mosaic) -> "Patches":
        """Leave room for halos, with half as many blocks as the frame's tiles have pixels."""
        blocks = math.prod(mosaic.tiling.sides) // 2
        tiling = Tiling.fitting(lattice.shape, tuple(lattice.sides), blocks)
        return cls(lattice, tiling, mosaic.shelves.scratch)

    def array(self, name: str) -> TiledArray:
        """Name an array with these tiles."""
        return TiledArray(self.shelf, name, self.tiling)

    def around(self, tile: int, reach: float, coarse: Lattice | None = None) -> Patch:
        """Add a halo of so many diameters, in whole blocks of a `coarse` lattice if given."""
        own, grid = self.tiling.box(tile), coarse or self.lattice._replace(factors=(1, 1, 1))
        halo = np.ceil(reach / np.array(grid.steps)).astype(int) + _SLACK
        box = grid.covered(grid.covering(own).grown(triple(halo), grid.shape), self.lattice.shape)
        return Patch(own, box, self.lattice.within(box))

    def each(self, work: Callable[[int, Team], Result], name: str, team: Team) -> list[Result]:
        """Do a step on all tiles."""
        return list(team.spread(work, self.tiling.tiles, self.shelf, name))


def signal_in(mosaic: Mosaic, box: Box) -> Signal:
    """Copy a box of what a Shrinking has shelved."""
    valid = None if mosaic.valid is None else mosaic.valid.read(box)
    return Signal(
        mosaic.values.read(box)[..., 0], None if valid is None or valid.all() else valid, 0.0
    )


def first_pixel(mosaic: Mosaic, blend: Blend) -> Signal:
    """Read the first valid pixel, which has the `offset` and `quantum` of the frame's signal."""
    place = np.array(np.unravel_index(mosaic.positions_of(np.zeros(1, np.int64))[0], mosaic.shape))
    return blend.signal(mosaic.read(Box(triple(place), triple(place + 1))))


class Shrinking(NamedTuple):
    """Averages a signal over the blocks of a lattice, less `offset`; see `brightened`."""

    source: Mosaic
    lattice: Lattice
    blend: Blend = Blend()
    offset: float = 0.0
    sign: int = 1

    def shelved(self, name: str, team: Team) -> Mosaic:
        """Return the blocks as a frame of one channel, whose extremes are not measured."""
        source, shelf = self.source, self.source.shelves.scratch
        tiling = Tiling(self.lattice.shape, self.lattice.covering(Box.of(source.tiling.sides)).high)
        values, valid = TiledArray(shelf, name, tiling), TiledArray(shelf, f"{name} valid", tiling)
        work = partial(self._shelve, values, valid)
        counts = np.array(list(team.spread(work, tiling.tiles, shelf, name)))
        has_gaps = counts.sum() < math.prod(tiling.shape)
        return replace(
            source,
            white=None,
            tiling=tiling,
            values=values,
            valid=valid if has_gaps else None,
            alpha=None,
            counts=counts,
            extremes=np.array([[-np.inf], [np.inf]]),
        )

    def _shelve(self, values: TiledArray, valid: TiledArray, tile: int, _: Team) -> int:
        box = values.tiling.box(tile)
        signal = self.blend.signal(self.source.read(self.lattice.covered(box, self.source.shape)))
        means, counted, _quantum = brightened(signal, self.lattice, self.offset, self.sign)
        values.put(tile, means[..., np.newaxis])
        counted = np.ones(box.shape, bool) if counted is None else counted
        if self.source.valid is not None:
            valid.put(tile, counted)
        return int(np.count_nonzero(counted))
