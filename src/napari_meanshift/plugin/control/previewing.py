"""Keeps the preview in step with the settings and the view."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from napari.components import ViewerModel

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.model.axes import SPATIAL
from napari_meanshift.model.excerpts import Box
from napari_meanshift.model.settings import Objects, Palette, Regions, Settings
from napari_meanshift.plugin.control.preview import (
    Preview,
    Previewer,
    box_in_view,
    is_whole,
    plane_of,
)
from napari_meanshift.plugin.control.preview_layer import PreviewLayer
from napari_meanshift.plugin.control.source import Source
from napari_meanshift.plugin.job import Latest

_STALE_SECONDS = 0.25  # for how long the last plane's preview may lie on the next
_SETTLE_SECONDS = 0.3  # of calm, before a draft is replaced
_NOUNS = {Objects: "objects", Regions: "regions", Palette: "classes"}


class Previewing:
    """Asks for previews, and shows the newest.

    Attributes
    ----------
    is_active
        Whether the preview should follow the view.
    shown
        How many previews there have been.
    note
        What the preview found, or why there is none.
    automatic
        What the automatic settings came to.

    """

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self._jobs = Latest()
        self._previewer: tuple[Source, Previewer] | None = None
        self._asked: tuple[Any, ...] | None = None
        self._plane: object = None
        self._timers: dict[str, tuple[float, Callable[[], object]]] = {}
        self.output = PreviewLayer(viewer)
        self.is_active = False
        self.shown = 0
        self.note = ""
        self.automatic: Mapping[str, Any] = {}

    @property
    def busy(self) -> bool:
        """Whether a preview is on its way."""
        return self._jobs.busy or bool(self._timers)

    def update(self, source: Source, settings: Settings, run: Segmentation | None = None) -> None:
        """Preview the plane in view, unless that is under way. A `run` is cut, not repeated."""
        dims, axes = self._viewer.dims, source.layer_axes
        self.is_active = True
        if not axes.endswith("YX") or tuple(dims.displayed) != (dims.ndim - 2, dims.ndim - 1):
            self.rest("needs a 2-D view of Y and X")
            self.is_active = True
            return
        position = source.position(dims)
        box = box_in_view(source.image, position, _visible(source))
        z, channel = position.get("Z", 0), position.get("C", 0)
        if (asked := (source, settings, box, z, channel)) == self._asked:
            return
        self._asked = asked
        self._timers.pop("settle", None)
        if (source.layers, box["T"], z) != self._plane:
            self._timers.setdefault("stale", (time.monotonic() + _STALE_SECONDS, self.output.hide))
        if self._previewer is None or self._previewer[0] is not source:
            self._previewer = source, Previewer(source)
        work = partial(self._previewer[1].preview, settings, box, z)

        def show(preview: Preview) -> None:
            self._timers.pop("stale", None)
            self._plane = source.layers, box["T"], z
            self.output.show(preview, source, settings, channel)
            self.shown += 1
            self.note, self.automatic = _note(preview, source, settings), preview.automatic
            if not preview.is_final:
                settle = partial(self._jobs.submit, partial(work, final=True), show)
                self._timers["settle"] = time.monotonic() + _SETTLE_SECONDS, settle

        index = box["T"].start - (run.first_frame if run else 0)
        if run and isinstance(settings, Regions) and 0 <= index < run.image.size("T"):
            self._jobs.submit(partial(_cut, run.part(index, index + 1), settings, z, source), show)
        else:
            self._jobs.submit(partial(work, final=False), show)
        self.output.make_way(source, settings)

    def rest(self, note: str = "") -> None:
        """Stop previewing, and hide what is on show."""
        self.abandon()
        self.output.hide()
        self.note = note

    def abandon(self) -> None:
        """Stop the work, without touching the viewer."""
        self._jobs.drop()
        self._timers.clear()
        self._asked, self.is_active = None, False

    def forget_removed(self) -> None:
        """Let go of all that was made of layers which have left the viewer."""
        layers = self._viewer.layers
        if self._previewer and any(layer not in layers for layer in self._previewer[0].layers):
            self._previewer = self._plane = None
        if any(layer not in layers for layer in self.output.sources):
            self.output.remove()

    def poll(self) -> None:
        """Show a preview that has become ready, or raise its error."""
        try:
            self._jobs.poll()
        except Exception:
            self.output.hide()
            self.note = ""
            raise
        for name, (due, action) in list(self._timers.items()):
            if time.monotonic() >= due:
                del self._timers[name]
                action()


def _cut(
    frame: Segmentation, settings: Regions, z: int, source: Source, progress: Progress
) -> Preview:
    cut = frame.cut(settings.n_regions, threshold=settings.threshold, progress=progress)
    return plane_of(cut, {axis: slice(0, frame.image.size(axis)) for axis in SPATIAL}, z, source)


def _visible(source: Source) -> Box:
    """Give the part of the plane that is on the canvas, in pixels of the finest level."""
    layer = source.layers[0]
    corners = layer.corner_pixels[:, -2:] + [[0], [1]]
    if layer.multiscale:
        corners = corners * layer.downsample_factors[layer.data_level][-2:]
    if (corners[1] - corners[0] <= 1).all():
        return {}  # it has not been drawn
    return {axis: slice(*map(int, ends)) for axis, ends in zip("YX", corners.T, strict=True)}


def _note(preview: Preview, source: Source, settings: Settings) -> str:
    box, image = preview.box, source.image
    found = "" if preview.found is None else f"{preview.found:,} {_NOUNS[type(settings)]}"
    if not is_whole(box, image, "YX"):
        return f"{found or 'Smoothed'} in the middle of the view"
    if not is_whole(box, image):
        return f"{found or 'Smoothed'}, from {box['Z'].stop - box['Z'].start} planes"
    return found and f"{found} in this plane"
