"""Runs cms over the tiles of a large volume one sweep at a time, exchanging halos after each.

A halo deep enough for all sweeps would hold several times a tile's own voxels. Here only a tile's
own voxels move, and they read their neighbours' last sweep from the shelf.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.planes import Layout
from napari_meanshift.methods.smoothing.plan import Plan
from napari_meanshift.methods.smoothing.planes import Planes, load_planes, planes_of
from napari_meanshift.methods.smoothing.sweeps import Moving, first_step, next_step
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.settings import Smoothing
from napari_meanshift.model.shelf import TiledArray
from napari_meanshift.model.tiling import Box, triple

_SPARE_WINDOWS = 2  # of halo beyond what is needed, so that it seldom has to change


class _Left(NamedTuple):
    """A tile's voxels that move on, with their homes in the planes of the box `outer`."""

    outer: Box
    moving: Moving


def exchanged(mosaic: Mosaic, plan: Plan, settings: Smoothing, team: Team) -> TiledArray:
    """Return the filtered features, on the scratch shelf."""
    sweeper, scratch = _TileSweeper(mosaic, plan, settings), mosaic.shelves.scratch
    for sweep in range(settings.max_iterations):
        work = partial(sweeper.later, sweep) if sweep else sweeper.first
        moving = sum(team.spread(work, mosaic.tiling.tiles, scratch, f"sweep {sweep}", share=0.15))
        sweeper.features(sweep - 1).drop()
        scratch.drop(f"movers {sweep - 1}")
        if not moving:
            break
    scratch.drop(f"movers {sweep}")
    return sweeper.features(sweep)


class _TileSweeper(NamedTuple):
    """Each step leaves a tile's features and movers on the shelf, and counts the movers."""

    mosaic: Mosaic
    plan: Plan
    settings: Smoothing

    def features(self, sweep: int) -> TiledArray:
        return self.mosaic.new_array(f"swept {sweep}")

    def first(self, tile: int, team: Team) -> int:
        box, window = self.mosaic.tiling.box(tile), self.plan.window
        outer = self._around(box, np.zeros(3), _SPARE_WINDOWS)
        planes = load_planes(self.mosaic.read(outer), self.plan.space, window.reach, team)
        planes, moving = first_step(planes, box.inside(outer), window, self.settings, team)
        return self._shelve(0, tile, planes, _Left(outer, moving))

    def later(self, sweep: int, tile: int, team: Team) -> int:
        box, window = self.mosaic.tiling.box(tile), self.plan.window
        before, scratch = self.features(sweep - 1), self.mosaic.shelves.scratch
        if not scratch.has(f"movers {sweep - 1}", tile):
            self.features(sweep).put(tile, before.tile(tile))
            return 0
        outer, (homes, offsets) = scratch.get(f"movers {sweep - 1}", tile)
        farthest = np.maximum(offsets.max(axis=1), -offsets.min(axis=1))
        needed = self._around(box, farthest, 0)
        if needed.overlap(outer) != needed:
            wider = self._around(box, farthest, _SPARE_WINDOWS)
            homes = self._homes(box, wider)[np.searchsorted(self._homes(box, outer), homes)]
            outer = wider
        planes = planes_of(before.read(outer), window.reach)
        planes, moving = next_step(planes, Moving(homes, offsets), window, self.settings, team)
        return self._shelve(sweep, tile, planes, _Left(outer, moving))

    def _around(self, box: Box, farthest: np.ndarray, spare: int) -> Box:
        """Add the halo that windows need when they are so far from home."""
        halo = np.ceil(farthest).astype(int) + np.multiply(self.plan.window.reach, 1 + spare)
        return box.grown(triple(halo), self.mosaic.shape)

    def _homes(self, box: Box, outer: Box) -> np.ndarray:
        layout = Layout.around((*outer.shape, len(self.plan.space.origin)), self.plan.window.reach)
        places = layout.interior(np.arange(layout.size, dtype=np.uint32))
        return places[box.inside(outer)][..., 0].ravel()

    def _shelve(self, sweep: int, tile: int, planes: Planes, left: _Left) -> int:
        own = self.mosaic.tiling.box(tile).inside(left.outer)
        self.features(sweep).put(tile, planes.pixels[own])
        if count := len(left.moving.homes):
            self.mosaic.shelves.scratch.put(f"movers {sweep}", tile, left)
        return count
