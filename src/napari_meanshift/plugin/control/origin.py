"""Finds the file, series and channel that hold the very pixels of a layer."""

import math
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_meanshift.io.read import open_series, read
from napari_meanshift.io.series import UNKNOWN
from napari_meanshift.model.axes import without
from napari_meanshift.model.image import Image
from napari_meanshift.model.tiling import is_large
from napari_meanshift.model.units import convert

_REACH = 1024


class Origin(NamedTuple):
    """What to pass to `read`, beyond the defaults, and what to pick from its image.

    Attributes
    ----------
    spacing
        The steps in which the layer overrules the file.
    channel
        The file's channel that the layer shows, or None for all.
    corrects_axes
        Whether the file states its axes, and the layer has others.

    """

    path: str
    options: dict[str, Any]
    stored: Image
    spacing: dict[str, float | str]
    channel: int | None
    corrects_axes: bool


def origin_of(image: Image) -> Origin | None:
    """Trace the image of a layer to its file. None means that no file has these pixels."""
    path = image.layer.source.path or getattr(image.data, "path", None)
    if not isinstance(path, str | Path):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _search(str(Path(path).absolute()), image)
    except ValueError:
        return None  # it has moved, or only napari reads it


def spacing_of(image: Image) -> dict[str, float | str]:
    """Give an image's steps, each with its unit if it has one."""
    return {
        axis: f"{step!r} {image.units[axis]}" if axis in image.units else step
        for axis, step in image.spacing.items()
    }


def _search(path: str, image: Image) -> Origin | None:
    found, shape = open_series(path), tuple(image.data.shape)
    for number, series in enumerate(found):
        options: dict[str, Any] = {"series": number} if len(found) > 1 else {}
        axis, sizes = series.axes.find("C"), series.data.shape
        if sizes == shape:
            axes, channels = image.axes, [-1]
        elif axis >= 0 and "C" not in image.axes and sizes[:axis] + sizes[axis + 1 :] == shape:
            axes, channels = f"{image.axes[:axis]}C{image.axes[axis:]}", list(range(sizes[axis]))
        else:
            continue
        options |= {} if axes == series.axes else {"axes": axes}
        stored = read(path, **options)
        if stored.is_color != image.is_color or (image.is_color and image.size("C") == 4):
            options["rgb"] = image.is_color
        for channel in channels:
            if _has_same_pixels(image, stored, channel):
                spacing, picked = _overruled(image, stored), None if channel < 0 else channel
                corrects_axes = "axes" in options and UNKNOWN not in series.axes
                return Origin(path, options, stored, spacing, picked, corrects_axes)
    return None


def _has_same_pixels(image: Image, stored: Image, channel: int) -> bool:
    """Compare every plane of data in memory, which may have been edited, or else three planes."""
    outer = without(image.axes, "YXC")
    count = math.prod(image.shape_of(outer))
    numbers = range(count) if isinstance(image.data, np.ndarray) else {0, count // 2, count - 1}
    # Of a large plane in a file, the middle will do.
    is_part = is_large(image) and not isinstance(image.data, np.ndarray)
    middles = {axis: image.size(axis) // 2 for axis in "YX" if is_part}
    box = {axis: slice(max(at - _REACH, 0), at + _REACH) for axis, at in middles.items()}
    for number in numbers:
        place: dict[str, Any] = dict(
            zip(outer, map(int, np.unravel_index(number, image.shape_of(outer))), strict=True)
        )
        place |= box | ({"C": channel} if channel >= 0 else {})
        ours, theirs = (
            np.asarray(each.data[tuple(place.get(axis, slice(None)) for axis in each.axes)])
            for each in (image, stored)
        )
        if not np.array_equal(ours, theirs, equal_nan=True):
            return False
    return True


def _overruled(image: Image, stored: Image) -> dict[str, float | str]:
    def agrees(axis: str) -> bool:
        if axis not in image.spacing or axis not in stored.spacing:
            return axis not in image.spacing and (axis not in stored.spacing or axis == "T")
        units = [each.units.get(axis) for each in (image, stored)]
        step = image.spacing[axis]
        return stored.spacing[axis] == (convert(step, *units) if all(units) else step)  # type: ignore[arg-type]

    steps = spacing_of(image)
    return {axis: steps.get(axis, 1.0) for axis in image.label_axes if not agrees(axis)}
