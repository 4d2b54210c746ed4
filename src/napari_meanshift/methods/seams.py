"""Joins the regions of tiles, across their faces, into the regions of a frame."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy  # which loads its parts on first use

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.runs import paint_runs
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.partition import Partition, Piece, Runs, TiledRuns
from napari_meanshift.model.sets import distinct_couples
from napari_meanshift.model.shelf import Shelf
from napari_meanshift.model.tiling import Tiling


class Seams(NamedTuple):
    """The regions of a frame in the making: each tile is `put`, and then all are `joined`.

    The runs go on `shelf`, and what only the joining needs on `scratch`.
    """

    name: str
    tiling: Tiling
    shelf: Shelf
    scratch: Shelf

    @classmethod
    def of(cls, mosaic: Mosaic, name: str, *, kept: bool = False) -> "Seams":
        """Start on a frame. Runs that are `kept` last as long as the result."""
        scratch = mosaic.shelves.scratch
        return cls(name, mosaic.tiling, mosaic.shelves.kept if kept else scratch, scratch)

    def put(self, tile: int, runs: Runs, links: Sequence[np.ndarray | None]) -> None:
        """Store a tile's runs, whose regions count from 1 with no number left out.

        `links` has the low face along Z, Y and X, or None where nothing joins. A face is True where
        a pixel is in one region with the pixel before it, in the next tile.
        """
        count = runs.highest + 1
        labels = np.empty(self.tiling.box(tile).shape, np.int32)
        paint_runs(*runs, np.arange(count, dtype=np.int32), labels.reshape(-1))
        lows = [
            None if face is None else np.where(face, labels.take(0, axis), 0)
            for axis, face in enumerate(links)
        ]
        highs = [labels.take(-1, axis) if self.tiling.grid[axis] > 1 else None for axis in range(3)]
        firsts = np.zeros(count, np.int64)
        firsts[runs.regions[::-1]] = np.append(0, runs.ends[:-1])[::-1]
        self.shelf.put(self.name, tile, np.stack(runs))
        self.scratch.put(f"{self.name} faces", tile, (lows, highs))
        self.scratch.put(f"{self.name} firsts", tile, self.tiling.positions(tile, firsts[1:]))

    def joined(
        self, team: Team, classes: np.ndarray | None = None, marks: np.ndarray | None = None
    ) -> TiledRuns:
        """Give the frame's regions numbers from 1, in the scan order of their first pixels.

        With the `classes` of all tiles' regions, end to end, only those of one class join. With
        their `marks`, those that have the same one join even if they share no face.
        """
        tiles = self.tiling.tiles
        firsts = [np.array(self.scratch.get(f"{self.name} firsts", tile)) for tile in tiles]
        offsets = np.cumsum([0, *map(len, firsts)])
        pairs = np.concatenate(list(team.spread(partial(self._pairs, offsets), tiles)))
        if classes is not None:
            pairs = pairs[np.equal(*classes[pairs.T])]
        if marks is not None:
            _, leaders, alike = np.unique(marks, return_index=True, return_inverse=True)
            pairs = np.vstack((pairs, np.column_stack((np.arange(len(marks)), leaders[alike]))))
        joins = scipy.sparse.coo_array(
            (np.ones(len(pairs), bool), tuple(pairs.T)), (offsets[-1],) * 2
        )
        count, regions = scipy.sparse.csgraph.connected_components(joins, directed=False)
        earliest = np.full(count, np.iinfo(np.int64).max)
        np.minimum.at(earliest, regions, np.concatenate(firsts))
        ranks = np.empty(count, np.uint32)
        ranks[np.argsort(earliest)] = np.arange(1, count + 1)
        numbers = (np.insert(own, 0, 0) for own in np.split(ranks[regions], offsets[1:-1]))
        pieces = [Piece(self.shelf, self.name, tile, own) for tile, own in enumerate(numbers)]
        return TiledRuns(self.tiling, pieces)

    def _pairs(self, offsets: np.ndarray, tile: int, _: Team) -> np.ndarray:
        """List the regions that join across a tile's low faces, counting through all tiles."""
        pairs = [np.empty((0, 2), np.int64)]
        for axis, after in enumerate(self.scratch.get(f"{self.name} faces", tile)[0]):
            if after is not None and (other := self.tiling.before(tile, axis)) is not None:
                before = self.scratch.get(f"{self.name} faces", other)[1][axis]
                is_joined = (before > 0) & (after > 0)
                own = distinct_couples(before[is_joined], after[is_joined])
                pairs.append(own - 1 + offsets[[other, tile]])
        return np.concatenate(pairs)


def empty_partition(mosaic: Mosaic, team: Team) -> Partition:
    """Describe a large frame that has no regions."""
    seams = Seams.of(mosaic, "blank")
    for tile in mosaic.tiling.tiles:
        seams.put(tile, Runs.blank(mosaic.tiling.box(tile).shape), ())
    return Partition(mosaic.time, seams.joined(team), np.zeros(1, np.int32))
