"""Preview, Run, Cancel, progress and status."""

from qtpy.QtWidgets import QCheckBox, QProgressBar, QPushButton, QSizePolicy, QWidget

from napari_meanshift.model.settings import Tracking
from napari_meanshift.plugin.control.controller import Controller
from napari_meanshift.plugin.text import WrappedLabel
from napari_meanshift.plugin.workbench.rows import column, line

COMPILING = "Compiling for this kind of image. It takes some seconds, and happens only once."


class RunBar(QWidget):
    """Shows what a controller is doing. `beside_run` goes to the right of the buttons."""

    def __init__(self, controller: Controller, beside_run: QWidget) -> None:
        super().__init__()
        self._controller = controller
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
        is_waiting = controller.is_compiling and not controller.is_error
        self.progress_bar.setVisible(job is not None or is_waiting)
        done, total = job.progress if job else (0, 0)
        self.progress_bar.setMaximum(total if total > 1 else 0)  # 0 shows a busy bar
        self.progress_bar.setValue(done)
        if is_waiting:
            self.status.say(COMPILING)
        elif job is None or controller.is_error:
            self.status.say(controller.status, is_error=controller.is_error)
        else:
            frames = (
                f"Frame {done:,} of {total:,}" if controller.producing.run and total > 1 else ""
            )
            self.status.say((frames or "Working") + time_left(job.seconds_left))


def time_left(seconds: float | None) -> str:
    """Finish a sentence on progress."""
    if seconds is None:
        return "\N{HORIZONTAL ELLIPSIS}"
    amount = f"{max(seconds, 1):.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
    return f", about {amount} left."
