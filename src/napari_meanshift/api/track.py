"""Links the objects of a label stack over time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.segment import segment
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.model.excerpts import select_frames
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Tracking
from napari_meanshift.model.sources import as_image, files_of, named_axes, pixels_of

_TIME_FIRST = {3: "TYX", 4: "TZYX"}


def track(
    labels: Any,
    settings: Tracking | None = None,
    *,
    image: Any = None,
    axes: str | None = None,
    spacing: Mapping[str, float | str] | None = None,
    mask: Any = None,
    frames: range | None = None,
    out: Any = None,
    overwrite: bool = False,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Segmentation:
    """Give the objects of a label stack ids that last, and find their divisions.

    Parameters
    ----------
    labels
        An array, Labels layer or `Image` from any tool. 0 is background, and each other whole
        number is one object of its frame. Numbers need not agree between frames. In a binary
        mask, which is bool or holds only 0 and 255 in 8 bits, each connected piece is one.
    settings
        By default, ``Tracking()``.
    image
        Intensities for the table: an array shaped like `labels`, or a layer or `Image`, which may
        also have channels and a calibration.
    axes
        The axes of `labels`. If it does not name them, they are ``TYX`` or ``TZYX``.
    spacing, mask, frames, out, overwrite, workers, progress
        As for `segment`.

    Returns
    -------
    Segmentation
        The same outlines with new ids, and their `tracks`, `lineage` and `table`.

    Raises
    ------
    ValueError
        If there is no time axis, a label is negative or fractional, or `image` does not fit.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_meanshift as ms
    >>> labels = np.zeros((2, 9, 9), int)
    >>> labels[0, 2:6, 2:6], labels[1, 3:7, 2:6] = 7, 40
    >>> ms.track(labels).tracks.tolist()
    [[1.0, 0.0, 3.5, 3.5], [1.0, 1.0, 4.5, 3.5]]

    """
    settings = Tracking() if settings is None else settings
    if not isinstance(settings, Tracking):
        raise TypeError(f"settings must be such as ms.Tracking(max_gap=2), not {settings!r}.")
    axes = axes or named_axes(labels) or _TIME_FIRST.get(len(pixels_of(labels).shape))
    stack = as_image(labels, axes, spacing)
    if "T" not in stack.axes:
        raise ValueError(
            f'Tracking needs time, but axes="{stack.axes}" has no T. Pass a stack of frames, '
            'with axes such as "TYX".'
        )
    measured = None if image is None else _fitted(image, stack)
    if measured is not None:
        measured = replace(measured, files=(*measured.files, *files_of(stack)))
        stack = replace(stack, spacing=measured.spacing, units=measured.units)
    result = segment(
        stack,
        settings,
        mask=mask,
        frames=frames,
        out=out,
        overwrite=overwrite,
        workers=workers,
        progress=progress,
    )
    if measured is not None:
        measured = replace(measured, files=(*measured.files, *result.image.files))
        result.image, result.has_intensities = select_frames(measured, None, frames)[0], True
    return result


def _fitted(data: Any, stack: Image) -> Image:
    """Describe the intensities that go with a label stack, whose calibration comes first."""
    shape = tuple(pixels_of(data).shape)
    if shape == tuple(stack.data.shape) or named_axes(data):
        image = as_image(data, named_axes(data) or stack.axes)
        if image.label_axes == stack.axes and image.shape_of(stack.axes) == stack.data.shape:
            spacing, units = image.spacing | stack.spacing, image.units | stack.units
            return replace(image, spacing=spacing, units=units)
    raise ValueError(
        f"The image has shape {shape}, but the labels are {stack.axes} of shape "
        f"{tuple(stack.data.shape)}. Give it that shape, or name its channel axis with "
        "ms.Image(data, axes=...)."
    )
