"""The dock widgets that the manifest names, one for each method."""

from napari.components import ViewerModel
from napari.layers import Labels

from napari_meanshift.api.segment import segment
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.api.smooth import smooth
from napari_meanshift.api.track import track
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Objects, Palette, Regions, Smoothing, Tracking
from napari_meanshift.plugin.layers import add_layers
from napari_meanshift.plugin.panel import MethodPanel
from napari_meanshift.plugin.smoothed import add_smoothed
from napari_meanshift.plugin.summary import describe_objects
from napari_meanshift.plugin.text import WrappedLabel


class PaletteWidget(MethodPanel):
    """Segment a layer by its dominant colours or intensities."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, Palette, segment, _add_segmentation)


class RegionsWidget(MethodPanel):
    """Segment a layer into coherent regions."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, Regions, segment, _add_segmentation)


class SmoothingWidget(MethodPanel):
    """Apply the mean-shift filter to a layer."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, Smoothing, smooth, add_smoothed)


class ObjectsWidget(MethodPanel):
    """Outline and track cells, and show what was estimated so that it can be corrected."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, Objects, segment, self._show)
        self.estimates = WrappedLabel()
        self.append(self.estimates)

    def _show(self, viewer: ViewerModel, _: Image, result: Segmentation) -> None:
        add_layers(viewer, result)
        self.estimates.value = describe_objects(result)


class TrackWidget(MethodPanel):
    """Link the objects of a Labels layer over time."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, Tracking, track, _add_segmentation, Labels)


def _add_segmentation(viewer: ViewerModel, _: Image, result: Segmentation) -> None:
    add_layers(viewer, result)
