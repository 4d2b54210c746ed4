"""OME-Zarr 0.5: a label image, or a filtered one."""

from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import zarr

from napari_meanshift.io.store.pyramid import Pyramid, count_levels
from napari_meanshift.io.writers.content import Content
from napari_meanshift.io.writers.units import LENGTHS, TIMES, standard_steps
from napari_meanshift.model.image import Image

_TYPES = {"T": "time", "C": "channel"}


def write_ome_zarr(path: Path, content: Content) -> None:
    """Write a pyramid."""
    image, axes = content.image, content.axes_in("TCZYX")
    about = describe_pyramid(image, axes, content.is_labels, _origin(content))
    zarr.create_group(path, zarr_format=3, attributes={"ome": about})
    pyramid = Pyramid.create(path, image, axes, content.dtype)
    deque(content.each(lambda moment: pyramid.write(moment.time, moment.pixels)), maxlen=0)


def _origin(content: Content) -> dict[str, float] | None:
    """Give where a layer began, in its own pixels."""
    if not (placement := content.placement):
        return None
    moves = zip(content.image.label_axes, placement["translate"], placement["scale"], strict=True)
    return {axis: move / abs(step) for axis, move, step in moves}


def describe_pyramid(
    image: Image, axes: str, is_labels: bool, origin: Mapping[str, float] | None = None
) -> dict[str, Any]:
    """Give the OME metadata of a Pyramid with those `axes` of an image."""
    steps = standard_steps(image)
    stated = [
        {"name": axis.lower(), "type": _TYPES.get(axis, "space")}
        | ({"unit": (LENGTHS | TIMES)[steps[axis].unit]} if axis in steps else {})
        for axis in axes
    ]
    scale = [steps[axis].size if axis in steps else image.spacing.get(axis, 1.0) for axis in axes]
    moves = []
    if origin is not None:
        offsets = [origin[axis] * size for axis, size in zip(axes, scale, strict=True)]
        moves.append({"type": "translation", "translation": offsets})
    datasets = []
    for level in range(count_levels(image)):
        scaled = {
            "type": "scale",
            "scale": [*scale[:-2], *(side * 2**level for side in scale[-2:])],
        }
        datasets.append({"path": str(level), "coordinateTransformations": [scaled, *moves]})
    pyramid = {"name": image.name or "", "axes": stated, "datasets": datasets}
    about: dict[str, Any] = {"version": "0.5", "multiscales": [pyramid]}
    return about | ({"image-label": {"version": "0.5"}} if is_labels else {})
