"""What the linkers need to know of a frame's regions, whether it is whole or in tiles."""

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.matching import Shapes
from napari_meanshift.kernels.runs import overlaps, sizes_and_centroids
from napari_meanshift.model.partition import Partition, Piece, Runs, TiledRuns
from napari_meanshift.model.tiling import Box

_MOST_SHARED = np.iinfo(np.uint32).max


def shapes_of(partition: Partition, shape: tuple[int, ...], team: Team | None) -> Shapes:
    """Measure each region, from region 0, of a frame with that ZYX `shape`."""
    runs, count = partition.runs, len(partition.classes)
    if isinstance(runs, Runs):
        return Shapes(partition.classes, *sizes_and_centroids(*runs, count, *shape[1:]))
    assert team is not None
    sums = np.zeros((count, 4))
    tiles = ((piece, runs.tiling.box(piece.tile)) for piece in runs.pieces)
    for piece, own in zip(runs.pieces, team.spread(_moments, tiles), strict=True):
        np.add.at(sums, piece.numbers, own)
    return Shapes(partition.classes, sums[:, 0].copy(), sums[:, 1:] / np.maximum(sums[:, :1], 1))


def _moments(tile: tuple[Piece, Box], _: Team) -> np.ndarray:
    piece, box = tile
    sizes, centroids = sizes_and_centroids(*piece.own_runs, len(piece.numbers), *box.shape[1:])
    # Sums of coordinates are whole numbers, so they add up exactly in any order.
    return np.column_stack((sizes, np.rint((centroids + box.low) * sizes[:, np.newaxis])))


def shared_pixels(
    old: Runs | TiledRuns, old_count: int, new: Runs | TiledRuns, count: int, team: Team | None
) -> np.ndarray:
    """List each pair of regions of two frames that overlap, as rows of (old, new, pixels)."""
    if isinstance(old, Runs) or isinstance(new, Runs):
        return overlaps(*old.whole(), old_count, *new.whole(), count)
    assert team is not None
    rows = np.concatenate(list(team.spread(_shared, zip(old.pieces, new.pieces, strict=True))))
    keys = rows[:, 1].astype(np.int64) * old_count + rows[:, 0]
    _, firsts, pair = np.unique(keys, return_index=True, return_inverse=True)
    pairs = rows[firsts]
    pairs[:, 2] = np.minimum(np.bincount(pair, rows[:, 2]), _MOST_SHARED)
    return np.asarray(pairs)


def _shared(pieces: tuple[Piece, Piece], _: Team) -> np.ndarray:
    old, new = pieces
    rows = overlaps(*old.own_runs, len(old.numbers), *new.own_runs, len(new.numbers))
    return np.column_stack((old.numbers[rows[:, 0]], new.numbers[rows[:, 1]], rows[:, 2]))
