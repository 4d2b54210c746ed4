"""Recovers the axes and calibration that napari's own reader drops."""

import warnings
from dataclasses import replace
from weakref import WeakKeyDictionary

from napari.layers import Image as ImageLayer

from napari_meanshift.io.errors import ReadError
from napari_meanshift.io.read import open_series
from napari_meanshift.io.series import UNKNOWN, Series
from napari_meanshift.model.axes import axes_from_names
from napari_meanshift.model.image import Image
from napari_meanshift.model.sources import pixels_of

# Listing a file can take a while, and the widget asks on every run.
_listings: WeakKeyDictionary[ImageLayer, list[Series]] = WeakKeyDictionary()


def source_of(layer: ImageLayer) -> Series | None:
    """Describe a layer by its file, unless it has axis labels or no longer matches the file."""
    if layer.source.path is None or axes_from_names(layer.axis_labels[:-2] or layer.axis_labels):
        return None
    if layer not in _listings:
        _listings[layer] = _listing(layer.source.path)
    shape = tuple(pixels_of(layer).shape)
    # Of several series with this shape, napari has read the first.
    series = next((series for series in _listings[layer] if series.data.shape == shape), None)
    if series is None or (layer.rgb and series.axes[-1] not in ("C", UNKNOWN)):
        return None
    return series


def calibrated(image: Image) -> Image:
    """Fill in from the layer's file what the user has not set on the layer."""
    if (source := source_of(image.layer)) is None:
        return image
    stated = source.image(image.axes)
    # Mixing a hand-set scale with the file's micrometres would distort the voxels.
    is_scaled = bool(set(image.spacing) - {"T"})
    taken = {a for a in stated.spacing if a not in image.spacing and (a == "T" or not is_scaled)}
    return replace(
        image,
        spacing=image.spacing | {axis: stated.spacing[axis] for axis in taken},
        units=image.units | {axis: unit for axis, unit in stated.units.items() if axis in taken},
        channel_names=stated.channel_names,
        rgb=image.rgb or stated.rgb,
    )


def calibration_note(layer: ImageLayer) -> str:
    """Tell the user which steps the layer's file has to offer, if any."""
    source = source_of(layer)
    return f"From the file: {source.calibration}" if source and source.calibration else ""


def _listing(path: str) -> list[Series]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return open_series(path)
    except ReadError:
        return []  # a format that only napari reads, or a file that has moved
