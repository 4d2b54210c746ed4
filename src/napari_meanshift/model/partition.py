"""What a method finds in one frame."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from napari_meanshift.model.axes import check_whole
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.shelf import Shelf
from napari_meanshift.model.tiling import Tiling


class Runs(NamedTuple):
    """A label image as runs along X. They cover it in scan order and end with each row.

    Attributes
    ----------
    ends
        The flat position just past each run.
    regions
        The region of each run: from 1, and 0 where masked.

    """

    ends: np.ndarray
    regions: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> tuple["Runs", np.ndarray]:
        """Encode a ZYX label image. Also return each region's label, ascending from 0."""
        rows = labels.reshape(-1, labels.shape[-1])
        is_last = np.ones(rows.shape, bool)
        np.not_equal(rows[:, 1:], rows[:, :-1], out=is_last[:, :-1])
        last = np.flatnonzero(is_last)
        values, regions = np.unique(np.append(rows.ravel()[last], False), return_inverse=True)
        if values.dtype.kind != "b" and (wrong := values[(values < 0) | (values % 1 != 0)]).size:
            raise ValueError(
                f"Labels are whole numbers, with 0 for background, but one is {wrong[0]}. Pass a "
                "label image; to make one from intensities, use ms.segment."
            )
        return cls((last + 1).astype(np.uint32), regions[:-1].astype(np.uint32)), values

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "Runs":
        """Cover a ZYX shape with region 0."""
        depth, height, width = shape
        ends = np.arange(1, depth * height + 1, dtype=np.uint32) * np.uint32(width)
        return cls(ends, np.zeros_like(ends))

    @property
    def highest(self) -> int:
        """The highest region number."""
        return int(self.regions.max())

    def renumbered(self, numbers: np.ndarray) -> "Runs":
        """Give region k the number ``numbers[k]``."""
        return Runs(self.ends, numbers.take(self.regions))

    def whole(self) -> "Runs":
        """Return them as they are; see `TiledRuns.whole`."""
        return self

    def value_in_each(self, pixels: np.ndarray, count: int) -> np.ndarray:
        """Look up one pixel of each of `count` regions in a ZYX array."""
        values = np.zeros(count, pixels.dtype)
        values[self.regions] = pixels.ravel()[self.ends - 1]
        return values


class Piece(NamedTuple):
    """One tile's runs on a shelf, and the frame's number for each of the tile's own regions."""

    shelf: Shelf
    name: str
    tile: int
    numbers: np.ndarray

    @property
    def own_runs(self) -> Runs:
        """The runs, with positions and region numbers that count within the tile."""
        return Runs(*np.array(self.shelf.get(self.name, self.tile)))

    @property
    def runs(self) -> Runs:
        """The runs, with positions within the tile and the frame's region numbers."""
        ends, regions = self.own_runs
        return Runs(ends, self.numbers.take(regions))


class TiledRuns(NamedTuple):
    """A label image as a Piece for each tile."""

    tiling: Tiling
    pieces: list[Piece]

    @property
    def highest(self) -> int:
        """The highest region number."""
        return max(int(piece.numbers.max()) for piece in self.pieces)

    def renumbered(self, numbers: np.ndarray) -> "TiledRuns | Runs":
        """Give region k the number ``numbers[k]``. A lone tile comes back as the frame it is."""
        pieces = [piece._replace(numbers=numbers.take(piece.numbers)) for piece in self.pieces]
        return TiledRuns(self.tiling, pieces) if len(pieces) > 1 else pieces[0].runs

    def whole(self) -> Runs:
        """Join the pieces. Runs stay broken where tiles meet."""
        check_whole(math.prod(self.tiling.shape))
        runs = [piece.runs for piece in self.pieces]
        lasts = (self.tiling.positions(tile, own.ends - 1) for tile, own in enumerate(runs))
        ends = np.concatenate([(last + 1).astype(np.uint32) for last in lasts])
        order = np.argsort(ends, kind="stable")
        return Runs(ends[order], np.concatenate([own.regions for own in runs])[order])


class MergeTree(NamedTuple):
    """The finest regions, and pairs of them whose merging, cheapest first, gives coarser ones."""

    leaves: Runs | TiledRuns
    merges: np.ndarray
    costs: np.ndarray


class Centers(NamedTuple):
    """The classes of one frame: numbers, and centres in Luv or else in the data's units."""

    numbers: np.ndarray
    values: np.ndarray
    white: float | None


@dataclass(frozen=True, eq=False)
class Partition:
    """The regions of one frame, numbered within that frame.

    Attributes
    ----------
    time
        The frame's index in the sequence.
    runs
        Where the regions are.
    classes
        The class number of each region, from region 0. Methods without classes give all zeros.
    after_cut
        Whether the scene has changed, so that overlap alone says nothing about identity.
    centers
        The centres of the classes, for methods that have them.
    resolved
        What each automatic setting came to.
    counts
        Work done, to be summed over the frames.
    tree
        The hierarchy that the regions were cut from, for methods that have one.

    """

    time: int
    runs: Runs | TiledRuns
    classes: np.ndarray
    after_cut: bool = False
    centers: Centers | None = None
    resolved: Mapping[str, Any] = field(default_factory=dict)
    counts: Mapping[str, int] = field(default_factory=dict)
    tree: MergeTree | None = None

    @classmethod
    def empty(cls, frame: Frame) -> "Partition":
        """Describe a frame that is masked throughout."""
        return cls(frame.time, Runs.blank(frame.shape), np.zeros(1, np.int32))
