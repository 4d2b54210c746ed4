"""Results as napari layers. This needs no Qt, so it works on a ViewerModel too."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer

from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.model.image import Image
from napari_meanshift.model.sources import pixels_of
from napari_meanshift.plugin import placement


def add_layers(viewer: ViewerModel, result: Segmentation) -> list[Layer]:
    """Show a segmentation in napari, exactly on top of the image that it came from.

    Parameters
    ----------
    viewer
        A ``napari.Viewer`` or a ``ViewerModel``.
    result
        What ``segment`` returned. The layers share its arrays, so painting changes it.

    Returns
    -------
    list of napari.layers.Layer
        The new layers: first the labels, which are on top, and then, for ``Palette``, the
        classes, which are hidden. Existing layers are never changed.

    Examples
    --------
    >>> result = ms.segment(viewer.layers["cells"], ms.Palette(), axes="TYX")  # doctest: +SKIP
    >>> labels, classes = ms.add_layers(viewer, result)  # doctest: +SKIP

    """
    image = result.image
    source = image.layer if image.layer is not None else _layer_showing(viewer, image)
    layers: list[Layer] = [_labels_layer(result.labels, "labels", image, source)]
    if result.classes is not None:
        layers.append(_labels_layer(result.classes, "classes", image, source))
        layers[-1].visible = False
    for layer in reversed(layers):
        viewer.add_layer(layer)
    return layers


def _layer_showing(viewer: ViewerModel, image: Image) -> ImageLayer | None:
    """Find the topmost layer that holds the very array that was segmented."""
    for layer in reversed(viewer.layers):
        if not isinstance(layer, ImageLayer) or (layer.rgb and image.axes[-1] != "C"):
            continue
        pixels = pixels_of(layer)
        # An xarray keeps its array in `.data`.
        if pixels is image.data or getattr(pixels, "data", None) is image.data:
            return layer
    return None


def _labels_layer(values: np.ndarray, kind: str, image: Image, source: Layer | None) -> Labels:
    if source is None:
        place = placement.from_calibration(image)
    elif source.ndim == values.ndim:
        place = placement.like(source)
    elif image.axes[0] == "C":
        place = placement.like(source, first_axis=1)
    else:
        # napari pairs axes from the last, so without a C here the earlier ones would shift.
        channel_axis = image.axes.index("C")
        values = np.expand_dims(values, channel_axis)
        place = placement.spanning(source, channel_axis, image.size("C"))
    prefix = image.name if source is None else source.name
    return Labels(values, name=f"{prefix} {kind}" if prefix else kind, opacity=0.5, **place)
