"""Preview, Run, Cancel, progress and status."""

import time
from typing import Any

from qtpy.QtWidgets import QCheckBox, QProgressBar, QPushButton, QSizePolicy, QWidget

from napari_meanshift.model.settings import Tracking
from napari_meanshift.plugin.control.controller import Controller
from napari_meanshift.plugin.job import Job
from napari_meanshift.plugin.text import WrappedLabel
from napari_meanshift.plugin.workbench.rows import column, line

COMPILING = "Compiling for this kind of image. It takes some seconds, and happens only once."
# Any change composes the whole window anew, which without a graphics card takes cores from the run.
# For the same reason a run has no animated bar.
_REDRAW_SECONDS = 0.5
_BAR_STEPS = 1000


class RunBar(QWidget):
    """Shows what a controller is doing. `beside_run` goes to the right of the buttons."""

    def __init__(self, controller: Controller, beside_run: QWidget) -> None:
        super().__init__()
        self._controller = controller
        self._redraw_at = 0.0
        self.preview_box = QCheckBox("Preview")
        self.preview_box.setChecked(controller.wants_preview)
        self.preview_box.setToolTip("Show at once what Run would give for the plane in view.")
        self.preview_box.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.preview_note = WrappedLabel()
        self.run_button, self.cancel_button = QPushButton("Run"), QPushButton("Cancel")
        self.run_button.setToolTip("Work through all chosen frames. Edited labels are kept.")
        self.run_button.setStyleSheet("font-weight: bold")
        self.cancel_button.setToolTip("Stop, and keep the frames that are finished.")
        self.progress_bar = QProgressBar()
        self.status = WrappedLabel()
        self._preview_line = line(self.preview_box, self.preview_note.native)
        buttons = line(self.run_button, self.cancel_button, beside_run)
        column(self._preview_line, buttons, self.progress_bar, self.status.native, parent=self)
        self.preview_box.toggled.connect(controller.set_preview)
        self.run_button.clicked.connect(lambda: controller.run())
        self.cancel_button.clicked.connect(lambda: controller.cancel())

    def display(self) -> None:
        """Show the controller's state."""
        controller, job = self._controller, self._controller.job
        self._preview_line.setVisible(not isinstance(controller.request.settings, Tracking))
        self.preview_note.say(controller.previewing.note)
        self.run_button.setEnabled(job is None)
        self.cancel_button.setEnabled(job is not None)
        if controller.is_compiling and not controller.is_error:
            self._show_bar(0, 0, is_visible=True)  # a total of 0 animates it
            self.status.say(COMPILING)
        elif job is None or controller.is_error:
            self._redraw_at = 0.0
            self._show_bar(0, 1, is_visible=False)
            self.status.say(controller.status, is_error=controller.is_error)
        elif time.monotonic() >= self._redraw_at:
            self._redraw_at = time.monotonic() + _REDRAW_SECONDS
            self._show_progress(job)

    def _show_progress(self, job: Job[Any]) -> None:
        done, total = job.progress
        share = job.share_done
        self._show_bar(int(share * _BAR_STEPS), _BAR_STEPS, is_visible=total > 1 or 0 < share < 1)
        if self._controller.producing.run and total > 1:
            doing = f"Frame {done:,} of {total:,}"
        else:
            doing = f"Working for {_duration(job.elapsed)}" if job.elapsed >= 1 else "Working"
        left = job.seconds_left
        ending = "\N{HORIZONTAL ELLIPSIS}" if left is None else f", about {_duration(left)} left."
        self.status.say(doing + ending)

    def _show_bar(self, done: int, total: int, *, is_visible: bool) -> None:
        self.progress_bar.setVisible(is_visible)
        self.progress_bar.setMaximum(total)
        self.progress_bar.setValue(done)


def _duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
