"""The widget under File > IO Utilities that saves a Labels layer in any format."""

from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox, Container, PushButton, Widget
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtWidgets import QFileDialog

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.saving import write
from napari_meanshift.io.writers.formats import OUTPUT_FORMATS
from napari_meanshift.plugin.choosers import relist
from napari_meanshift.plugin.layers import named_layers, unwrapped
from napari_meanshift.plugin.polling import JobControls
from napari_meanshift.plugin.style import MIN_WIDTH
from napari_meanshift.plugin.writers import layer_content


class SaveWidget(Container[Widget]):
    """Write a layer as it is now, in the background."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        self._viewer = unwrapped(napari_viewer)
        self.layer = ComboBox(label="Labels", choices=self._layer_choices)
        kinds = [(f"{kind.title} ({kind.suffixes[0]})", kind) for kind in OUTPUT_FORMATS.values()]
        self.format = ComboBox(label="Format", choices=kinds)
        self.save_button = PushButton(text="Save as\N{HORIZONTAL ELLIPSIS}")
        form: Container[Widget] = Container()
        form.extend([self.layer, self.format])
        form.margins = (0, 0, 0, 0)
        super().__init__(widgets=[form, self.save_button], labels=False)
        self.job = JobControls(self.native, self._enable, "Cancelled. Nothing was written.")
        self.extend([self.job.bar, self.job.cancel_button, self.job.status])
        self.min_width = MIN_WIDTH
        self.job.status.say("Labels are saved as they are now, with any edits.")
        if (active := self._viewer.layers.selection.active) in self.layer.choices:
            self.layer.value = active
        self.save_button.changed.connect(self._browse)

    def reset_choices(self, *_: Any) -> None:
        """List the layers anew. napari calls this whenever they change."""
        relist(self.layer)

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Start writing the chosen layer."""
        if (layer := self.layer.value) is None:
            sentence = "There is no Labels layer. Make one with Layers > Segment."
            self.job.status.say(sentence, is_error=True)
            return
        (data, state, _), name = layer.as_layer_data_tuple(), self.format.value.name

        def work(progress: Progress) -> Path:
            return write(layer_content(data, state, progress), path, name, overwrite)

        self.job.start(work, "Saved {}".format, f"Saving {layer.name}.")

    def _layer_choices(self, _: Widget) -> list[tuple[str, Labels]]:
        return named_layers(self._viewer, Labels)

    def _browse(self) -> None:
        endings = self.format.value.suffixes
        name = f"{self.layer.current_choice or 'labels'}{endings[0]}"
        if path := QFileDialog.getSaveFileName(self.native, "Save", name)[0]:
            # The dialog has asked about replacing only the very name that it returns.
            is_complete = path.endswith(endings)
            self.save(path if is_complete else path + endings[0], overwrite=is_complete)

    def _enable(self) -> None:
        self.save_button.enabled = not self.job.running
