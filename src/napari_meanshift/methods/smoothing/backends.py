"""Runs the filter of a whole frame where the team says."""

from collections.abc import Callable

from napari_meanshift.execution.team import Team
from napari_meanshift.methods.smoothing.plan import Plan
from napari_meanshift.methods.smoothing.planes import Planes, load_planes
from napari_meanshift.methods.smoothing.sweeps import run_filter
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.settings import Smoothing


def filter_frame(
    frame: Frame,
    plan: Plan,
    settings: Smoothing,
    team: Team,
    edit: Callable[[Planes], None] | None = None,
) -> Planes:
    """Load a frame, let `edit` change the planes, and filter them. It may raise CardFullError."""
    if team.backend == "cuda":
        from napari_meanshift.methods.smoothing import cuda

        return cuda.filter_frame(frame, plan, settings, team, edit)
    planes = load_planes(frame, plan.space, plan.window.reach, team)
    if edit:
        edit(planes)
    return run_filter(planes, plan.window, settings, team)
