"""Gives regions ids that last from frame to frame."""

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.matching import Shapes, match_nearby, match_overlapping
from napari_meanshift.model.partition import Partition, Runs, TiledRuns
from napari_meanshift.tracking.geometry import shapes_of, shared_pixels

MAX_ID = np.iinfo(np.int32).max


class RegionLinker:
    """Hands each region's id to the region that best continues it. An id is never reused."""

    def __init__(self, shape: tuple[int, ...], voxel_shape: tuple[float, float, float]) -> None:
        depth, height, width = shape
        self._shape, self._voxel = (depth, height, width), voxel_shape
        self._last: tuple[Runs | TiledRuns, Shapes, np.ndarray] | None = None
        self._highest_id = 0

    def link(self, partition: Partition, team: Team | None = None) -> tuple[np.ndarray, Shapes]:
        """Take the next frame; return the id and the shape of each region, from region 0."""
        runs, count = partition.runs, len(partition.classes)
        shapes = shapes_of(partition, self._shape, team)
        if self._last is None:
            ids = np.zeros(count, np.int32)
        else:
            old_runs, old_shapes, old_ids = self._last
            pairs = shared_pixels(old_runs, len(old_ids), runs, count, team)
            ids = old_ids[self._ancestors(pairs, old_shapes, shapes, partition.after_cut)]

        born = np.flatnonzero(ids == 0)[1:]
        if self._highest_id + len(born) > MAX_ID:
            raise ValueError(
                f"The sequence has more than {MAX_ID:,} regions, which 32-bit labels cannot hold. "
                "Raise min_size, or segment it in parts."
            )
        ids[born] = np.arange(self._highest_id + 1, self._highest_id + 1 + len(born))
        self._highest_id += len(born)
        self._last = runs, shapes, ids
        return ids, shapes

    def _ancestors(
        self, pairs: np.ndarray, old: Shapes, new: Shapes, after_cut: bool
    ) -> np.ndarray:
        heirs, ancestors = np.zeros(len(old.sizes), np.uint32), np.zeros(len(new.sizes), np.uint32)
        # Sorting packed integers is several times as fast as a stable argsort.
        packed = (~pairs[:, 2]).astype(np.uint64) << 32 | np.arange(len(pairs), dtype=np.uint64)
        largest_first = np.sort(packed).astype(np.uint32)
        match_overlapping(pairs, largest_first, old, new, not after_cut, heirs, ancestors)
        if not after_cut:
            match_nearby(old, new, self._shape, self._voxel, heirs, ancestors)
        return ancestors
