"""The controls that say what to work on: layers, their axes, a mask and frames."""

from collections.abc import Callable

from magicgui.widgets import ComboBox, Container, LineEdit, Select, SpinBox, Widget
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer, Shapes
from qtpy.QtWidgets import QAbstractItemView

from napari_meanshift.io.series import UNKNOWN
from napari_meanshift.model.sources import pixels_of
from napari_meanshift.plugin.axis_labels import GUESSES, LEGEND, labelled_axes
from napari_meanshift.plugin.choosers import relist
from napari_meanshift.plugin.control.source import Choice
from napari_meanshift.plugin.layers import named_layers
from napari_meanshift.plugin.source_file import calibration_note, source_of
from napari_meanshift.plugin.text import WrappedLabel

_LIST_HEIGHT = 64


def suggest_axes(layer: Layer) -> tuple[str, bool]:
    """Return a layer's axes, and whether they are a guess for want of axis labels."""
    if source := source_of(layer):
        return source.guessed_axes(), UNKNOWN in source.axes
    known = labelled_axes(layer.axis_labels)
    is_rgb = isinstance(layer, ImageLayer) and layer.rgb
    return (known or GUESSES.get(layer.ndim, "")) + ("C" if is_rgb else ""), known is None


class Inputs:
    """Controls that follow the viewer's layers, and keep their choice through a renaming."""

    def __init__(self, viewer: ViewerModel, kind: type[Layer] = ImageLayer) -> None:
        self._viewer, self.kind = viewer, kind
        self._described: Layer | None = None
        self._frame_count = 1
        self._callbacks: list[Callable[[], object]] = []
        self.image = ComboBox(
            label="Layer",
            tooltip="The layer to work on.",
            choices=lambda _: named_layers(self._viewer, self.kind),
        )
        self.axes = LineEdit(label="Axes", tooltip=f"One letter for each dimension. {LEGEND}")
        self.hint = WrappedLabel()
        self.channels = Select(
            label="More channels",
            tooltip="Click the layers to use as further channels of the one above.",
            choices=lambda _: self._alike(),
        )
        self.channels.native.setSelectionMode(QAbstractItemView.SelectionMode.MultiSelection)
        self.channels.max_height = _LIST_HEIGHT
        self.mask = ComboBox(
            label="Mask",
            tooltip="Use only the pixels painted in a Labels layer, or those inside the shapes of "
            "a Shapes layer. Shapes hold for every frame and plane.",
            choices=lambda _: [("none", None), *named_layers(self._viewer, Labels, Shapes)],
        )
        self.first = SpinBox(tooltip="The first frame to run on, as the time slider counts.")
        self.last = SpinBox(tooltip="The last frame to run on.")
        self.frames: Container[Widget] = Container(
            widgets=[self.first, self.last], label="Frames", layout="horizontal", labels=False
        )
        self.frames.margins = (0, 0, 0, 0)
        for control in (self.image, self.axes, self.channels, self.mask, self.first, self.last):
            control.changed.connect(self.refresh, max_args=0)
        self.take(kind)

    @property
    def has_frames(self) -> bool:
        """Whether there is more than one frame to choose from."""
        return self._frame_count > 1

    def on_change(self, callback: Callable[[], object]) -> None:
        """Call back whenever the choice may have changed."""
        self._callbacks.append(callback)

    def choice(self) -> Choice:
        """Return what the controls show."""
        if self.image.value is None:
            return Choice()
        frames = range(self.first.value, self.last.value + 1)
        part = None if len(frames) == self._frame_count else frames
        return Choice(
            (self.image.value, *self.channels.value), self.axes.value, self.mask.value, part
        )

    def take(self, kind: type[Layer]) -> None:
        """Offer layers of one kind, and choose the selected ones among them."""
        self.kind = kind
        self.refresh()
        selected = [
            x for _, x in named_layers(self._viewer, kind) if x in self._viewer.layers.selection
        ]
        if selected:
            self.image.value = selected[0]
            self.channels.value = [x for x in selected if x in self.channels.choices]

    def refresh(self) -> None:
        """List the viewer's layers anew, and describe the chosen one."""
        for box in (self.image, self.mask):
            relist(box)
        further = self.channels.value if self.image.value is self._described else []
        with self.channels.changed.blocked():
            self.channels.reset_choices()
            self.channels.value = [layer for layer in further if layer in self.channels.choices]
        self._describe_image()
        for callback in self._callbacks:
            callback()

    def _describe_image(self) -> None:
        layer = self.image.value
        is_other = layer is not self._described  # otherwise keep the axes that the user typed
        self._described = layer
        shape = () if layer is None else pixels_of(layer).shape
        if is_other:
            axes, guessed = ("", False) if layer is None else suggest_axes(layer)
            with self.axes.changed.blocked():
                self.axes.value = axes
            sizes = " \N{MULTIPLICATION SIGN} ".join(map(str, shape))
            guess = f"Guessed for {sizes}. {LEGEND}" if guessed else ""
            note = "" if layer is None else calibration_note(layer)
            self.hint.value = f"{guess}\n{note}".strip()
        count = dict(zip(self.axes.value.strip().upper(), shape, strict=False)).get("T", 1)
        with self.first.changed.blocked(), self.last.changed.blocked():
            if is_other or count != self._frame_count:
                self._frame_count = count
                self.first.max = self.last.max = count - 1
                self.first.value, self.last.value = 0, count - 1

    def _alike(self) -> list[tuple[str, Layer]]:
        main = self.image.value
        if not isinstance(main, ImageLayer) or main.rgb:
            return []
        return [
            (name, layer)
            for name, layer in named_layers(self._viewer, ImageLayer)
            if layer is not main and pixels_of(layer).shape == pixels_of(main).shape
        ]
