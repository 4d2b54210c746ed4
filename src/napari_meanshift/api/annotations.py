"""Label images that go with some or all time points of an image."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.model.axes import SPATIAL, arranged, at_time, without
from napari_meanshift.model.frames import mask_axes
from napari_meanshift.model.image import Image
from napari_meanshift.model.sources import pixels_of


def volume_at(array: Any, axes: str, time: int) -> np.ndarray:
    """Load one time point of a label array as ZYX."""
    return arranged(*at_time(array, axes, time), SPATIAL)


def mask_at(mask: Any, image: Image, time: int) -> np.ndarray | None:
    """Load one time point of any mask that `segment` takes, as ZYX."""
    if mask is None:
        return None
    pixels = pixels_of(mask)
    volume = volume_at(pixels, mask_axes(image, tuple(pixels.shape)), time)
    return np.broadcast_to((volume != 0) & ~np.isnan(volume), image.shape_of(SPATIAL))


class Annotation:
    """Labels for every frame, in which blank frames do not count, or a mapping from frames.

    The mapping calls the image's first time point `first_frame`.
    """

    def __init__(self, source: Any, image: Image, name: str, first_frame: int = 0) -> None:
        self._image = image
        self._is_by_frame = isinstance(source, Mapping)
        self._axes = without(image.label_axes, "T" if self._is_by_frame else "")
        if not self._is_by_frame:
            self._source = self._fitted(source, name)
            return
        frames = range(first_frame, first_frame + image.size("T"))
        for frame in source:
            if not (isinstance(frame, Integral) and int(frame) in frames):
                raise ValueError(
                    f"The {name} is for frame {frame!r}, but the frames are numbered from "
                    f"{frames[0]} to {frames[-1]}."
                )
        self._source = {n - first_frame: self._fitted(each, name) for n, each in source.items()}

    def at(self, time: int) -> np.ndarray | None:
        """Give a frame's ZYX labels, or None if it was not labelled."""
        if self._is_by_frame:
            return volume_at(self._source[time], self._axes, 0) if time in self._source else None
        volume = volume_at(self._source, self._axes, time)
        return volume if volume.any() else None

    def _fitted(self, source: Any, name: str) -> Any:
        pixels = pixels_of(source.labels if isinstance(source, Segmentation) else source)
        expected = self._image.shape_of(self._axes)
        if tuple(pixels.shape) != expected:
            advice = ", or say which frames it is for" if "T" in self._axes else ""
            raise ValueError(
                f"The {name} has shape {tuple(pixels.shape)}, but {self._axes} of shape "
                f"{expected} is needed. Give it that shape{advice}."
            )
        return pixels
