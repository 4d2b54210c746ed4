"""The dock widgets that the manifest names, one for each method."""

from napari.components import ViewerModel

from napari_meanshift.api.segment import segment
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Palette
from napari_meanshift.plugin.layers import add_layers
from napari_meanshift.plugin.panel import MethodPanel


class PaletteWidget(MethodPanel):
    """Segment a layer by its dominant colours or intensities."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, Palette, segment, _add_segmentation)


def _add_segmentation(viewer: ViewerModel, _: Image, result: Segmentation) -> None:
    add_layers(viewer, result)
