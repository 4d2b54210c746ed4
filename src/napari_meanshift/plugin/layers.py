"""Results as napari layers. This needs no Qt, so it works on a ViewerModel too."""

import re

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer, Tracks

from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import FOLLOW_CELLS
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
        The new layers: first the labels; then, for ``Palette``, the classes, which are hidden
        below them; or, for cells over time, their tracks. Existing layers are never changed.

    Examples
    --------
    >>> result = ms.segment(viewer.layers["cells"], ms.Palette(), axes="TYX")  # doctest: +SKIP
    >>> labels, classes = ms.add_layers(viewer, result)  # doctest: +SKIP

    """
    image = result.image
    source = image.layer if image.layer is not None else _layer_showing(viewer, image)
    labels = _labels_layer(
        result.labels, "labels" if result.has_intensities else "tracked", image, source
    )
    labels.metadata["meanshift"] = result  # for saving
    layers: list[Layer] = [labels]
    if result.classes is not None:
        layers.append(_labels_layer(result.classes, "classes", image, source))
        layers[-1].visible = False
    for layer in reversed(layers):
        viewer.add_layer(layer)
    if (
        isinstance(result.settings, FOLLOW_CELLS)
        and (tracks := _tracks_layer(result, labels)) is not None
    ):
        layers.append(viewer.add_layer(tracks))
        viewer.layers.selection.active = labels
    return layers


def _tracks_layer(result: Segmentation, labels: Labels) -> Tracks | None:
    """Return the tracks, unless napari cannot show them: it needs time first, of 3 or 4 axes."""
    if result.axes[0] != "T" or labels.ndim > 4 or not len(rows := result.tracks):
        return None
    if labels.ndim > len(result.axes):
        rows = np.insert(rows, 1 + result.image.axes.index("C"), 0, axis=1)
    ids = set(rows[:, 0].astype(int).tolist())
    graph = {child: [mother] for child, mother in result.lineage.items() if {child, mother} <= ids}
    name = re.sub(r"(labels|tracked)( \[\d+\])?$", "tracks", labels.name)
    return Tracks(rows, graph=graph, name=name, **placement.like(labels))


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
