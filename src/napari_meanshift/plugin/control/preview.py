"""What a run would give for the plane in view. This runs on a worker thread."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from napari_meanshift.api.automatic import bandwidths_for, values_used
from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.precompile import Kind
from napari_meanshift.api.segment import segment
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.api.smooth import smooth
from napari_meanshift.model.axes import SPATIAL, arranged
from napari_meanshift.model.excerpts import Box, image_part
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Palette, Regions, Settings, Smoothing
from napari_meanshift.plugin.colors import class_colors
from napari_meanshift.plugin.control.kernels import await_kernels
from napari_meanshift.plugin.control.source import Source

MAX_PIXELS = 1_400_000  # a larger frame is previewed in part
SLAB_PLANES = 5
DRAFT_ITERATIONS = 3  # of smoothing several channels, whose full run lags behind a slider
_PER_FRAME = ("noise", "radius")  # a run keeps all other automatic values from its first frame
_CUT = ("threshold", "n_regions")


class Preview(NamedTuple):
    """One plane: YX labels or classes, or smoothed YXC values.

    Attributes
    ----------
    box
        The part of the image that was worked on.
    colors
        The colour of each class from 0, if `plane` holds classes.
    found
        How many objects, regions or classes it has. None for smoothed values.
    automatic
        What the automatic settings came to.
    is_final
        False if those were estimated under other settings, or the filter was stopped early.

    """

    plane: np.ndarray
    box: Box
    colors: np.ndarray | None
    found: int | None
    automatic: Mapping[str, Any]
    is_final: bool = True


def box_in_view(image: Image, position: Mapping[str, int], visible: Box) -> Box:
    """Choose a whole frame if it is small, or else what is around the middle of the view."""
    time = position.get("T", 0)
    box = {"T": slice(time, time + 1)} | {axis: slice(0, image.size(axis)) for axis in SPATIAL}
    if _pixels(box) > MAX_PIXELS:
        box["Z"] = _around(position.get("Z", 0), SLAB_PLANES, image.size("Z"))
    if _pixels(box) > MAX_PIXELS:
        room = MAX_PIXELS // _length(box["Z"])
        seen = {axis: visible.get(axis, box[axis]) for axis in "YX"}
        for axis, other in ("YX", "XY"):
            longest = max(math.isqrt(room), room // _length(seen[other]))
            middle = (seen[axis].start + seen[axis].stop) // 2
            box[axis] = _around(middle, min(_length(seen[axis]), longest), image.size(axis))
    return box


def is_whole(box: Box, image: Image, axes: str = SPATIAL) -> bool:
    """Tell whether a box spans an image along some axes."""
    return all(_length(box[axis]) == image.size(axis) for axis in axes)


def uncut(settings: Settings) -> Settings:
    """Drop where a hierarchy is cut. Settings that are then equal share their hierarchy."""
    if isinstance(settings, Regions) and settings.grouping == "hierarchy":
        return settings.model_copy(update=dict.fromkeys(_CUT))
    return settings


class Previewer:
    """Previews one source, with the automatic values that a run would take from its first frame."""

    def __init__(self, source: Source) -> None:
        self._source = source
        first = source.frames.start if source.frames else 0
        self._first = box_in_view(source.image, {"T": first, "Z": source.image.size("Z") // 2}, {})
        self._estimated_for: Settings | None = None
        self._estimates: Mapping[str, Any] = {}
        self._last: tuple[Box, Settings, Any] | None = None

    def preview(
        self, settings: Settings, box: Box, z: int, *, final: bool, progress: Progress
    ) -> Preview:
        """Preview plane `z` of a box. Unless `final`, it may be a quicker draft."""
        image = self._source.image
        await_kernels(Kind.of(settings, image), progress)
        whole = is_whole(box, image)
        if whole and isinstance(settings, Palette):
            self._estimated_for, self._estimates = uncut(settings), {}
        elif self._estimated_for != uncut(settings) and (
            final or type(self._estimated_for) is not type(settings)
        ):
            self._estimate(settings, progress)
        used = self._pinned(settings, whole)
        is_final = self._estimated_for == uncut(settings)
        is_slow = type(used) is Smoothing and used.max_iterations > DRAFT_ITERATIONS
        if is_slow and image.size("C") > 1 and not final:
            used, is_final = used.model_copy(update={"max_iterations": DRAFT_ITERATIONS}), False
        found = self._outcome(used, box, progress)
        if not isinstance(found, Segmentation):
            plane = arranged(found, image.axes, "TZYXC")[0, z - box["Z"].start]
            return Preview(plane, box, None, None, self._estimates, is_final)
        return plane_of(found, box, z, self._source)._replace(
            automatic={**self._estimates, **values_used(found)}, is_final=is_final
        )

    def _pinned(self, settings: Settings, whole: bool) -> Settings:
        free = _CUT + (_PER_FRAME if whole else ())
        kept = {
            name: value
            for name, value in self._estimates.items()
            if getattr(settings, name) in (None, "auto") and name not in free
        }
        return settings.model_copy(update=kept)

    def _estimate(self, settings: Settings, progress: Progress) -> None:
        source, box = self._source, self._first
        if type(settings) is Smoothing:
            part = image_part(source.image, box)
            self._estimates = bandwidths_for(part, settings, source.mask(box))
        else:
            found = self._outcome(settings, box, progress)
            self._estimates = values_used(found)
            self._last = box, self._pinned(settings, is_whole(box, source.image)), found
        self._estimated_for = uncut(settings)

    def _outcome(self, settings: Settings, box: Box, progress: Progress) -> Any:
        if self._last and self._last[0] == box and uncut(self._last[1]) == uncut(settings):
            _, before, found = self._last
            if isinstance(settings, Regions) and before != settings:
                return found.cut(settings.n_regions, threshold=settings.threshold)
            return found
        part, mask = image_part(self._source.image, box), self._source.mask(box)
        if type(settings) is Smoothing:
            found = smooth(part, settings, mask=mask, progress=progress)
        else:
            found = segment(part, settings, mask=mask, progress=progress)
        self._last = box, settings, found
        return found


def plane_of(frame: Segmentation, box: Box, z: int, source: Source) -> Preview:
    """Show plane `z` of the result for a box."""
    values = frame.labels if frame.classes is None else frame.classes
    plane = arranged(values, frame.axes, "TZYX")[0, z - box["Z"].start]
    count = int(np.count_nonzero(np.bincount(plane.ravel())[1:]))
    colors = None if frame.classes is None else class_colors(frame, source.layers)
    return Preview(plane, box, colors, count, values_used(frame))


def _length(part: slice) -> int:
    return max(int(part.stop - part.start), 1)


def _pixels(box: Box) -> int:
    return math.prod(_length(box[axis]) for axis in SPATIAL)


def _around(middle: int, length: int, size: int) -> slice:
    start = max(min(middle - length // 2, size - length), 0)
    return slice(start, min(start + length, size))
