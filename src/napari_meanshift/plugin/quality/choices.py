"""The layers to measure, to compare with and to tune on."""

from typing import Any

from magicgui.widgets import CheckBox, ComboBox, LineEdit
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer

from napari_meanshift.model.axes import without
from napari_meanshift.model.image import Image
from napari_meanshift.model.sources import as_image, pixels_of
from napari_meanshift.plugin.choosers import relist
from napari_meanshift.plugin.inputs import suggest_axes
from napari_meanshift.plugin.layers import named_layers
from napari_meanshift.plugin.source_file import calibrated


class Choices:
    """Controls that follow the viewer's layers."""

    def __init__(self, viewer: ViewerModel) -> None:
        def box(label: str, kind: type[Layer], tooltip: str) -> ComboBox:
            return ComboBox(
                label=label,
                tooltip=tooltip,
                choices=lambda _: [("none", None), *named_layers(viewer, kind)],
            )

        self.image = box("Image", ImageLayer, "The intensities. Tune needs them.")
        self.labels = box("Labels", Labels, "The segmentation to measure.")
        self.reference = box("Reference", Labels, "Your own outlines. Blank frames are skipped.")
        self.axes = LineEdit(label="Axes", tooltip="The image's, or else the labels': from TZCYX.")
        self.sparse = CheckBox(
            value=True,
            text="Only some objects are outlined",
            label="",
            tooltip="Objects that the reference lacks are then not counted as false.",
        )
        self.controls = [self.image, self.labels, self.reference, self.axes, self.sparse]
        self._described: Layer | None = None
        self.image.changed.connect(self._suggest_axes)
        self.labels.changed.connect(self._suggest_axes)
        active = viewer.layers.selection.active
        for chooser in (self.image, self.labels):
            chooser.value = active if active in chooser.choices else chooser.choices[-1]

    def refresh(self) -> None:
        """List the layers anew, and keep each choice through a renaming."""
        for chooser in (self.image, self.labels, self.reference):
            relist(chooser)
        self._suggest_axes()

    def read_image(self) -> Image | None:
        """Describe the chosen image, if there is one."""
        layer = self.image.value
        return None if layer is None else calibrated(as_image(layer, self.axes.value))

    def read_labels(self, chooser: ComboBox) -> Image | None:
        """Describe the Labels layer in one of the choosers, if there is one."""
        if (layer := chooser.value) is None:
            return None
        axes = self.axes.value.strip().upper()
        if "C" in axes and layer.ndim == len(axes):
            # napari gives a new Labels layer the image's C axis. Paint on any channel counts.
            merged: Any = pixels_of(layer).max(axis=axes.index("C"))
            return Image(merged, without(axes, "C"))
        return as_image(layer, without(axes, "C"))

    def _suggest_axes(self) -> None:
        layer = self.labels.value if self.image.value is None else self.image.value
        if layer is not None and layer is not self._described:  # else keep what was typed
            self._described, self.axes.value = layer, suggest_axes(layer)[0]
