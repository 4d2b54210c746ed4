"""Keeps the tracks, plot and hover text of one result up to date."""

import copy
from functools import partial
from typing import Any

import pandas as pd
from napari.components import ViewerModel
from napari.layers import Labels

from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.plugin import layers, placement
from napari_meanshift.plugin.control.overview import Overview, hover_features, overview_of
from napari_meanshift.plugin.job import Latest

_COLUMNS_KEY = "meanshift_features"


class Inspecting:
    """Follows one Labels layer that has a result.

    Attributes
    ----------
    overview
        None until it has been measured.

    """

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self._overviews, self._hovers = Latest(), Latest()
        self._hovered: int | None = None
        self._is_stale = self._adds_layers = False
        self.layer: Labels | None = None
        self.overview: Overview | None = None

    @property
    def result(self) -> Segmentation | None:
        """What the layer shows."""
        return layers.result_of(self.layer)

    @property
    def busy(self) -> bool:
        """Whether anything is being measured."""
        return self._is_stale or self._overviews.busy or self._hovers.busy

    @property
    def frame(self) -> int:
        """The frame in view, numbered as in the input. It may be one that the result lacks."""
        if (result := self.result) is None:
            return 0
        return result.first_frame + self.position(self._viewer.dims.point).get("T", 0)

    def position(self, world: Any) -> dict[str, int]:
        """Give the layer's pixel at a point of the viewer, by axis."""
        assert self.layer is not None
        axes = layers.layer_axes(self.layer, self.layer.metadata[layers.RESULT_KEY])
        pixel = placement.pixel_at(self.layer, world, self._viewer.dims.units)
        return dict(zip(axes, map(round, pixel), strict=True))

    def follow(self, layer: Labels | None, *, is_new: bool = False) -> None:
        """Turn to another layer. A new one gets its classes or tracks."""
        self.abandon()
        self.layer, self.overview, self._adds_layers = layer, None, is_new
        self.invalidate()

    def invalidate(self) -> None:
        """Measure anew at the next poll."""
        self._is_stale = self.layer is not None

    def go_to(self, frame: int) -> None:
        """Move the time slider to a frame."""
        if self.layer is None or (result := self.result) is None or "T" not in result.axes:
            return
        axis = layers.layer_axes(self.layer, result).index("T")
        placement.show_index(self._viewer.dims, self.layer, axis, frame - result.first_frame)

    def finish(self) -> None:
        """Give a new layer its classes or tracks now, since no poll will come."""
        if self._adds_layers and (result := self.result) is not None:
            self._show(overview_of(result, layers.sources_of(self._viewer, result)))

    def abandon(self) -> None:
        """Stop measuring."""
        self._overviews.drop()
        self._hovers.drop()
        self._is_stale = False

    def poll(self) -> None:
        """Start what is due, and show what is ready."""
        if self._is_stale:
            self._measure()
        self._overviews.poll()
        if self.overview is not None and not self._overviews.busy:
            self._hover(self.overview)
        self._hovers.poll()

    def _measure(self) -> None:
        self.abandon()
        self._hovered = None
        if self.layer is None or (result := self._own_result(self.layer)) is None:
            self.layer = self.overview = None
            return
        sources = layers.sources_of(self._viewer, result)
        self._overviews.submit(lambda progress: overview_of(result, sources), self._show)

    def _own_result(self, layer: Labels) -> Segmentation | None:
        """Give a duplicated layer, or one with new data, a result of its own."""
        result = layers.result_of(layer)
        if result is None or layers.is_showing(layer, result):
            return result
        if (axes := layers.axes_with_shape(result, layer.data.shape)) is None:
            return None
        result = copy.copy(result)
        result.labels = layer.data.squeeze(axes.index("C")) if "C" in axes else layer.data
        result.forget_measurements()
        layers.attach(layer, result)
        return result

    def _show(self, overview: Overview) -> None:
        self.overview = overview
        layer, result, adds = self.layer, self.result, self._adds_layers
        self._adds_layers = False
        if result is None or layer not in self._viewer.layers:
            return
        if adds and overview.colors is not None:
            layers.show_classes(self._viewer, layer, overview.colors)
        if overview.tracks is not None and (adds or layers.companions(self._viewer, layer)):
            layers.show_tracks(self._viewer, layer, overview.tracks, result.lineage)

    def _hover(self, overview: Overview) -> None:
        if (result := self.result) is None or (frame := self.frame) == self._hovered:
            return
        self._hovered = frame
        if 0 <= (index := frame - result.first_frame) < result.image.size("T"):
            self._hovers.submit(
                lambda progress: hover_features(result, index, overview.tracks),
                partial(_set_features, self.layer),
            )


def _set_features(layer: Labels, features: pd.DataFrame) -> None:
    """Replace our columns, and keep those that the user or another plugin has added."""
    ours = layer.metadata[_COLUMNS_KEY] = {*layer.metadata.get(_COLUMNS_KEY, ()), *features}
    if others := [name for name in layer.features if name not in ours]:
        if "index" not in layer.features:
            return
        features = features.merge(layer.features[["index", *others]], on="index", how="outer")
    layer.features = features
