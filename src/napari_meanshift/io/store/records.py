"""Each frame's record as a file of its own, so that a long run holds none in memory."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np

from napari_meanshift.io.documents import to_json
from napari_meanshift.io.errors import blaming
from napari_meanshift.io.store.shelf import DiskShelf
from napari_meanshift.model.partition import Centers, MergeTree, Piece, Runs, TiledRuns
from napari_meanshift.model.record import FrameRecord
from napari_meanshift.model.tiling import Tiling, triple

_RECORD = "record.npz"
_LEAVES = "leaves"


def write_record(shelf: DiskShelf, record: FrameRecord) -> None:
    """Store a record on its frame's own shelf."""
    about = {"frame": record.time, "resolved": dict(record.resolved), "counts": dict(record.counts)}
    arrays: dict[str, Any] = {
        "found": np.stack((record.ids, record.classes, record.sizes.astype(np.int64))),
        "centroids": record.centroids,
        "parents": np.array(list(record.parents.items()), np.int32).reshape(-1, 2),
    }
    if record.centers is not None:
        about["white"] = record.centers.white
        arrays |= {"center_classes": record.centers.numbers, "centers": record.centers.values}
    if record.tree is not None:
        leaves, merges, costs = record.tree
        about["leaves"], numbers = _shelved(leaves, shelf)
        about["tile_leaves"] = [len(own) for own in numbers]
        arrays |= {"merges": merges, "costs": costs, "leaf_numbers": np.concatenate(numbers)}
        about["tile"] = leaves.tiling.sides if isinstance(leaves, TiledRuns) else None
    with shelf.writing(_RECORD) as file:
        np.savez(file, about=np.frombuffer(to_json(about), np.uint8), **arrays)


def _shelved(leaves: Runs | TiledRuns, shelf: DiskShelf) -> tuple[str, list[np.ndarray]]:
    """See that the leaves are on a shelf; return their name there, and each tile's numbers."""
    if isinstance(leaves, Runs):
        shelf.put(_LEAVES, 0, np.stack(leaves))
        return _LEAVES, [np.arange(leaves.highest + 1, dtype=np.uint32)]
    for piece in leaves.pieces:
        if not shelf.has(piece.name, piece.tile):
            shelf.put(piece.name, piece.tile, np.stack(piece.own_runs))
    return leaves.pieces[0].name, [piece.numbers for piece in leaves.pieces]


class StoredRecords(Sequence[FrameRecord]):
    """The records of some `frames` in a folder, each read when it is asked for."""

    def __init__(self, folder: Path, frames: range, shape: tuple[int, int, int]) -> None:
        self._folder, self._frames, self._shape = folder, frames, shape

    def __len__(self) -> int:
        return len(self._frames)

    @overload
    def __getitem__(self, index: int) -> FrameRecord: ...
    @overload
    def __getitem__(self, index: slice) -> "StoredRecords": ...
    def __getitem__(self, index: int | slice) -> "FrameRecord | StoredRecords":
        if isinstance(index, slice):
            return StoredRecords(self._folder, self._frames[index], self._shape)
        shelf = DiskShelf(self._folder, str(self._frames[index]))
        with blaming(shelf.path(_RECORD)), np.load(shelf.path(_RECORD)) as arrays:
            about = json.loads(arrays["about"].tobytes())
            ids, classes, sizes = arrays["found"]
            return FrameRecord(
                about["frame"],
                ids.astype(np.int32),
                classes.astype(np.int32),
                sizes.astype(np.float64),
                dict(arrays["parents"].tolist()),
                Centers(arrays["center_classes"], arrays["centers"], about["white"])
                if "centers" in arrays
                else None,
                {k: tuple(v) if isinstance(v, list) else v for k, v in about["resolved"].items()},
                about["counts"],
                self._tree(shelf, about, arrays) if "merges" in arrays else None,
                arrays["centroids"],
            )

    def _tree(self, shelf: DiskShelf, about: dict[str, Any], arrays: Any) -> MergeTree:
        numbers, merges = arrays["leaf_numbers"], arrays["merges"]
        if not merges.max(initial=0) <= numbers.max() < len(numbers):
            raise ValueError("its merge tree names regions that do not exist")
        each = np.split(numbers, np.cumsum(about["tile_leaves"])[:-1])
        tiling = Tiling(self._shape, triple(about["tile"] or self._shape))
        checked = _CheckedRuns(shelf, tiling, about["tile_leaves"])
        pieces = [Piece(checked, about["leaves"], tile, own) for tile, own in enumerate(each)]
        return MergeTree(TiledRuns(tiling, pieces), merges, arrays["costs"])


class _CheckedRuns(DiskShelf):
    """Refuses damaged runs, since kernels check no bounds. `counts` are each tile's regions."""

    def __init__(self, shelf: DiskShelf, tiling: Tiling, counts: list[int]) -> None:
        super().__init__(shelf.root, shelf.place)
        self._tiling, self._counts = tiling, counts

    def get(self, name: str, tile: int) -> Any:
        with blaming(self.path(_RECORD).parent):
            ends, regions = runs = super().get(name, tile)
            covers = ends[-1] == math.prod(self._tiling.box(tile).shape) and runs.dtype == np.uint32
            if not (covers and (ends[1:] > ends[:-1]).all() and regions.max() < self._counts[tile]):
                raise ValueError("its runs do not cover a frame")
            return runs
