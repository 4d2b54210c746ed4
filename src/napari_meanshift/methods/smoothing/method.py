"""The filter as stages of the frame pipeline."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.resources import CardFullError
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.smoothing.backends import filter_frame
from napari_meanshift.methods.smoothing.plan import Defaults, Plan, Planner
from napari_meanshift.methods.smoothing.planes import Planes, planes_of, unload_planes
from napari_meanshift.methods.smoothing.tiles import TiledFilter
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.settings import Smoothing
from napari_meanshift.model.tiling import Box


class Smoothed(NamedTuple):
    """A frame, how it is filtered, and the outcome.

    With no `planes` yet, a card filters the frame when it is unloaded, and they never leave it.
    """

    frame: Frame
    plan: Plan
    settings: Smoothing
    planes: Planes | None

    def unload(self, pixels: np.ndarray, team: Team) -> None:
        """Write the outcome into a ZYXC array, in the input's units and with its alpha."""
        if self.planes is None or team.backend == "cuda":
            self._unload_on_card(pixels, team)
        else:
            unload_planes(self.planes, self.plan.space, self.frame, pixels, team)
        if self.frame.alpha is not None:
            pixels[..., -1] = self.frame.alpha

    def _unload_on_card(self, pixels: np.ndarray, team: Team) -> None:
        from napari_meanshift.methods.smoothing import cuda

        frame, plan, settings, planes = self
        if planes is None:
            with suppress(CardFullError):
                return cuda.smooth_into(frame, plan, settings, pixels, team)
            planes = smooth_frame(frame, plan, settings, team)
        return cuda.unload_planes(planes, plan.space, frame, pixels, team)


def smooth_frame(frame: Frame, plan: Plan, settings: Smoothing, team: Team) -> Planes:
    """Filter one frame, in tiles if a card has no room for it."""
    with suppress(CardFullError):
        return filter_frame(frame, plan, settings, team)
    tiled = TiledFilter(Mosaic.of(frame), plan, settings)
    return planes_of(tiled.features(Box.of(frame.shape), team))


def smooth_box(tiled: TiledFilter, box: Box, team: Team) -> Smoothed:
    """Filter a box of a large frame."""
    planes = planes_of(tiled.features(box, team))
    return Smoothed(tiled.mosaic.read(box), tiled.plan, tiled.settings, planes)


def planning_stage(planner: Planner) -> Stage:
    """Return the stage that pairs each Frame or Mosaic with its Plan."""
    return Stage(lambda planner, frame: (frame, planner.plan(frame)), planner)


def smoothing_stages(settings: Smoothing, image: Image, team: Team) -> list[Stage]:
    """Return the stages that turn each Frame into a Smoothed, or each Mosaic into a TiledFilter."""

    def apply(planned: tuple[Frame | Mosaic, Plan]) -> Smoothed | TiledFilter:
        frame, plan = planned
        if isinstance(frame, Mosaic):
            return TiledFilter(frame, plan, settings).prepared(team)
        planes = None if team.backend == "cuda" else smooth_frame(frame, plan, settings, team)
        return Smoothed(frame, plan, settings, planes)

    return [planning_stage(Planner(settings, image, Defaults())), Stage(apply)]
