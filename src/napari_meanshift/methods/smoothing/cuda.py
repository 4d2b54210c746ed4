"""Runs the filter on a CUDA card. Import this only once the back end has been asked for.

Filtering raises CardFullError, before it does anything, if the card has no room for the frame.
"""

import math
from collections.abc import Callable

import numpy as np

from napari_meanshift.execution.cuda import Need, Workspace, workspace
from napari_meanshift.execution.resources import CardFullError
from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.cuda_planes import clearing_kernel, loading_kernel, unloading_kernel
from napari_meanshift.kernels.cuda_sweep import TABLE_LENGTH, packed, preparing_kernel, sweep_kernel
from napari_meanshift.kernels.planes import Layout
from napari_meanshift.kernels.window import Window, curve_of
from napari_meanshift.methods.smoothing.plan import Plan
from napari_meanshift.methods.smoothing.planes import (
    LIGHT_STEPS,
    Planes,
    ValueSpace,
    light_table,
    planes_of,
)
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.settings import Smoothing
from napari_meanshift.model.tiling import Box

# Work is counted in comparisons, times the channels and three more for the weight. No launch holds
# more than this, and the host waits once so much is queued: a run can then be stopped, a display's
# watchdog is content, and the host learns how many pixels are left. A 1080p frame never waits.
_WORK_AT_ONCE = 1 << 36
_LAUNCHES_AT_ONCE = 32
_MOST_PIXELS = 2**31 - 1  # they are counted in 32 bits


def smooth_into(frame: Frame, plan: Plan, settings: Smoothing, out: np.ndarray, team: Team) -> None:
    """Load, filter and unload a frame into a contiguous ZYXC array. The planes stay on the card."""
    layout = Layout.around(frame.values.shape, plan.window.reach)
    needs = _frame_needs(frame, layout) | _sweep_needs(layout, settings) | _result_needs(out)
    with workspace(needs, team) as card:
        _load(card, frame, plan.space, layout, team)
        latest = _sweep(card, layout, plan.window, settings, team)
        _unload(card, latest, layout, plan.space, frame, out, team)


def filter_frame(
    frame: Frame, plan: Plan, settings: Smoothing, team: Team, edit: Callable[[Planes], None] | None
) -> Planes:
    """Load a frame, let `edit` change the planes, and filter them."""
    layout = Layout.around(frame.values.shape, plan.window.reach)
    with workspace(_frame_needs(frame, layout) | _sweep_needs(layout, settings), team) as card:
        planes = Planes(np.empty(layout.size, np.float32), layout)
        _load(card, frame, plan.space, layout, team)
        if edit:
            card.download("planes", planes.flat, team)
            edit(planes)
            card.upload(planes.flat, "planes", team)
        card.download(_sweep(card, layout, plan.window, settings, team), planes.flat, team)
    return planes


def unload_planes(
    planes: Planes, space: ValueSpace, frame: Frame, out: np.ndarray, team: Team
) -> None:
    """Unload as `smooth_into` does, to the last bit, and by halves if the card is too small."""
    try:
        with workspace(_frame_needs(frame, planes.layout) | _result_needs(out), team) as card:
            card.upload(planes.flat, "planes", team)
            _send(card, frame, space, team)
            _unload(card, "planes", planes.layout, space, frame, out, team)
    except CardFullError:
        if math.prod(frame.shape) == 1:
            raise
        first_long_axis = int(np.argmax(np.array(frame.shape) > 1))  # so halves are contiguous
        for half in Box.of(frame.shape).halves(first_long_axis):
            part = Frame(frame.time, frame.values[half.slices], None, frame.white)
            features = planes_of(planes.pixels[half.slices])
            unload_planes(features, space, part, out[half.slices], team)


def _frame_needs(frame: Frame, layout: Layout) -> dict[str, Need]:
    return {
        "values": Need(frame.values.size, frame.values.dtype),
        "valid": Need(1 if frame.valid is None else frame.valid.size, np.uint8),
        "space": Need(2 * frame.values.shape[-1], np.float64),
        "light": Need(len(light_table()), np.float32),
        "planes": Need(layout.size, np.float32),
    }


def _sweep_needs(layout: Layout, settings: Smoothing) -> dict[str, Need]:
    if (pixels := math.prod(layout[:3])) > _MOST_PIXELS:
        raise CardFullError(f"A CUDA card filters at most {_MOST_PIXELS:,} pixels at once.")
    return {
        "planes": Need(layout.size, np.float32),
        "other planes": Need(layout.size, np.float32),
        "offsets": Need(3 * pixels, np.float32),
        "lists": Need(2 * pixels, np.uint32),
        "counts": Need(2 * settings.max_iterations, np.int32),
        "table": Need(TABLE_LENGTH, np.int64),
    }


def _result_needs(out: np.ndarray) -> dict[str, Need]:
    return {"results": Need(out.size, np.float32)}


def _send(card: Workspace, frame: Frame, space: ValueSpace, team: Team) -> None:
    card.upload_table(np.concatenate([space.origin, space.bandwidths], dtype=float), "space", team)
    card.upload(frame.values, "values", team)


def _load(card: Workspace, frame: Frame, space: ValueSpace, layout: Layout, team: Team) -> None:
    card.launch(clearing_kernel(), card["planes"])
    _send(card, frame, space, team)
    if frame.valid is not None:
        card.upload(frame.valid.view(np.uint8), "valid", team)
    if space.is_luv:
        card.upload_table(light_table(), "light", team)
    card.launch(
        loading_kernel(frame.values.shape[-1], space.is_luv),
        card["values"],
        card["valid"],
        int(frame.valid is not None),
        card["space"],
        card["light"],
        LIGHT_STEPS / (frame.white or 1),
        layout,
        card["planes"],
    )


def _sweep(card: Workspace, layout: Layout, window: Window, settings: Smoothing, team: Team) -> str:
    """Filter the "planes", and return the name of the array with the outcome."""
    channels = len(layout.channel_offsets())
    kernel = sweep_kernel(channels, window.reach[2], window.reach[0] > 0, curve_of(settings.kernel))
    at_once = max(_WORK_AT_ONCE // (window.pixels() * (channels + 3)), 1)
    is_cms, compared, target = settings.variant == "cms", "planes", "other planes"
    card.upload_table(packed(layout, window, is_cms, at_once), "table", team)
    card.launch(preparing_kernel(), card[compared], card[target], card["counts"])

    state = card["offsets"], card["lists"], card["counts"], card["table"]
    counts = np.empty((settings.max_iterations, 2), np.int32)
    most_listed, queued = math.prod(layout[:3]), 0
    for sweep in range(settings.max_iterations):
        if is_cms and sweep > 0:
            compared, target = target, compared
        for start in range(0, most_listed, at_once):
            if start:
                card.wait()
                team.check()
            card.launch(kernel, card[compared], card[target], *state, sweep, start)
        queued += max(most_listed, at_once // _LAUNCHES_AT_ONCE)
        if queued >= at_once:
            card.download("counts", counts, team)
            most_listed, queued = int(counts[sweep].sum()), 0
            if counts[sweep, 0] == 0:
                break
    return target


def _unload(
    card: Workspace,
    name: str,
    layout: Layout,
    space: ValueSpace,
    frame: Frame,
    out: np.ndarray,
    team: Team,
) -> None:
    kernel = unloading_kernel(frame.values.shape[-1], space.is_luv)
    loaded = card[name], layout, card["values"], card["space"]
    card.launch(kernel, *loaded, np.float32(frame.white or 1), card["results"], out.shape[-1])
    card.download("results", out, team)
