"""A time point that is too large to work on whole."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_meanshift.model.frames import Frame, for_kernels
from napari_meanshift.model.shelf import MemoryShelf, Shelf, TiledArray, by_tile
from napari_meanshift.model.tiling import Box, Tiling, Triple


class Shelves(NamedTuple):
    """One frame's room: `scratch` lasts until the next frame is done, and `kept` with the result.

    Only arrays may be kept.
    """

    scratch: Shelf
    kept: Shelf

    @classmethod
    def in_memory(cls) -> "Shelves":
        """Make room for a run that stores nothing."""
        return cls(MemoryShelf(), MemoryShelf())


@dataclass(frozen=True, eq=False)
class Mosaic:
    """A frame whose tiles lie on a shelf. Sampling it gives the same as sampling the whole Frame.

    Attributes
    ----------
    time, white
        As for a Frame.
    tiling, shelves
        Its tiles, and room for what is made of them.
    values, valid, alpha
        As for a Frame.
    counts
        The valid pixels of each tile.
    extremes
        The least and the greatest valid value of each channel.

    """

    time: int
    white: float | None
    tiling: Tiling
    shelves: Shelves
    values: TiledArray
    valid: TiledArray | None
    alpha: TiledArray | None
    counts: np.ndarray
    extremes: np.ndarray

    @classmethod
    def of(cls, frame: Frame) -> "Mosaic":
        """View a frame as a mosaic of one tile."""
        tiling, shelves = Tiling(frame.shape, frame.shape), Shelves.in_memory()

        def shelved(name: str, pixels: np.ndarray) -> TiledArray:
            array = TiledArray(shelves.scratch, name, tiling)
            array.put(0, pixels)
            return array

        return cls(
            frame.time,
            frame.white,
            tiling,
            shelves,
            shelved("values", frame.values),
            None if frame.valid is None else shelved("valid", frame.valid),
            None if frame.alpha is None else shelved("alpha", frame.alpha),
            np.array([frame.count_valid]),
            frame.extremes,
        )

    def read(self, box: Box) -> Frame:
        """Assemble any box as a frame of its own."""
        valid = None if self.valid is None else self.valid.read(box)
        alpha = None if self.alpha is None else self.alpha.read(box)
        valid = None if valid is None or valid.all() else valid
        return Frame(self.time, for_kernels(self.values.read(box)), valid, self.white, alpha)

    def new_array(self, name: str) -> TiledArray:
        """Name a scratch array with the frame's tiles."""
        return TiledArray(self.shelves.scratch, name, self.tiling)

    @property
    def shape(self) -> Triple:
        """The lengths of Z, Y and X."""
        return self.tiling.shape

    @property
    def count_valid(self) -> int:
        """The number of pixels that are not masked."""
        return int(self.counts.sum())

    def values_at(self, positions: np.ndarray) -> np.ndarray:
        """Return a row of channels for each flat position."""
        return self.values.take(positions)

    def valid_at(self, positions: np.ndarray) -> np.ndarray:
        """Tell whether each flat position is valid."""
        return np.ones(len(positions), bool) if self.valid is None else self.valid.take(positions)

    def positions_of(self, ranks: np.ndarray) -> np.ndarray:
        """Find valid pixels by their ranks in scan order."""
        if self.valid is None:
            return ranks
        tiling, counts = self.tiling, np.zeros(self.shape[:2], np.int64)
        for tile in np.flatnonzero(self.counts).tolist():
            counts[tiling.box(tile).slices[:2]] += self.valid.tile(tile).sum(axis=2)
        ends = counts.cumsum()
        rows = np.searchsorted(ends, ranks, side="right")
        left, positions = ranks - ends[rows] + counts.take(rows), np.empty_like(ranks)
        # What is left of each rank is counted down along its row, from tile to tile.
        firsts, starts = tiling.locate(rows * self.shape[2])
        for first, chosen in by_tile(firsts):
            for tile in range(first, first + tiling.grid[2]):
                valid, lines = self.valid.tile(tile), starts[chosen] // tiling.sides[2]
                own = valid.sum(axis=2).ravel()
                if (is_here := left[chosen] < own[lines]).any():
                    in_tile = ((own.cumsum() - own)[lines] + left[chosen])[is_here]
                    within = np.flatnonzero(valid)[in_tile]
                    positions[chosen[is_here]] = tiling.positions(tile, within)
                left[chosen] -= own[lines]
                if not len(chosen := chosen[~is_here]):
                    break
        return positions
