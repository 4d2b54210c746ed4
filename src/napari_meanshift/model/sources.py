"""Everything that users may pass as data, turned into an Image."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import ge
from pathlib import Path
from typing import Any

import numpy as np

from napari_meanshift.model.axes import SPATIAL, axes_from_names
from napari_meanshift.model.image import Image
from napari_meanshift.model.ngff import Multiscale, multiscale_of, ome_of
from napari_meanshift.model.views import Cropped, Stacked


def as_image(
    data: Any, axes: str | None = None, spacing: Mapping[str, float | str] | None = None
) -> Image:
    """Describe an array, xarray, napari layer or Image; `axes` and `spacing` take precedence.

    A list of layers or Images is one image with a channel for each. Multiscale data is its
    finest level.
    """
    data = _from_group(data, axes) if _is_group(data) else _finest(data)
    if isinstance(data, list | tuple) and data and all(map(_is_described, data)):
        image = _as_channels([as_image(channel, axes) for channel in data])
    elif isinstance(data, Image):
        image = data if axes is None else _with_axes(data, axes)
    elif _is_layer(data):
        image = _from_layer(data, axes)
    elif hasattr(data, "dims") and hasattr(data, "coords"):
        image = _from_xarray(data, axes)
    else:
        image = Image(data, axes)
    if spacing is None:
        return image
    given = Image(image.data, image.axes, spacing)
    return replace(image, spacing=image.spacing | given.spacing, units=image.units | given.units)


def pixels_of(source: Any) -> Any:
    """Return the full-resolution array behind an array, layer or Image, without loading it."""
    source = _finest(source)
    if _is_layer(source):
        return source.data[0] if source.multiscale else source.data
    if isinstance(source, Image):
        return source.data
    return source if hasattr(source, "shape") else np.asarray(source)


def files_of(source: Any) -> list[Path]:
    """Return the files that an Image, a layer or an array is known to come from."""
    if isinstance(source, Image):
        return [*source.files, *files_of(source.layer), *files_of(source.data)]
    if _is_layer(source):
        path = getattr(getattr(source, "source", None), "path", None)
        return [*([Path(path)] if path else []), *files_of(pixels_of(source))]
    if isinstance(source, Cropped):
        return files_of(source.whole)
    if hasattr(getattr(source, "dask", None), "layers"):
        return [path for array in _wrapped_by_dask(source) for path in files_of(array)]
    if hasattr(source, "store_path"):  # a Zarr array, on its own file system or on fsspec's
        root = getattr(source.store, "root", None) or getattr(source.store, "path", None)
        return [Path(root, source.path)] if root else []
    # A lazy array's, or a memory map's. A folder of frames has room for other files.
    path = getattr(source, "path", None) or getattr(source, "filename", None)
    return [path] if isinstance(path, Path) and (path.is_file() or path.suffix == ".zarr") else []


def named_axes(source: Any) -> str | None:
    """Return the axes that an Image, layer or xarray names for itself, if it does."""
    if isinstance(source, Image):
        return source.axes
    names = source.axis_labels if _is_layer(source) else getattr(source, "dims", None)
    return None if names is None else axes_from_names(names)


def _wrapped_by_dask(lazy: Any) -> Iterator[Any]:
    """Find the arrays that `from_array` and `from_zarr` put in a graph, as a layer or inline."""
    for name, layer in lazy.dask.layers.items():
        inline = (argument for argument, _ in getattr(layer, "indices", ()))
        yield from layer.values() if str(name).startswith("original-") else inline


def _finest(source: Any) -> Any:
    """Return the first of a pyramid's levels, and anything else as it is."""
    if _is_group(source):
        return source[_multiscale(source).datasets[0].name]
    if hasattr(source, "shapes") and isinstance(source, Sequence):  # napari's MultiScaleData
        return source[0]
    if not isinstance(source, list | tuple) or not source:
        return source
    shapes = [tuple(getattr(level, "shape", ())) for level in source]
    shrinks = all(
        len(finer) == len(coarser) and finer != coarser and all(map(ge, finer, coarser))
        for finer, coarser in pairwise(shapes)
    )
    # A list of one NumPy array is a stack of one frame, as NumPy has it.
    is_pyramid = len(source) > 1 or not isinstance(source[0], np.ndarray)
    return source[0] if shrinks and is_pyramid and len(shapes[0]) > 1 else source


def _is_group(source: Any) -> bool:
    return hasattr(source, "array_keys")


def _multiscale(group: Any) -> Multiscale:
    if "multiscales" not in ome_of(group):
        raise ValueError(
            "The data is a Zarr group, but no OME-Zarr image. Pass one of its arrays, or choose a "
            "series with ms.read."
        )
    return multiscale_of(group)


def _from_group(group: Any, axes: str | None) -> Image:
    stated, (finest, *_), names = _multiscale(group)
    image = Image(group[finest.name], axes or (None if "?" in stated else stated), rgb=False)
    steps = {axis: step for axis, step in finest.steps.items() if axis in image.axes}
    return replace(
        image,
        spacing={axis: step.size for axis, step in steps.items()},
        units={axis: step.unit for axis, step in steps.items() if step.unit},
        channel_names=tuple(names) if len(set(names) - {""}) == image.size("C") else None,
    )


def _is_layer(source: Any) -> bool:
    return hasattr(source, "multiscale") and hasattr(source, "axis_labels")


def _is_described(source: Any) -> bool:
    return isinstance(source, Image) or _is_layer(source)


def _as_channels(images: Sequence[Image]) -> Image:
    """Stack images along a new first axis. The first gives its calibration."""
    first = images[0]
    if len(images) == 1:
        return first
    names = [image.name or f"channel_{number}" for number, image in enumerate(images)]
    for name, image in zip(names, images, strict=True):
        if "C" in image.axes:
            raise ValueError(f'"{name}" has channels of its own. Use it alone, or split it first.')
        if (image.axes, tuple(image.data.shape)) != (first.axes, tuple(first.data.shape)):
            raise ValueError(
                f'Channels must be alike, but "{name}" is {image.axes} {tuple(image.data.shape)} '
                f'and "{names[0]}" is {first.axes} {tuple(first.data.shape)}.'
            )
    if len(set(names)) < len(names):
        names = [f"{name}_{number}" for number, name in enumerate(names)]
    data = Stacked([image.data for image in images])
    files = tuple(path for image in images for path in files_of(image))
    return replace(
        first, data=data, axes="C" + first.axes, channel_names=tuple(names), rgb=False, files=files
    )


def _with_axes(image: Image, axes: str) -> Image:
    """Rename the axes. A step survives only where its axis keeps its meaning."""
    axes = Image(image.data, axes, rgb=image.rgb).axes
    kept = {new for old, new in zip(image.axes, axes, strict=True) if old == new}
    return replace(
        image,
        axes=axes,
        spacing={axis: step for axis, step in image.spacing.items() if axis in kept},
        units={axis: unit for axis, unit in image.units.items() if axis in kept},
        channel_names=image.channel_names if "C" in kept else None,
    )


def _from_layer(layer: Any, axes: str | None) -> Image:
    if axes is None:
        axes = axes_from_names(layer.axis_labels)
    rgb = bool(getattr(layer, "rgb", False))
    image = Image(pixels_of(layer), axes, rgb=rgb, name=layer.name, layer=layer)
    spacing, units = calibration_of(image.axes, layer.scale, layer.units)
    return replace(image, spacing=spacing, units=units)


def calibration_of(
    axes: str, scale: Any, layer_units: Any
) -> tuple[dict[str, float], dict[str, str]]:
    """Turn a napari layer's scale and units into an Image's spacing and units."""
    per_axis = zip(axes, scale, layer_units, strict=False)  # rgb has no scale for its last axis
    steps = {axis: (abs(step), unit) for axis, step, unit in per_axis if axis != "C"}
    units = {axis: str(unit) for axis, (_, unit) in steps.items() if str(unit) != "pixel"}
    known = {axis for axis, (step, _) in steps.items() if step != 1 or axis in units}
    if known & set("YX") and not units.keys() & set(SPATIAL):
        known |= set(SPATIAL)  # beside other bare numbers, 1 is a step too
    return {axis: step for axis, (step, _) in steps.items() if axis in known}, units


def _from_xarray(array: Any, axes: str | None) -> Image:
    name = None if array.name is None else str(array.name)
    image = Image(array.data, axes_from_names(array.dims) if axes is None else axes, name=name)
    spacing, units, channel_names = {}, {}, None
    for axis, dimension in zip(image.axes, array.dims, strict=True):
        if dimension not in array.coords:
            continue
        ticks = array.coords[dimension]
        if axis == "C":
            channel_names = tuple(map(str, ticks.values)) if ticks.dtype.kind in "UO" else None
        elif ticks.size > 1 and ticks.dtype.kind in "iuf" and ticks[-1] != ticks[0]:
            spacing[axis] = abs(float(ticks[-1]) - float(ticks[0])) / (ticks.size - 1)
            if "units" in ticks.attrs:
                units[axis] = str(ticks.attrs["units"])
    return replace(image, spacing=spacing, units=units, channel_names=channel_names)
