"""Reads a large frame onto a shelf, so that its source is decoded once whatever its chunks."""

from functools import partial
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.fingerprints import TILE_DIGEST, digest_of
from napari_meanshift.execution.team import Team
from napari_meanshift.model.frames import FrameSource
from napari_meanshift.model.mosaic import Mosaic, Shelves
from napari_meanshift.model.shelf import TiledArray
from napari_meanshift.model.tiling import Tiling


class _Seen(NamedTuple):
    pixels: int
    extremes: np.ndarray
    white: float | None
    is_masked: bool
    has_alpha: bool


def read_mosaic(source: FrameSource, time: int, shelves: Shelves, team: Team) -> Mosaic:
    """Read one time point, tile by tile."""
    tiling = Tiling.of(source.image)
    values, valid, alpha = arrays = [
        TiledArray(shelves.scratch, name, tiling) for name in ("values", "valid", "alpha")
    ]
    work = partial(_shelve, source, time, arrays)
    seen = list(team.spread(work, tiling.tiles, shelves.scratch, "read"))
    is_masked = any(tile.is_masked for tile in seen)
    for tile in tiling.tiles if is_masked else ():
        if not seen[tile].is_masked:
            valid.put(tile, np.ones(tiling.box(tile).shape, bool))
    extremes = np.array([tile.extremes for tile in seen])
    return Mosaic(
        time,
        seen[0].white and max(tile.white or 0.0 for tile in seen),
        tiling,
        shelves,
        values,
        valid if is_masked else None,
        alpha if seen[0].has_alpha else None,
        np.array([tile.pixels for tile in seen]),
        np.array((extremes[:, 0].min(axis=0), extremes[:, 1].max(axis=0))),
    )


def _shelve(source: FrameSource, time: int, arrays: list[TiledArray], tile: int, _: Team) -> _Seen:
    frame = source.read(time, arrays[0].tiling.box(tile))
    arrays[0].shelf.put(TILE_DIGEST, tile, digest_of(frame))
    for array, pixels in zip(arrays, (frame.values, frame.valid, frame.alpha), strict=True):
        if pixels is not None:
            array.put(tile, pixels)
    has = frame.valid is not None, frame.alpha is not None
    return _Seen(frame.count_valid, frame.extremes, frame.white, *has)
