"""The images in a file as napari layer data. This needs no Qt."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from napari_meanshift.api.capacity import fits
from napari_meanshift.io.lazy import LazyArray, from_boxes
from napari_meanshift.io.series import Series
from napari_meanshift.model.axes import without
from napari_meanshift.model.image import Image
from napari_meanshift.plugin import placement
from napari_meanshift.plugin.sample_data import LayerData

_COLORMAPS = ("green", "magenta", "cyan", "yellow", "red", "blue")
_MAX_EDITABLE_BYTES = 500_000_000
_COPIES_IN_NAPARI = 8
_COARSEST_SIDE = 1024
_KEPT_PLANES = 16


def layer_data(
    series: Series, name: str, axes: str | None = None, split_channels: bool = True
) -> list[LayerData]:
    """Return calibrated, lazy layers for an image, followed by those for its labels."""
    # The limits on size are for segmenting. A pyramid is shown a few tiles at a time.
    image = series.image(axes, level=-1)
    place = _placement(series, image)
    levels = [level.data for level in series.levels]
    levels += _coarser(levels[-1], image)
    options = {"name": name, "multiscale": len(levels) > 1, **place}
    if series.is_labels:
        return _labels(levels, image, options)
    layers = _images(levels, image, options, split_channels)
    for data, stated, _ in layers:
        if not image.is_color and image.data.dtype != np.uint8:
            stated["contrast_limits"] = _contrast_limits(data[-1] if len(levels) > 1 else data)
    for labels in series.labels:
        layers += layer_data(labels, f"{name} labels {labels.name}")
    return layers


def _coarser(data: LazyArray, image: Image) -> list[LazyArray]:
    """Continue a pyramid whose last plane is too large for napari, which would load it whole."""
    if fits(_COPIES_IN_NAPARI * math.prod(image.shape_of("YXC")) * data.dtype.itemsize):
        return []
    halvings = ((max(image.shape_of("YX")) - 1) // _COARSEST_SIDE).bit_length()
    steps = ([2**k if axis in "YX" else 1 for axis in image.axes] for k in range(1, halvings + 1))
    *levels, last = map(data.thinned, steps)
    # napari reads the last level at every move, and that takes a pass over the whole plane.
    grid = next(place for place, axis in enumerate(image.axes) if axis in "YX")

    @lru_cache(maxsize=_KEPT_PLANES)
    def plane(number: int) -> Any:
        return last[tuple(map(int, np.unravel_index(number, last.shape[:grid])))]

    shapes = last.shape[:grid], last.shape[grid:]
    return [*levels, from_boxes(data.path, *shapes, data.dtype, lambda n, key: plane(n)[key])]


def _placement(series: Series, image: Image) -> placement.Placement:
    finest = {axis: step.size for axis, step in series.levels[0].steps.items()}
    calibrated = replace(image, spacing={a: finest[a] for a in image.axes if a in finest})
    origin = [series.origin.get(axis, 0.0) for axis in image.label_axes]
    return placement.from_calibration(calibrated) | {"translate": origin}


def _images(
    levels: list[LazyArray], image: Image, options: dict[str, Any], split_channels: bool
) -> list[LayerData]:
    others = without(image.axes, "C")
    if image.is_color:
        return [(_data(_ordered(levels, image, others + "C")), options | {"rgb": True}, "image")]
    options = options | {"rgb": False}
    if image.size("C") == 1:
        return [(_data(_channel(levels, image, 0)), options, "image")]
    if not split_channels:
        # napari pairs axes from the last, so with C first the labels line up without one.
        first = {"axis_labels": "C", "scale": 1.0, "units": "pixel", "translate": 0.0}
        options |= {key: [value, *options[key]] for key, value in first.items()}
        return [(_data(_ordered(levels, image, "C" + others)), options, "image")]
    return [
        (
            _data(_channel(levels, image, index)),
            options
            | {
                "name": f"{options['name']} {channel}",
                "colormap": _COLORMAPS[index % len(_COLORMAPS)],
                "blending": "additive",
            },
            "image",
        )
        for index, channel in enumerate(image.value_names)
    ]


def _contrast_limits(data: LazyArray) -> tuple[float, float] | None:
    """Span the middle plane. napari would take the first, which in a volume is often empty."""
    plane = data[tuple(size // 2 for size in data.shape[:-2])]
    values = plane[np.isfinite(plane)]
    is_spread = values.size and values.min() < values.max()
    return (float(values.min()), float(values.max())) if is_spread else None


def _labels(levels: list[LazyArray], image: Image, options: dict[str, Any]) -> list[LayerData]:
    layers = []
    for index in range(image.size("C")):
        data = _data(_channel(levels, image, index))
        is_editable = len(levels) == 1 and data.nbytes <= _MAX_EDITABLE_BYTES
        layers.append((np.array(data) if is_editable else data, dict(options), "labels"))
    return layers


def _channel(levels: list[LazyArray], image: Image, index: int) -> list[LazyArray]:
    axis = image.axes.find("C")
    return levels if axis < 0 else [level.pick(axis, index) for level in levels]


def _ordered(levels: list[LazyArray], image: Image, order: str) -> list[LazyArray]:
    return [level.transposed([image.axes.index(axis) for axis in order]) for level in levels]


def _data(levels: list[LazyArray]) -> Any:
    return levels if len(levels) > 1 else levels[0]
