"""The controls that say what to work on: an image layer, its axes, and a mask."""

from typing import Any

import numpy as np
from magicgui.widgets import ComboBox, LineEdit
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer

from napari_meanshift.io.series import UNKNOWN
from napari_meanshift.model.axes import axes_from_names
from napari_meanshift.model.image import Image
from napari_meanshift.model.sources import as_image, pixels_of
from napari_meanshift.plugin.source_file import calibrated, calibration_note, source_of
from napari_meanshift.plugin.text import WrappedLabel

_GUESSES = {2: "YX", 3: "TYX", 4: "TZYX", 5: "TZCYX"}
_LEGEND = "T is time, Z depth, C channels."


def suggest_axes(layer: Layer) -> tuple[str, bool]:
    """Return a layer's axes, and whether they are a guess for want of axis labels."""
    if source := source_of(layer):
        return source.guessed_axes(), UNKNOWN in source.axes
    labels = layer.axis_labels
    known = axes_from_names(labels) or axes_from_names([*labels[:-2], "y", "x"])
    is_rgb = isinstance(layer, ImageLayer) and layer.rgb
    return (known or _GUESSES.get(layer.ndim, "")) + ("C" if is_rgb else ""), known is None


class Inputs:
    """Controls that follow the viewer's layers, and keep their choice through a renaming."""

    def __init__(self, viewer: ViewerModel, kind: type[Layer] = ImageLayer) -> None:
        self._kind = kind
        self._described: Layer | None = None
        self.image = ComboBox(
            name="image",
            label=kind.__name__,
            tooltip="The layer to work on.",
            choices=lambda _: _named_layers(viewer, kind),
        )
        self.axes = LineEdit(
            name="axes", label="Axes", tooltip=f"One letter for each dimension. {_LEGEND}"
        )
        self.hint = WrappedLabel()
        self.mask = ComboBox(
            name="mask",
            label="Mask",
            tooltip="Optional. Only the pixels that are painted in this Labels layer are used.",
            choices=lambda _: [("none", None), *_named_layers(viewer, Labels)],
        )
        self.controls = [self.image, self.axes, self.hint, self.mask]
        self.image.changed.connect(self._describe_image)
        self._describe_image()
        if isinstance(active := viewer.layers.selection.active, kind):
            self.image.value = active

    def read(self) -> tuple[Image, Any]:
        """Return the chosen image, and the pixels of the mask or None."""
        if self.image.value is None and self._kind is Labels:
            raise ValueError(
                "There is no Labels layer. Open one, or make one with Layers > Segment."
            )
        if self.image.value is None:
            raise ValueError("There is no image. Open one, or try File > Open Sample > Mean shift.")
        image = calibrated(as_image(self.image.value, self.axes.value))
        if self.mask.value is None:
            return image, None
        mask = pixels_of(self.mask.value)
        if "C" in image.axes and mask.ndim == len(image.axes):
            # napari gives a new Labels layer the image's C axis. Paint on any channel counts.
            mask = np.any(mask, axis=image.axes.index("C"))
        return image, mask

    def refresh(self) -> None:
        """List the viewer's layers anew."""
        for box in (self.image, self.mask):
            # magicgui matches choices by name, so it would jump away from a renamed layer.
            chosen = box.value
            with box.changed.blocked():
                box.reset_choices()
                if chosen in box.choices:
                    box.value = chosen
        self._describe_image()

    def _describe_image(self) -> None:
        layer = self.image.value
        if layer is self._described:
            return  # keep the axes that the user typed
        self._described = layer
        if layer is None:
            self.axes.value = self.hint.value = ""
            return
        self.axes.value, guessed = suggest_axes(layer)
        shape = " \N{MULTIPLICATION SIGN} ".join(map(str, pixels_of(layer).shape))
        hint = f"Guessed for {shape}.\n{_LEGEND}" if guessed else shape
        self.hint.value = f"{hint}\n{calibration_note(layer)}".strip()


def _named_layers(viewer: ViewerModel, kind: type[Layer]) -> list[tuple[str, Layer]]:
    return [(layer.name, layer) for layer in viewer.layers if isinstance(layer, kind)]
