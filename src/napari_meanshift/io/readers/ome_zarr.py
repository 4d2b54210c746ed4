"""OME-Zarr 0.4 and 0.5 with labels, pyramids and plates, and plain Zarr arrays."""

import math
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from napari_meanshift.io.errors import ReadError, damaged
from napari_meanshift.io.lazy import Key, LazyArray
from napari_meanshift.io.limits import check_piece
from napari_meanshift.io.readers.store import finished_header
from napari_meanshift.io.series import SEPARATE, UNKNOWN, Level, Series, separated
from napari_meanshift.io.store.complete import open_complete
from napari_meanshift.model.axes import axes_from_names
from napari_meanshift.model.ngff import multiscale_of, ome_of

_MAX_SLAB_BYTES = 256_000_000


def open_series(path: Path) -> list[Series]:
    """Describe each image in the store."""
    try:
        node = open_complete(path) if finished_header(path) else zarr.open(path, mode="r")
    except FileNotFoundError as error:
        raise ReadError(path, "is empty or mislabelled: it has no Zarr metadata.") from error
    return _images(path, node, "")


def _images(path: Path, node: Any, name: str) -> list[Series]:
    if isinstance(node, zarr.Array):
        return [_plain(path, node, name)]
    about = ome_of(node)
    if "multiscales" in about:
        return [_pyramid(path, node, name)]
    if "plate" in about:
        children = [well["path"] for well in about["plate"]["wells"]]
    elif "well" in about:
        children = [field["path"] for field in about["well"]["images"]]
    else:
        children = sorted(node.keys(), key=lambda key: (len(key), key))
    return [
        image
        for child in children
        for image in _images(path, _member(path, node, child), f"{name}/{child}".lstrip("/"))
    ]


def _member(path: Path, group: Any, name: str) -> Any:
    try:
        return group[name]
    except KeyError as error:
        raise damaged(path, f'its part "{group.path}/{name}" is missing') from error


def _plain(path: Path, array: Any, name: str) -> Series:
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    axes = axes_from_names(names or "?") or (UNKNOWN * array.ndim + "YX")[-array.ndim :]
    return Series([Level(_pixels(path, array, axes))], axes, name)


def _pyramid(path: Path, group: Any, name: str) -> Series:
    axes, datasets, channel_names = multiscale_of(group)
    levels = []
    for dataset in datasets:
        array = _member(path, group, dataset.name)
        if array.ndim != len(axes):
            raise damaged(path, f"it names {len(axes)} axes for the shape {array.shape}")
        levels.append(Level(_pixels(path, array, axes), dataset.steps))
    folder = group.get("labels")
    label_names = [] if folder is None else ome_of(folder).get("labels", [])
    return Series(
        levels,
        axes,
        name,
        channel_names=channel_names,
        origin=datasets[0].origin,
        labels=[_labels(path, folder, label) for label in label_names],
        is_labels="image-label" in ome_of(group),
    )


def _labels(path: Path, folder: Any, name: str) -> Series:
    """Describe a label image, less the channel axis of length one that many writers keep."""
    labels = replace(_pyramid(path, _member(path, folder, name), name), is_labels=True)
    if "C" not in labels.axes or labels.data.shape[labels.axes.index("C")] > 1:
        return labels
    return separated(replace(labels, axes=labels.axes.replace("C", SEPARATE)))[0]


def _pixels(path: Path, array: Any, axes: str) -> LazyArray:
    """Wrap an array so that a chunk of many frames is decoded once, not once for each."""
    check_piece(path, array.chunks, array.dtype.itemsize)
    depth = array.chunks[0] if array.ndim > 2 else 1
    slab_bytes = depth * math.prod(array.shape[1:]) * array.dtype.itemsize
    if depth == 1 or axes[0] in "YX" or slab_bytes > _MAX_SLAB_BYTES:
        return LazyArray(path, array.shape, array.dtype, array.__getitem__)

    @lru_cache(maxsize=1)
    def slab(number: int) -> Any:
        return array[number * depth : (number + 1) * depth]

    def read(key: Key) -> Any:
        if isinstance(key[0], slice):
            return array[key]
        number, offset = divmod(key[0], depth)
        return np.array(slab(number)[(offset, *key[1:])])

    return LazyArray(path, array.shape, array.dtype, read)
