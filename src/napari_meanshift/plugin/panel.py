"""The dock widget that every method shares: inputs, settings, Run, progress and Cancel."""

from collections.abc import Callable
from functools import partial
from typing import Any

from magicgui.widgets import Container, ProgressBar, PushButton, Widget
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Layer
from qtpy.QtCore import QTimer

from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Settings
from napari_meanshift.plugin.errors import explain
from napari_meanshift.plugin.form import SettingsForm
from napari_meanshift.plugin.inputs import Inputs
from napari_meanshift.plugin.job import Job
from napari_meanshift.plugin.text import WrappedLabel

POLL_MILLISECONDS = 30
MIN_WIDTH = 330  # fits the title of the dock
ERROR_STYLE = "color: #e5534b"  # legible in both themes


class MethodPanel(Container[Widget]):
    """Run one method on a layer, off the GUI thread.

    Parameters
    ----------
    viewer
        Where the layers come from and go to.
    model
        The settings class, from which the form is made.
    compute
        Called on a worker thread as ``compute(image, settings, mask=..., progress=...)``.
    present
        Called on the GUI thread as ``present(viewer, image, result)`` to add the layers.
    kind
        The kind of layer to work on.

    """

    def __init__(
        self,
        viewer: ViewerModel,
        model: type[Settings],
        compute: Callable[..., Any],
        present: Callable[[ViewerModel, Image, Any], object],
        kind: type[Layer] = ImageLayer,
    ) -> None:
        self._viewer = viewer
        self._compute = compute
        self._present = present
        self._run: tuple[Job[Any], Image] | None = None

        self.inputs = Inputs(viewer, kind)
        self.form = SettingsForm(model)
        self.run_button = PushButton(text="Run")
        self.cancel_button = PushButton(text="Cancel")
        self.progress_bar = ProgressBar()
        self.status = WrappedLabel()
        super().__init__(
            widgets=[
                _box([*self.inputs.controls, *self.form.controls.values()]),
                _box([self.run_button, self.cancel_button], layout="horizontal"),
                self.progress_bar,
                self.status,
            ],
            labels=False,
        )
        self.min_width = MIN_WIDTH
        self._show_running(False)

        # The timer dies with the widget, so a late result has nowhere to arrive.
        self._timer = QTimer(self.native)
        self._timer.timeout.connect(self._poll)
        self.run_button.changed.connect(self.run)
        self.cancel_button.changed.connect(self.cancel)
        self.native_parent_changed.connect(self.cancel)  # napari closes a dock by unparenting

    @property
    def running(self) -> bool:
        """Whether a run is under way."""
        return self._run is not None

    def reset_choices(self, *_: Any) -> None:
        """List the layers anew. napari calls this whenever they change."""
        self.inputs.refresh()

    def run(self) -> None:
        """Start a run with what the controls show."""
        if self.running:
            return
        try:
            image, mask = self.inputs.read()
            settings = self.form.read()
        except (ValueError, TypeError) as error:
            self._say(explain(error), is_error=True)
            return
        job = Job(partial(self._compute, image, settings, mask=mask))
        self.native.destroyed.connect(job.cancel)
        self._run = (job, image)
        self._show_running(True)
        self._timer.start(POLL_MILLISECONDS)

    def cancel(self) -> None:
        """Stop the run, if there is one, and discard its result."""
        if self._run is not None:
            self._run[0].cancel()
            self.cancel_button.enabled = False

    def _poll(self) -> None:
        assert self._run is not None
        job, image = self._run
        if image.layer not in self._viewer.layers:
            self.cancel()
        if job.future.done():
            self._finish(job, image)
            return
        done, total = job.progress
        self.progress_bar.max = total  # a total of 0 shows a busy bar
        self.progress_bar.value = done
        if job.cancelled:
            self._say("Cancelling\N{HORIZONTAL ELLIPSIS}")
        else:
            self._say("" if done else "Starting. The very first run compiles, and takes longer.")

    def _finish(self, job: Job[Any], image: Image) -> None:
        self._timer.stop()
        self.native.destroyed.disconnect(job.cancel)
        self._run = None
        self._show_running(False)
        if job.cancelled:
            self._say("Cancelled.")
            return
        try:
            self._present(self._viewer, image, job.future.result())
        except Exception as error:
            self._say(explain(error), is_error=True)
        else:
            self._say(f"Done in {job.elapsed:.1f} s.")

    def _show_running(self, running: bool) -> None:
        self.run_button.enabled = not running
        self.cancel_button.enabled = running
        self.progress_bar.max = 0
        self.progress_bar.visible = running

    def _say(self, sentence: str, *, is_error: bool = False) -> None:
        self.status.value = sentence
        self.status.native.setStyleSheet(ERROR_STYLE if is_error else "")


def _box(widgets: list[Widget], **options: Any) -> Container[Widget]:
    box: Container[Widget] = Container(**options)
    box.extend(widgets)  # unlike the constructor, this lines the labels up
    box.margins = (0, 0, 0, 0)
    return box
