"""The filter as stages of the frame pipeline."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.smoothing.plan import Defaults, Plan, Planner
from napari_meanshift.methods.smoothing.planes import Planes, load_planes, unload_planes
from napari_meanshift.methods.smoothing.sweeps import run_filter
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Smoothing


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


def smoothing_stages(settings: Smoothing, image: Image, team: Team) -> list[Stage]:
    """Return the stages that turn each Frame of `image` into a Smoothed."""
    planner = Planner(settings, image, Defaults())

    def apply(planned: tuple[Frame, Plan]) -> Smoothed:
        frame, plan = planned
        return Smoothed(frame, plan, smooth_frame(frame, plan, settings, team))

    return [Stage(lambda frame: (frame, planner.plan(frame)), ordered=True), Stage(apply)]
