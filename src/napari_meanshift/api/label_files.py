"""Reads label images, and references that exist for only some frames."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_meanshift.api.delivery import is_finished
from napari_meanshift.io.errors import ReadError
from napari_meanshift.io.formats import is_zarr, stem_of
from napari_meanshift.io.read import open_series, read
from napari_meanshift.io.sequence import frames_among
from napari_meanshift.model.axes import without
from napari_meanshift.model.image import Image


def read_labels(path: Path, axes: str | None) -> Image:
    """Open labels. In a colour picture, each colour but black is one label."""
    series = open_series(path)[0]
    if series.axes != "YXC":
        fits = axes is not None and len(without(axes.upper(), "C")) == len(series.axes)
        return read(path, axes=without(axes.upper(), "C") if axes and fits else None)
    picture = read(path)
    if not picture.is_color:
        raise ReadError(path, "has channels, but labels have none. Save them as one channel.")
    _, ids = np.unique(picture.data[..., :3].reshape(-1, 3), axis=0, return_inverse=True)
    is_painted = picture.data[..., :3].any(-1) & picture.data[..., 3:].all(-1)
    labels = (ids.reshape(is_painted.shape) + 1) * is_painted
    return replace(picture, data=labels, axes="YX", rgb=None, channel_names=None)


def is_result(path: Path) -> bool:
    """Tell whether `load` opens a path, and so knows which frames of the input it holds."""
    return path.name.lower().endswith(".meanshift.tif") or is_finished(path) is not None


def read_reference(path: Path, image: Image, frame: int | None = None, first: int = 0) -> Any:
    """Open labels for all of `image`, for one `frame`, or for the frames that file names give.

    The image's frames are numbered from `first`.
    """
    still = without(image.label_axes, "T")
    if frame is not None:
        return {frame: read_labels(path, still)}
    if not path.is_dir() or is_zarr(path) or "T" not in image.axes:
        return read_labels(path, image.label_axes)
    files = frames_among(path, list(path.iterdir()))
    if len(files) % image.size("T") == 0 and len(files) > 1:
        return read_labels(path, image.label_axes)
    numbers = _numbers(files)
    if len(numbers) < len(files):
        raise ReadError(path, "needs a frame's number at the end of each name, as in seg013.tif.")
    own = _numbers([file for file in image.files if file.is_file()])
    frames = range(first, first + image.size("T"))
    times = dict(zip(own if len(own) == len(frames) else frames, frames, strict=True))
    if strays := [file.name for number, file in numbers.items() if number not in times]:
        raise ReadError(
            path, f"holds {strays[0]}, but frames run from {min(times)} to {max(times)}."
        )
    return {times[number]: read_labels(file, still) for number, file in numbers.items()}


def _numbers(files: Sequence[Path]) -> dict[int, Path]:
    found = ((re.findall(r"\d+", stem_of(file)), file) for file in files)
    return {int(numbers[-1]): file for numbers, file in found if numbers}
