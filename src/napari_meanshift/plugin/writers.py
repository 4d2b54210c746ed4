"""The writer hooks that the manifest names. They take a layer's data and state, and need no Qt."""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pint

from napari_meanshift.api.contents import content_of_result
from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.saving import write
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.io.atomic import replacing
from napari_meanshift.io.errors import WriteError
from napari_meanshift.io.writers.content import Content
from napari_meanshift.io.writers.tables import write_csv
from napari_meanshift.model.axes import axes_from_names, without
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Settings
from napari_meanshift.model.sources import calibration_of
from napari_meanshift.plugin.axis_labels import GUESSES, labelled_axes
from napari_meanshift.plugin.layers import AXES_KEY, FAMILY_KEY, RESULT_KEY, axes_with_shape
from napari_meanshift.plugin.placement import from_calibration
from napari_meanshift.plugin.sample_data import LayerData

State = Mapping[str, Any]


@contextmanager
def _audibly() -> Iterator[None]:
    """Get a fault past napari, which takes a ValueError to mean that there is no writer."""
    try:
        yield
    except ValueError as error:
        raise OSError(str(error)) from error


@_audibly()
def write_labels(path: str, layers: list[LayerData]) -> list[str]:
    """Save a Labels layer in the format that the path's ending names."""
    ((data, state),) = ((data, state) for data, state, kind in layers if kind == "labels")
    families = {each["metadata"].get(FAMILY_KEY) for _, each, _ in layers}
    are_its_own = len(families) == 1 and None not in families
    if len(layers) > 1 and not (are_its_own and path.lower().endswith(".meanshift.tif")):
        raise WriteError("This file would not hold the tracks. Save each layer by itself.")
    return [str(write(layer_content(data, state), path))]


def write_tracks(path: str, data: np.ndarray, state: State) -> list[str]:
    """Save a Tracks layer as CSV: its rows, each track's parents, and its features."""
    ids, graph = data[:, 0].astype(np.int64), state["graph"]
    frames = data[:, 1] if (data[:, 1] % 1).any() else data[:, 1].astype(np.int64)
    names = state["metadata"].get(AXES_KEY, state["axis_labels"])
    named = axes_from_names(names[1:]) or "ZYX"[5 - data.shape[1] :]
    place = {axis.lower(): data[:, 2 + i] for i, axis in enumerate(named) if axis != "C"}
    parents = [" ".join(map(str, graph.get(id_) or [0])) for id_ in ids.tolist()]
    columns = {"track_id": ids, "frame": frames, **place, "parent": np.array(parents)}
    features = {str(k): v.to_numpy() for k, v in state["features"].items() if k not in columns}
    with replacing(Path(path)) as draft:
        write_csv(draft, [columns | features])
    return [path]


def layer_content(data: Any, state: State, progress: Progress | None = None) -> Content:
    """Describe a Labels layer as it is now, with what its run knew, if it came from one."""
    labels = data[0] if state["multiscale"] else data
    result = state["metadata"].get(RESULT_KEY)
    axes = axes_with_shape(result, labels.shape) if isinstance(result, Segmentation) else None
    is_from_run = axes is not None
    axes = axes or _stated_axes(state, labels.ndim)
    if "C" in axes:
        if labels.shape[axes.index("C")] > 1:
            raise WriteError(f'"{state["name"]}" has channels. Split it, and save each by itself.')
        labels = labels[(*[slice(None)] * axes.index("C"), 0)]
    spacing, units = calibration_of(axes, state["scale"], state["units"])
    if is_from_run:
        result = _with_labels(result, labels, spacing, units)
    else:
        image = Image(labels, without(axes, "C"), spacing, units, name=state["name"])
        result = Segmentation(labels, None, image, Settings())
        result.has_intensities = False
    return replace(content_of_result(result, progress), placement=_placement(state, axes))


def _stated_axes(state: State, ndim: int) -> str:
    if axes := labelled_axes(state["axis_labels"]):
        return axes
    if ndim not in GUESSES:
        raise WriteError(f'"{state["name"]}" has {ndim} axes, and a file holds up to 4.')
    is_depth = ndim == 3 and state["units"][0].is_compatible_with("m")
    axes = "ZYX" if is_depth else GUESSES[ndim]
    warnings.warn(
        f'"{state["name"]}" does not name its axes, so it is saved as {axes} (T time, Z depth). '
        "If that is wrong, set its axis labels and save again.",
        stacklevel=2,
    )
    return axes


def _with_labels(
    result: Segmentation, labels: Any, spacing: dict[str, float], units: dict[str, str]
) -> Segmentation:
    """Copy a result with a layer's pixels, and with any step or unit that was set on it since."""
    image = result.image
    given = from_calibration(image)["units"]
    new = {a for a, step in spacing.items() if not math.isclose(step, image.spacing.get(a, 0))}
    if all(spacing[axis] == 1 and axis not in image.spacing for axis in new):
        new.clear()  # a layer shows an unknown step as 1
    for axis, unit in zip(image.label_axes, given, strict=True):
        if axis in units and pint.Unit(units[axis]) != pint.Unit(unit):
            new.add(axis)
    image = replace(
        image,
        spacing=image.spacing | {axis: spacing[axis] for axis in new},
        units=image.units | {axis: unit for axis, unit in units.items() if axis in new},
    )
    edited = Segmentation(
        labels, result.classes, image, result.given, result.records, result.lineage
    )
    edited.has_intensities = result.has_intensities
    return edited


def _placement(state: State, axes: str) -> dict[str, Any]:
    """Keep the layer's transform, less any C axis. Its scale need not be the result's spacing."""
    kept = [place for place, axis in enumerate(axes) if axis != "C"]
    shear = np.array(state["shear"])
    if shear.ndim == 1:  # napari gives an upper triangle as a vector, and a lower one as a matrix
        shear = np.eye(len(axes))
        shear[np.triu_indices(len(axes), 1)] = state["shear"]
    square = np.ix_(kept, kept)
    return {
        "scale": np.asarray(state["scale"])[kept].tolist(),
        "units": [str(state["units"][axis]) for axis in kept],
        "translate": np.asarray(state["translate"])[kept].tolist(),
        "rotate": np.asarray(state["rotate"])[square].tolist(),
        "shear": shear[square].tolist(),
        "affine": np.asarray(state["affine"])[np.ix_([*kept, -1], [*kept, -1])].tolist(),
    }
