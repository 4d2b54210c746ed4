"""The widget under File > IO Utilities that opens a file or folder with its calibration."""

from pathlib import Path

from magicgui.widgets import CheckBox, ComboBox, Container, LineEdit, PushButton, Widget
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtWidgets import QFileDialog

from napari_meanshift.io.read import open_series, title_of
from napari_meanshift.io.series import UNKNOWN, Series
from napari_meanshift.plugin.axis_labels import LEGEND
from napari_meanshift.plugin.errors import explain
from napari_meanshift.plugin.file_layers import layer_data
from napari_meanshift.plugin.saved_layers import stored_layers
from napari_meanshift.plugin.style import MIN_WIDTH
from napari_meanshift.plugin.text import WrappedLabel


class OpenWidget(Container[Widget]):
    """Show what a file holds, let the user settle its series and axes, and add its layers."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        self._viewer = napari_viewer
        self._found: list[Series] = []
        self._listed = ""
        self.path = LineEdit(label="Path", tooltip="A file, a folder, or a glob such as t*.tif.")
        self.file_button = PushButton(text="File\N{HORIZONTAL ELLIPSIS}")
        self.folder_button = PushButton(text="Folder or Zarr\N{HORIZONTAL ELLIPSIS}")
        self.series = ComboBox(label="Series", choices=self._series_choices)
        self.axes = LineEdit(label="Axes", tooltip=f"One letter for each dimension. {LEGEND}")
        self.split = CheckBox(text="A layer for each channel", value=True)
        self.open_button = PushButton(text="Open")
        self.status = WrappedLabel()
        browse: Container[Widget] = Container(
            widgets=[self.file_button, self.folder_button], layout="horizontal", labels=False
        )
        form: Container[Widget] = Container()
        form.extend([self.path, self.series, self.axes])
        browse.margins = form.margins = (0, 0, 0, 0)
        super().__init__(
            widgets=[browse, form, self.split, self.open_button, self.status], labels=False
        )
        self.min_width = MIN_WIDTH
        self.file_button.changed.connect(self._browse_files)
        self.folder_button.changed.connect(self._browse_folders)
        self.path.native.editingFinished.connect(self._list_if_new)
        self.series.changed.connect(self._describe)
        self.open_button.changed.connect(self.open)
        self._describe()

    def choose(self, path: str | Path) -> None:
        """List what is at a path."""
        self.path.value = self._listed = str(path)
        self._found, fault = [], None
        try:
            self._found = open_series(self._listed) if self._listed else []
        except ValueError as error:
            fault = error
        with self.series.changed.blocked():
            self.series.reset_choices()
        self._describe()
        if fault:
            self.status.say(explain(fault), is_error=True)

    def open(self) -> None:
        """Add the layers of the chosen series."""
        if self._found:
            self._list_if_new()
        else:
            self.choose(self.path.value)  # the file may have been mended
        if (series := self.series.value) is None:
            return
        try:
            title = title_of(series, is_alone=len(self._found) == 1)
            stated = stored_layers(series.data.path) or layer_data(
                series, title, self.axes.value.strip() or None, self.split.value
            )
            layers = [Layer.create(*data) for data in stated]
        except (ValueError, MemoryError) as error:
            self.status.say(explain(error), is_error=True)
            return
        for layer in layers:
            self._viewer.add_layer(layer)
        self.status.say(f"Opened {title}. {series.calibration}".strip())

    def _series_choices(self, _: Widget) -> list[tuple[str, Series]]:
        return [(f"{index}: {series.summary}", series) for index, series in enumerate(self._found)]

    def _browse_files(self) -> None:
        if path := QFileDialog.getOpenFileName(self.native, "Open", self.path.value)[0]:
            self.choose(path)

    def _browse_folders(self) -> None:
        if path := QFileDialog.getExistingDirectory(self.native, "Open", self.path.value):
            self.choose(path)

    def _list_if_new(self) -> None:
        if self.path.value != self._listed:
            self.choose(self.path.value)

    def _describe(self) -> None:
        series = self.series.value
        self.series.enabled = len(self._found) > 1
        self.axes.value = "" if series is None or UNKNOWN in series.axes else series.axes
        if series is None:
            self.status.say("Choose a hyperstack, a video, a folder of frames or an OME-Zarr.")
            return
        lines = [series.calibration or "The file has no calibration."]
        if len(self._found) > 1:
            lines.append(f"It holds {len(self._found)} series: choose one.")
        if series.labels:
            lines.append(f"Labels: {', '.join(labels.name for labels in series.labels)}")
        if UNKNOWN in series.axes:
            lines.append(f"It does not say what its axes are. Type {series.axes_choices}. {LEGEND}")
        self.status.say("\n".join(lines))
