"""The one layer in which previews appear."""

from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer
from napari.utils.colormaps import label_colormap

from napari_meanshift.model.settings import Settings, Smoothing
from napari_meanshift.plugin import placement
from napari_meanshift.plugin.colors import class_colormap
from napari_meanshift.plugin.control.preview import Preview
from napari_meanshift.plugin.control.source import Source
from napari_meanshift.plugin.layers import PREVIEW_KEY, style
from napari_meanshift.plugin.smoothed import appearance_of

NAME = "Preview"


class PreviewLayer:
    """A 2-D layer on top of the source, which is updated in place for as long as it can be.

    Between previews it is only hidden: napari pauses to collect garbage when a layer is removed.
    """

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self.sources: tuple[Layer, ...] = ()
        self._method: type[Settings] | None = None
        self.layer: Layer | None = None

    def make_way(self, source: Source, settings: Settings) -> None:
        """Remove a layer that cannot show these, so that the pause is over before they come."""
        if not isinstance(self.layer, _kind(settings)) or source.layers != self.sources:
            self.remove()

    def show(self, preview: Preview, source: Source, settings: Settings, channel: int) -> None:
        """Put a preview on show. Of smoothed channels along a slider, `channel` is in view."""
        first = source.layers[0]
        corner = [preview.box[axis].start for axis in "YX"]
        place = placement.starting_at(placement.like(first, first.ndim - 2), corner)
        data, look = _styled(preview, source, channel)
        if self.layer is None:
            layer = _kind(settings)(data, name=NAME, metadata={PREVIEW_KEY: True}, **look, **place)
            if not look:
                style(layer, settings)
            layer.editable = False
            self._add_unselected(layer)
            self.layer, self.sources, self._method = layer, source.layers, type(settings)
            return
        layer = self.layer
        for name, value in place.items():
            if not np.array_equal(getattr(layer, name), value):
                setattr(layer, name, value)
        if preview.colors is not None:
            layer.colormap = look["colormap"]
        if isinstance(layer, Labels) and type(settings) is not self._method:
            if preview.colors is None:
                layer.colormap = label_colormap()
                style(layer, settings)
            else:
                layer.opacity, layer.contour = look["opacity"], 0
        self._method = type(settings)
        if layer.data.shape == data.shape:
            layer.data[...] = data  # setting it would have napari work out all extents anew
            layer.refresh(extent=False)
        else:
            layer.data = data
            layer.editable = False
        if not layer.visible:
            layer.visible = True

    def hide(self) -> None:
        """Take the preview out of sight, ready for the next."""
        if self.layer is not None and self.layer.visible:
            self.layer.visible = False

    def remove(self) -> None:
        """Take the layer out of the viewer."""
        layer, self.layer, self.sources = self.layer, None, ()
        if layer is not None and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def _add_unselected(self, layer: Layer) -> None:
        selection = self._viewer.layers.selection
        active = selection.active
        self._viewer.add_layer(layer)
        if active is not None:
            selection.active = active


def _kind(settings: Settings) -> Any:
    return ImageLayer if type(settings) is Smoothing else Labels


def _styled(preview: Preview, source: Source, channel: int) -> tuple[np.ndarray, dict[str, Any]]:
    plane, first = preview.plane, source.layers[0]
    if preview.found is not None:
        # napari colours 8-bit labels without a kernel of its own, and so at once.
        small = np.where(plane > 0, (plane - 1) % 255 + 1, 0).astype(np.uint8)
        if preview.colors is not None:
            return small, {"colormap": class_colormap(preview.colors[:256]), "opacity": 1.0}
        return small, {}
    look = appearance_of(first) | {"blending": "translucent"}
    if first.rgb:
        is_whole_numbers = np.dtype(source.image.data.dtype).kind in "iu"
        return (plane.round() if is_whole_numbers else plane).astype(source.image.data.dtype), look
    return plane[..., channel].copy(), look
