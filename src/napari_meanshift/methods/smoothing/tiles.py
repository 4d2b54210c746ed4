"""Filters a large frame tile by tile, with the very same values as if it were whole.

A box is filtered with a halo whose cut sides hold NaN. A pixel whose window holds a NaN becomes one
and stops, so NaN marks all that a cut has touched. Where that reaches the box, the halo is widened.
A box for which a CUDA card has no room is halved.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.resources import CardFullError
from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.lanes import WIDTH
from napari_meanshift.kernels.window import ABSENT
from napari_meanshift.methods.halos import boxes_around
from napari_meanshift.methods.smoothing.backends import filter_frame
from napari_meanshift.methods.smoothing.exchange import exchanged
from napari_meanshift.methods.smoothing.plan import Plan
from napari_meanshift.methods.smoothing.planes import Planes
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.settings import Smoothing
from napari_meanshift.model.shelf import TiledArray
from napari_meanshift.model.tiling import Box, triple

_USUAL_DEPTH = {"cms": 20, "cmms": 4}  # in windows, to which a cut is felt
_OVERREAD = (0, 1, WIDTH)  # vectors run this far past a row or plane, into the start of the next


def obstacle_to_tiles(settings: Smoothing) -> str | None:
    """Say why the filter needs a whole frame, if it does."""
    if settings.variant == "fhms":
        return 'variant="fhms" lets pixels travel any distance. Use "cms" or "cmms".'
    return None


class TiledFilter(NamedTuple):
    """The filter of one large frame, which is run on the boxes that are asked for."""

    mosaic: Mosaic
    plan: Plan
    settings: Smoothing
    finished: TiledArray | None = None

    def prepared(self, team: Team) -> "TiledFilter":
        """Filter the whole frame now, where that is quicker than box by box."""
        is_deep = self.settings.variant == "cms" and self.mosaic.shape[0] > 1
        if self.mosaic.shelves.scratch.in_memory:  # there is room to do without halos
            array, whole = (
                self.mosaic.new_array("features"),
                self.features(Box.of(self.mosaic.shape), team),
            )
            for tile in array.tiling.tiles:
                array.put(tile, whole[array.tiling.box(tile).slices])
            return self._replace(finished=array)
        if is_deep and team.backend == "cpu":
            return self._replace(finished=exchanged(self.mosaic, self.plan, self.settings, team))
        return self

    def features(self, box: Box, team: Team) -> np.ndarray:
        """Return a box's filtered ZYXC values, in bandwidths and ABSENT where masked."""
        if self.finished is not None:
            return self.finished.read(box)
        depth = min(_USUAL_DEPTH[self.settings.variant], self.settings.max_iterations)
        return self._widening(box, np.multiply(self.plan.window.reach, depth), team)

    def _widening(self, box: Box, halo: np.ndarray, team: Team) -> np.ndarray:
        outer = box.grown(triple(halo + _OVERREAD + 1), self.mosaic.shape)
        try:
            features = self._attempt(outer, team)[box.inside(outer)]
        except CardFullError:
            in_halos = np.divide(box.shape, halo + 1)
            if in_halos.max() <= 1:  # smaller boxes would save little, and repeat ever more work
                raise
        else:
            is_cut = outer != Box.of(self.mosaic.shape)
            return self._mended(features, box, halo, team) if is_cut else features
        axis = int(in_halos.argmax())
        return np.concatenate([self._widening(half, halo, team) for half in box.halves(axis)], axis)

    def _mended(self, features: np.ndarray, box: Box, halo: np.ndarray, team: Team) -> np.ndarray:
        for touched in boxes_around(np.isnan(features).any(axis=-1), box):
            features[touched.inside(box)] = self._widening(touched, halo * 3 // 2 + 1, team)
        return features

    def _attempt(self, box: Box, team: Team) -> np.ndarray:
        mark = None if box == Box.of(self.mosaic.shape) else partial(self._mark_cuts, box)
        return filter_frame(self.mosaic.read(box), self.plan, self.settings, team, mark).pixels

    def _mark_cuts(self, box: Box, planes: Planes) -> None:
        for axis, length in enumerate(self.mosaic.shape):
            layers = np.moveaxis(planes.pixels, axis, 0)
            if box.high[axis] < length:
                layers[-1] = np.nan
            if box.low[axis] > 0:
                layers[: _OVERREAD[axis]], layers[_OVERREAD[axis]] = ABSENT, np.nan
