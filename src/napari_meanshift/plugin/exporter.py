"""The widget under File > IO Utilities that saves a Labels layer in any format."""

from pathlib import Path

from magicgui.widgets import ComboBox, Container, ProgressBar, PushButton, Widget
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QFileDialog

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.saving import write
from napari_meanshift.io.writers.formats import OUTPUT_FORMATS
from napari_meanshift.plugin.errors import explain
from napari_meanshift.plugin.job import Job
from napari_meanshift.plugin.style import ERROR_STYLE, MIN_WIDTH
from napari_meanshift.plugin.text import WrappedLabel
from napari_meanshift.plugin.writers import layer_content

_POLL_MILLISECONDS = 50


class SaveWidget(Container[Widget]):
    """Write a layer as it is now, in the background."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        self._viewer = napari_viewer
        self._job: Job[Path] | None = None
        self.layer = ComboBox(label="Labels", choices=self._layer_choices)
        kinds = [(f"{kind.title} ({kind.suffixes[0]})", kind) for kind in OUTPUT_FORMATS.values()]
        self.format = ComboBox(label="Format", choices=kinds)
        self.save_button = PushButton(text="Save as\N{HORIZONTAL ELLIPSIS}")
        self.cancel_button = PushButton(text="Cancel", visible=False)
        self.bar = ProgressBar(visible=False)
        self.status = WrappedLabel()
        form: Container[Widget] = Container()
        form.extend([self.layer, self.format])
        form.margins = (0, 0, 0, 0)
        super().__init__(
            widgets=[form, self.save_button, self.bar, self.cancel_button, self.status],
            labels=False,
        )
        self.min_width = MIN_WIDTH
        self.status.value = "Labels are saved as they are now, with any edits."
        if isinstance(active := napari_viewer.layers.selection.active, Labels):
            self.layer.value = active
        self._timer = QTimer(self.native)
        self._timer.timeout.connect(self._poll)
        self.save_button.changed.connect(self._browse)
        self.cancel_button.changed.connect(self.cancel)

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Start writing the chosen layer."""
        if (layer := self.layer.value) is None:
            self._say("There is no Labels layer. Make one with Layers > Segment.", is_error=True)
            return
        (data, state, _), name = layer.as_layer_data_tuple(), self.format.value.name

        def work(progress: Progress) -> Path:
            return write(layer_content(data, state, progress), path, name, overwrite)

        self._job = Job(work)
        self._show_busy(True)
        self._say(f"Saving {layer.name}.")
        self._timer.start(_POLL_MILLISECONDS)

    def cancel(self) -> None:
        """Stop writing, and keep whatever was at the path."""
        if self._job is not None:
            self._job.cancel()

    def _layer_choices(self, _: Widget) -> list[tuple[str, Labels]]:
        return [(layer.name, layer) for layer in self._viewer.layers if isinstance(layer, Labels)]

    def _browse(self) -> None:
        endings = self.format.value.suffixes
        name = f"{self.layer.current_choice or 'labels'}{endings[0]}"
        if path := QFileDialog.getSaveFileName(self.native, "Save", name)[0]:
            # The dialog has asked about replacing only the very name that it returns.
            is_complete = path.endswith(endings)
            self.save(path if is_complete else path + endings[0], overwrite=is_complete)

    def _poll(self) -> None:
        assert self._job is not None
        done, self.bar.max = self._job.progress
        self.bar.value = done
        if not self._job.future.done():
            return
        self._timer.stop()
        self._show_busy(False)
        if (error := self._job.future.exception()) is None:
            self._say(f"Saved {self._job.future.result()}")
        elif self._job.cancelled:
            self._say("Cancelled. Nothing was written.")
        else:
            self._say(explain(error), is_error=True)

    def _show_busy(self, is_busy: bool) -> None:
        self.save_button.enabled = not is_busy
        self.bar.visible = self.cancel_button.visible = is_busy

    def _say(self, sentence: str, *, is_error: bool = False) -> None:
        self.status.value = sentence
        self.status.native.setStyleSheet(ERROR_STYLE if is_error else "")
