"""OME-Zarr 0.5: a label image, or a filtered one."""

from collections import deque
from pathlib import Path
from typing import Any

import zarr

from napari_meanshift.io.writers.content import Content, Moment, laid_out
from napari_meanshift.io.writers.units import LENGTHS, TIMES, standard_steps

_CHUNK_SIDE = 1024
_TYPES = {"T": "time", "C": "channel"}


def write_ome_zarr(path: Path, content: Content) -> None:
    """Write one level, in chunks that each lie within a plane."""
    axes = content.axes_in("TCZYX")
    shape = content.image.shape_of(axes)
    group = zarr.create_group(path, zarr_format=3, attributes={"ome": _describe(content, axes)})
    array = group.create_array(
        "0",
        shape=shape,
        dtype=content.dtype,
        chunks=(*[1] * (len(axes) - 2), *(min(side, _CHUNK_SIDE) for side in shape[-2:])),
        dimension_names=tuple(axes.lower()),
        config={"write_empty_chunks": True},  # looking for empty ones takes longer than writing
    )

    def store(moment: Moment) -> None:
        array[moment.time if "T" in axes else ...] = laid_out(moment.pixels, axes)

    deque(content.each(store), maxlen=0)


def _describe(content: Content, axes: str) -> dict[str, Any]:
    image, steps = content.image, standard_steps(content.image)
    stated = [
        {"name": axis.lower(), "type": _TYPES.get(axis, "space")}
        | ({"unit": (LENGTHS | TIMES)[steps[axis].unit]} if axis in steps else {})
        for axis in axes
    ]
    scale = [steps[axis].size if axis in steps else image.spacing.get(axis, 1.0) for axis in axes]
    moves = [{"type": "scale", "scale": scale}]
    if "translate" in content.placement:
        origin = dict(zip(image.label_axes, content.placement["translate"], strict=True))
        offsets = [
            origin[axis] * size / image.spacing.get(axis, 1.0)
            for axis, size in zip(axes, scale, strict=True)
        ]
        moves.append({"type": "translation", "translation": offsets})
    datasets = [{"path": "0", "coordinateTransformations": moves}]
    pyramid = {"name": image.name or "", "axes": stated, "datasets": datasets}
    about: dict[str, Any] = {"version": "0.5", "multiscales": [pyramid]}
    return about | ({"image-label": {"version": "0.5"}} if content.is_labels else {})
