"""The state of the workbench. A widget sets it, polls it while it is busy, and shows it."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from napari.layers import Labels, Layer

from napari_meanshift.api.precompile import Kind, Preparation, prepare
from napari_meanshift.model.settings import Regions, Settings, Tracking
from napari_meanshift.plugin.control.correcting import Correcting, Tool
from napari_meanshift.plugin.control.inspecting import Inspecting
from napari_meanshift.plugin.control.previewing import Previewing
from napari_meanshift.plugin.control.producing import Producing
from napari_meanshift.plugin.control.products import Product
from napari_meanshift.plugin.control.request import Request
from napari_meanshift.plugin.control.reusing import Reusing
from napari_meanshift.plugin.control.source import Choice, Source
from napari_meanshift.plugin.control.veil import Veil
from napari_meanshift.plugin.control.watch import Watch
from napari_meanshift.plugin.errors import explain
from napari_meanshift.plugin.job import Job
from napari_meanshift.plugin.layers import report_undo, result_of

_DRAW_SECONDS = 0.1  # napari works out what is visible only when it next draws
_SOURCE_EVENTS = ("data", "paint", "scale", "translate", "rotate", "shear", "affine", "units")


class Controller:
    """Ties the previews, runs, corrections and exports of one viewer together.

    Parameters
    ----------
    viewer
        A viewer, or a ViewerModel.
    wake
        Called when there may be something to `poll` for, or to show.

    Attributes
    ----------
    status, is_error
        The last thing that happened, as a sentence. No method raises.

    """

    def __init__(self, viewer: ViewerModel, wake: Callable[[], object] = lambda: None) -> None:
        self._viewer, self._wake = viewer, wake
        self.previewing = Previewing(viewer)
        self.producing = Producing(viewer, self._on_product, self._update_preview)
        self.inspecting = Inspecting(viewer)
        self.correcting = Correcting(viewer, self.inspecting)
        self.reusing = Reusing()
        self.request = Request()
        self.wants_preview = True
        self.status, self.is_error = "", False
        self._is_resting = False  # a result is on show in place of the preview
        self._view_due: float | None = None
        self._preparation: Preparation | None = None
        self._veil = Veil(viewer)
        self._watches = self._of_viewer, self._of_source, self._of_result = [Watch() for _ in "123"]
        self.open()

    @property
    def job(self) -> Job[Any] | None:
        """The run or batch that Cancel would stop."""
        return self.producing.run.job if self.producing.run else self.reusing.batch

    @property
    def automatic(self) -> Mapping[str, Any]:
        """What the automatic settings came to, in the preview or else in the result on show."""
        overview, result = self.inspecting.overview, self.inspecting.result
        if self.previewing.is_active or not (overview and result and self.request.source):
            return self.previewing.automatic
        is_ours = type(result.given) is type(self.request.settings)
        return overview.automatic if is_ours else self.previewing.automatic

    @property
    def is_compiling(self) -> bool:
        """Whether kernels are being compiled."""
        return self._is_preparing and bool(self._preparation and self._preparation.is_compiling)

    @property
    def busy(self) -> bool:
        """Whether `poll` has anything to wait for."""
        parts = self.previewing, self.producing, self.inspecting, self.correcting, self.reusing
        is_due = self.request.is_stale or self._view_due is not None
        return is_due or self._is_preparing or any(part.busy for part in parts)

    def configure(self, read: Callable[[], Settings]) -> None:
        """Take the settings that `read` gives, or else its complaint."""
        with self.reporting():
            before = self.request.settings
            try:
                is_new = self.request.read_settings(read)
            except ValueError:
                self.previewing.abandon()
                raise
            if is_new:
                if type(before) is not type(self.request.settings):
                    self.previewing.automatic = {}
                self._on_change()

    def choose(self, choice: Choice) -> None:
        """Work on other layers."""
        if choice != self.request.choice:
            self.request.choice = choice
            for layer in (*choice.layers, choice.mask):
                report_undo(layer)
            self._of_source.watch((*choice.layers, choice.mask), _SOURCE_EVENTS, self._on_source)
            if len(choice.layers) > 1:  # their names are those of the channels
                self._of_source.add(choice.layers, ("name",), self._on_source)
            self._on_source()

    def choose_folder(self, folder: Path | None) -> None:
        """Have stores go into a folder, or with None beside their inputs."""
        with self.reporting():
            self.request.chosen_folder = folder and folder.expanduser().absolute()
            self.request.place_store()

    def set_preview(self, wanted: bool) -> None:
        """Switch the preview on or off."""
        with self.reporting():
            self.wants_preview, self._is_resting = wanted, False
            self._update_preview()

    def run(self) -> None:
        """Run the settings on the source."""
        with self.reporting():
            if self.job is None:
                source, settings = self.checked_source(), self.request.checked_settings()
                self.producing.start(source, settings, self.request.store_folder)
                self._is_resting = True
                self.correcting.choose(None)
                self.previewing.rest()
                self.say("")

    def cancel(self) -> None:
        """Stop a run, which keeps its finished frames, or a batch."""
        with self.reporting():
            self._announce(self.producing.stop() or self.reusing.stop())

    def choose_tool(self, tool: Tool | None) -> None:
        """Have clicks on the canvas correct the inspected result."""
        with self.reporting():
            self.correcting.choose(tool)
            if tool and self.inspecting.layer is not None:
                self._is_resting = True
                self._update_preview()
                self.inspecting.layer.visible = True
                self.inspecting.layer.mode = "pan_zoom"
                self._viewer.layers.selection.active = self.inspecting.layer

    def click(self, world: Any) -> None:
        """Pass a click on the canvas to the correction tool."""
        with self.reporting():
            self.say("")
            self.correcting.click(world)

    def checked_source(self) -> Source:
        """Return the source, or raise a ValueError that says why there is none."""
        self._read_source()
        return self.request.checked_source()

    def poll(self) -> None:
        """Show whatever has become ready."""
        for step in (self._catch_up, self.previewing.poll, self.inspecting.poll):
            with self._explaining():
                step()
        for part in (self.producing, self.correcting, self.reusing):
            with self._explaining():
                self._announce(part.poll())

    def open(self) -> None:
        """Follow the viewer."""
        viewer, watch = self._viewer, self._of_viewer
        watch.watch([viewer.dims], ("point", "order", "ndisplay"), self._on_slice)
        watch.add([viewer.scene.camera], ("center", "zoom"), self._on_camera)
        watch.add([viewer.layers], ("removed",), self._on_removal)
        watch.add([viewer.layers.selection], ("active",), self._on_selection)
        self._inspect(next((x for x in reversed(viewer.layers) if result_of(x)), None))
        self.request.choice = Choice()

    def close(self) -> None:
        """Stop, keep finished frames, and leave the viewer with no preview in it."""
        self.cancel()
        with self._explaining():
            self.inspecting.finish()
        self.abandon()
        self.previewing.output.remove()
        self._veil.lift()

    def abandon(self) -> None:
        """Stop everything without touching the viewer, which may be gone."""
        for watch in self._watches:
            watch.clear()
        for part in (self.previewing, self.producing, self.inspecting):
            part.abandon()
        self.reusing.stop()
        self.correcting.choose(None)
        self.request.is_stale, self._view_due = False, None

    def say(self, sentence: str, *, is_error: bool = False) -> None:
        """Set the status."""
        self.status, self.is_error = sentence, is_error

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Do something for the user, and show any failure as the status."""
        with self._explaining():
            yield
        self._wake()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.say(explain(error), is_error=True)

    @property
    def _is_preparing(self) -> bool:
        return self._preparation is not None and not self._preparation.future.done()

    def _announce(self, sentence: str | None) -> None:
        if sentence:
            self.say(sentence)

    def _catch_up(self) -> None:
        self.previewing.forget_removed()  # not during the removal, which goes by index
        self._read_source()
        if self._view_due is not None and time.monotonic() >= self._view_due:
            self._view_due = None
            self._update_preview()

    def _read_source(self) -> None:
        if not self.request.is_stale:
            return
        is_other = self.request.read_source()
        if is_other:
            self.say("")
            self.previewing.automatic = {}
        self._on_change(
            rest=is_other and self._veil.has_result(self.request.source, self.request.settings)
        )

    def _on_change(self, *, rest: bool = False) -> None:
        request = self.request
        if request.is_stale:
            return  # the next poll comes back here
        source, settings = request.source, request.settings
        if self.is_error or request.source_fault:
            fault = request.source_fault or request.settings_fault
            self.say(fault, is_error=bool(fault))
        request.place_store()
        self._preparation = prepare(Kind.of(settings, request.image))
        self._is_resting = rest
        self.correcting.choose(None)
        self.producing.drop_cut()
        run = self.producing.cuttable(source, settings) if source else None
        if run is not None and isinstance(settings, Regions):
            self.say("")
            self.producing.cut(run, settings)
            self._is_resting = run.image.size("T") == 1  # the cut is as quick as a preview
        self._update_preview()

    def _update_preview(self) -> None:
        request = self.request
        source, settings = request.source, request.settings
        if self.producing.run is not None or request.is_stale or request.settings_fault:
            return
        if source is None or not self.wants_preview or isinstance(settings, Tracking):
            self.previewing.rest()
            self._veil.lift()
        elif self._is_resting:
            self.previewing.rest("resumes when a setting changes")
            self._veil.lift()
        else:
            self._veil.lower(source, self.producing.products)
            self.previewing.update(source, settings, self.producing.cuttable(source, settings))

    def _on_product(self, product: Product) -> None:
        layer = product.layers[0]
        if layer not in self._viewer.layers:
            return
        self._veil.supersede(product, self.producing.products)
        self._is_resting = (product.source, product.settings) == (
            self.request.source,
            self.request.settings,
        )
        if isinstance(layer, Labels):
            self._inspect(layer, is_new=True)
        self._update_preview()

    def _inspect(self, layer: Layer | None, *, is_new: bool = False) -> None:
        self.correcting.choose(None)
        self.inspecting.follow(layer, is_new=is_new)
        self._of_result.watch([layer], ("paint", "data"), self._on_edit)

    def _on_source(self, _: Any = None) -> None:
        self.request.is_stale = True
        self.previewing.abandon()
        self._wake()

    def _on_slice(self, _: Any) -> None:
        with self.reporting():
            if self.previewing.is_active:
                self._update_preview()

    def _on_camera(self, _: Any) -> None:
        if self.previewing.is_active:
            self._view_due = time.monotonic() + _DRAW_SECONDS
            self._wake()

    def _on_edit(self, _: Any) -> None:
        self.inspecting.invalidate()
        self._wake()

    def _on_selection(self, event: Any) -> None:
        if event.value is not self.inspecting.layer and result_of(event.value):
            self._inspect(event.value)
            self._wake()

    def _on_removal(self, event: Any) -> None:
        self.producing.forget(event.value)
        self._veil.forget(event.value)
        self.correcting.forget(result_of(event.value))
        if event.value is self.inspecting.layer:
            self._inspect(None)
        if event.value is self.previewing.output.layer:
            self.previewing.output.remove()
            self.previewing.abandon()
            self._is_resting, self._view_due = True, 0.0
        self._wake()
