"""Results as napari layers. This needs no Qt, so it works on a ViewerModel too."""

import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer, Tracks

from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.model.excerpts import part_of
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import FOLLOW_CELLS, Palette, Settings, Tracking
from napari_meanshift.model.sources import pixels_of
from napari_meanshift.model.views import Cropped
from napari_meanshift.plugin import placement
from napari_meanshift.plugin.colors import class_colormap, class_colors

# Keys of a layer's metadata.
RESULT_KEY = "meanshift"
PREVIEW_KEY = "meanshift_preview"
FAMILY_KEY = "meanshift_family"
AXES_KEY = "meanshift_axes"  # of tracks, since axis labels may not say

# Pixels in a plane. napari finds outlines on the GUI thread, for all of it at each redraw.
_MOST_OUTLINED = 2_500_000


def add_layers(viewer: ViewerModel, result: Segmentation) -> list[Layer]:
    """Show a segmentation in napari, exactly on top of the image that it came from.

    Parameters
    ----------
    viewer
        A ``napari.Viewer`` or a ``ViewerModel``.
    result
        What ``segment`` returned. The layers share its arrays, so painting changes it. A
        result in a store is shown lazily, with its pyramid, and cannot be painted on.

    Returns
    -------
    list of napari.layers.Layer
        The new layers: first the labels, whose ``metadata["meanshift"]`` is `result`; then, for
        ``Palette``, the classes in their own colours; or, for cells over time, their tracks.
        Existing layers are never changed.

    Examples
    --------
    >>> result = ms.segment(viewer.layers["cells"], ms.Palette(), axes="TYX")  # doctest: +SKIP
    >>> labels, classes = ms.add_layers(viewer, result)  # doctest: +SKIP

    """
    viewer = unwrapped(viewer)
    labels = labels_layer(viewer, result, result.labels)
    attach(labels, result)
    viewer.add_layer(labels)
    if result.classes is not None:
        show_classes(viewer, labels, class_colors(result, sources_of(viewer, result)))
    if isinstance(result.given, FOLLOW_CELLS):
        show_tracks(viewer, labels, result.tracks, result.lineage)
    return [labels, *companions(viewer, labels)]


def result_of(layer: Layer | None) -> Segmentation | None:
    """Return the segmentation that a Labels layer shows, if it shows one."""
    result = layer.metadata.get(RESULT_KEY) if isinstance(layer, Labels) else None
    return result if isinstance(result, Segmentation) else None


def unwrapped(viewer: ViewerModel) -> ViewerModel:
    """Take off the proxy in which napari gives plugins a viewer, since layers go by identity."""
    return getattr(viewer, "__wrapped__", viewer)


def named_layers(viewer: ViewerModel, *kinds: type[Layer]) -> list[tuple[str, Layer]]:
    """List the layers of some kinds as choices for a widget. The preview is never one."""
    return [
        (layer.name, layer)
        for layer in viewer.layers
        if isinstance(layer, kinds) and PREVIEW_KEY not in layer.metadata
    ]


def companions(viewer: ViewerModel, labels: Layer) -> list[Layer]:
    """Find the classes and tracks that belong to a labels layer."""
    if (family := _family(labels)) is None:
        return []
    return [x for x in viewer.layers if _family(x) == family and RESULT_KEY not in x.metadata]


def _family(layer: Layer) -> str | None:
    """Return the mark that the layers of one result share. A duplicate belongs to none."""
    return layer.metadata.get(FAMILY_KEY) if layer.source.parent is None else None


def style(layer: Labels, settings: Settings) -> None:
    """Tint objects. Regions cover the whole image, so they are outlined unless it is large."""
    is_large = not layer.multiscale and math.prod(layer.data.shape[-2:]) > _MOST_OUTLINED
    layer.contour = int(not (is_large or isinstance(settings, FOLLOW_CELLS)))
    if isinstance(settings, Palette):  # the classes beneath have colours of their own
        layer.opacity = 0.25
    else:
        layer.opacity = 1.0 if layer.contour else 0.5


def labels_layer(viewer: ViewerModel, result: Segmentation, values: Any) -> Labels:
    """Make the layer for labels that start where those of `result` do."""
    kind = (
        "tracked" if isinstance(result.given, Tracking) and not result.has_intensities else "labels"
    )
    layer = _placed(viewer, result, values, kind)
    style(layer, result.given)
    return layer


def attach(layer: Labels, result: Segmentation) -> None:
    """Make a layer show a result, whose measurements then follow the layer's brush."""
    if not is_showing(layer, result):
        layer.data = _with_layer_axes(result.labels, result.image, layer.ndim)
    layer.metadata[RESULT_KEY] = result
    layer.events.paint.connect(_forget_measurements)
    report_undo(layer)


def report_undo(layer: Layer | None) -> None:
    """Have undo and redo on a Labels layer send an empty `paint` event. napari sends none."""
    if isinstance(layer, Labels) and "undo" not in vars(layer):
        layer.undo, layer.redo = (partial(_report, layer, do) for do in (layer.undo, layer.redo))


def is_showing(layer: Labels, result: Segmentation) -> bool:
    """Tell whether a layer holds the very pixels of a result, and no copy."""
    data, labels = layer.data, result.labels
    if isinstance(data, np.ndarray) and isinstance(labels, np.ndarray):
        return bool(data.size == labels.size and np.may_share_memory(data, labels))
    return data is labels or bool(result.store and layer.multiscale)


def layer_axes(layer: Labels, result: Segmentation) -> str:
    """Give a letter for each dimension of a result's layer, which may have a C of length one."""
    return result.axes if layer.ndim == len(result.axes) else result.image.axes


def axes_with_shape(result: Segmentation, shape: tuple[int, ...]) -> str | None:
    """Return a layer's axes, if it still has the shape of its result, with or without a C."""
    for axes in (result.axes, result.image.axes):
        if tuple(shape) == tuple(1 if axis == "C" else result.image.size(axis) for axis in axes):
            return axes
    return None


def sources_of(viewer: ViewerModel, result: Segmentation) -> list[Layer]:
    """Find the layer that was segmented, or the one for each channel."""
    image = result.image
    source = image.layer if image.layer is not None else _layer_showing(viewer, result)
    if source is None:
        return []
    names = image.channel_names or ()
    is_stack = names[:1] == (source.name,) and all(name in viewer.layers for name in names)
    return [viewer.layers[name] for name in names] if is_stack else [source]


def show_classes(viewer: ViewerModel, labels: Labels, colors: np.ndarray) -> None:
    """Put a result's classes beneath its labels, unless they are there."""
    result = labels.metadata[RESULT_KEY]
    if not companions(viewer, labels):
        look = {"colormap": class_colormap(colors), "opacity": 1.0}
        classes = _placed(viewer, result, result.classes, "classes", **look)
        _add_companion(viewer, labels, classes, viewer.layers.index(labels))


def show_tracks(
    viewer: ViewerModel, labels: Labels, rows: np.ndarray, lineage: Mapping[int, int]
) -> None:
    """Add or update a result's tracks, where napari can: it needs time first, of 3 or 4 axes."""
    result = labels.metadata[RESULT_KEY]
    shown = next((c for c in companions(viewer, labels) if isinstance(c, Tracks)), None)
    if result.axes[0] != "T" or labels.ndim > 4 or not len(rows):
        if shown is not None:
            viewer.layers.remove(shown)
        return
    if labels.ndim > len(result.axes):
        rows = np.insert(rows, 1 + result.image.axes.index("C"), 0, axis=1)
    ids = set(rows[:, 0].astype(int).tolist())
    graph = {child: [mother] for child, mother in lineage.items() if {child, mother} <= ids}
    if shown is not None:
        if not np.array_equal(shown.data, rows):
            shown.data = rows  # napari drops the features with the old rows
        shown.graph = graph
        return
    name = re.sub(r"( (labels|tracked)( \[\d+\])?)?$", " tracks", labels.name, count=1)
    start = [-result.first_frame, *[0] * (labels.ndim - 1)]  # the rows count the input's frames
    place = placement.starting_at(placement.like(labels), start)
    metadata = {AXES_KEY: tuple(layer_axes(labels, result))}
    tracks = Tracks(rows, graph=graph, name=name, metadata=metadata, **place)
    _add_companion(viewer, labels, tracks, viewer.layers.index(labels) + 1)


def _add_companion(viewer: ViewerModel, labels: Labels, layer: Layer, index: int) -> None:
    layer.metadata[FAMILY_KEY] = labels.metadata.setdefault(FAMILY_KEY, str(labels.unique_id))
    layer.visible = labels.visible
    viewer.layers.insert(index, layer)
    viewer.layers.selection.active = labels


def _report(layer: Labels, change: Callable[[], None]) -> None:
    change()
    layer.events.paint(value=[])


def _forget_measurements(event: Any) -> None:
    if (result := result_of(event.source)) is not None:
        result.forget_measurements()


def _layer_showing(viewer: ViewerModel, result: Segmentation) -> ImageLayer | None:
    """Find the topmost layer that holds the very array that was segmented, whole or in part."""
    image, first = result.image, result.first_frame
    whole = image.data.whole if isinstance(image.data, Cropped) else image.data
    for layer in reversed(viewer.layers):
        if not isinstance(layer, ImageLayer) or (layer.rgb and image.axes[-1] != "C"):
            continue
        pixels = pixels_of(layer)
        pixels = pixels.data if hasattr(pixels, "coords") else pixels  # an xarray's
        if pixels is whole:
            return layer
        if all(isinstance(x, np.ndarray) and x.ndim == len(image.axes) for x in (pixels, whole)):
            part = part_of(pixels, image.axes, {"T": slice(first, first + image.size("T"))})
            if part.__array_interface__ == whole.__array_interface__:
                return layer
    return None


def _with_layer_axes(values: Any, image: Image, ndim: int) -> Any:
    if ndim == values.ndim:
        return values
    key = (*[slice(None)] * image.axes.index("C"), np.newaxis)
    return (values if isinstance(values, np.ndarray) else da.asarray(values))[key]


def _levels(result: Segmentation, values: Any) -> list[Any]:
    """Give the pyramid of a result's labels or classes."""
    coarser = result.coarser_levels
    if result.store and not coarser:  # a pyramid keeps napari's brush off, and needs two levels
        halved = tuple(slice(None, None, 1 + (axis in "YX")) for axis in result.axes)
        return [values, da.asarray(values)[halved]]
    if result.store and values is result.classes:
        from napari_meanshift.io.store.result import StoredResult

        coarser = list(
            map(StoredResult(result.store, result.image, result.axes).classes_of, coarser)
        )
    return [values, *coarser]


def _placed(
    viewer: ViewerModel, result: Segmentation, values: Any, kind: str, **look: Any
) -> Labels:
    image = result.image
    source = next(iter(sources_of(viewer, result)), None)
    axes, levels = result.axes, _levels(result, values)
    if source is None:
        place = placement.from_calibration(image)
    elif source.ndim == values.ndim:
        place = placement.like(source)
    elif image.axes[0] == "C":
        place = placement.like(source, first_axis=1)
    else:
        # napari pairs axes from the last, so without a C here the earlier ones would shift.
        axes, levels = image.axes, [_with_layer_axes(level, image, source.ndim) for level in levels]
        place = placement.spanning(source, axes.index("C"), image.size("C"))
    place = placement.starting_at(place, [result.first_frame * (axis == "T") for axis in axes])
    prefix = image.name if source is None else source.name
    name, is_stored = f"{prefix} {kind}" if prefix else kind, result.store is not None
    data = levels if is_stored else levels[0]
    return Labels(data, name=name, multiscale=is_stored, **look, **place)
