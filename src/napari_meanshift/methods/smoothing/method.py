"""The filter as stages of the frame pipeline."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.smoothing.plan import Defaults, Plan, Planner
from napari_meanshift.methods.smoothing.planes import Planes, load_planes, unload_planes
from napari_meanshift.methods.smoothing.sweeps import run_filter
from napari_meanshift.methods.smoothing.tiles import TiledFilter, planes_of
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.settings import Smoothing
from napari_meanshift.model.tiling import Box


class Smoothed(NamedTuple):
    """A frame, how it was filtered, and the outcome."""

    frame: Frame
    plan: Plan
    planes: Planes

    def unload(self, pixels: np.ndarray, team: Team) -> None:
        """Write the outcome into a ZYXC array, in the input's units and with its alpha."""
        unload_planes(self.planes, self.plan.space, self.frame, pixels, team)
        if self.frame.alpha is not None:
            pixels[..., -1] = self.frame.alpha


def smooth_frame(frame: Frame, plan: Plan, settings: Smoothing, team: Team) -> Planes:
    """Filter one frame."""
    planes = load_planes(frame, plan.space, plan.window.reach, team)
    return run_filter(planes, plan.window, settings, team)


def smooth_box(tiled: TiledFilter, box: Box, team: Team) -> Smoothed:
    """Filter a box of a large frame."""
    return Smoothed(tiled.mosaic.read(box), tiled.plan, planes_of(tiled.features(box, team)))


def planning_stage(planner: Planner) -> Stage:
    """Return the stage that pairs each Frame or Mosaic with its Plan."""
    return Stage(lambda planner, frame: (frame, planner.plan(frame)), planner)


def smoothing_stages(settings: Smoothing, image: Image, team: Team) -> list[Stage]:
    """Return the stages that turn each Frame into a Smoothed, or each Mosaic into a TiledFilter."""

    def apply(planned: tuple[Frame | Mosaic, Plan]) -> Smoothed | TiledFilter:
        frame, plan = planned
        if isinstance(frame, Mosaic):
            return TiledFilter(frame, plan, settings)
        return Smoothed(frame, plan, smooth_frame(frame, plan, settings, team))

    return [planning_stage(Planner(settings, image, Defaults())), Stage(apply)]
