"""Measures the quality of a label array, frame by frame."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from napari_meanshift.api.annotations import Annotation, mask_at, volume_at
from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.methods.intensities import AbsentPixels
from napari_meanshift.metrics import compare, compare_objects, describe_frames
from napari_meanshift.metrics.objects import pool_object_scores
from napari_meanshift.model.axes import SPATIAL, arranged, at_time, without
from napari_meanshift.model.image import Image
from napari_meanshift.model.sources import as_image, named_axes, pixels_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Evaluation(NamedTuple):
    """How good a segmentation is.

    Attributes
    ----------
    table
        One row for each frame that was measured: ``frame``, and then the measures.
    summary
        Each measure's mean over the frames. Those of objects are over all the objects instead.

    """

    table: pd.DataFrame
    summary: dict[str, float]

    def plot(self) -> "Figure":
        """Draw each measure over time, as a Matplotlib figure to show or to ``savefig``."""
        from napari_meanshift.api.charts import chart

        return chart(self.table)


def evaluate(
    labels: Any,
    references: Any = None,
    *,
    image: Any = None,
    sparse: bool = False,
    standalone: bool | None = None,
    axes: str | None = None,
    spacing: Mapping[str, float | str] | None = None,
    mask: Any = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Apply the measures of `metrics` to each frame of an image, a volume or a time-lapse.

    Parameters
    ----------
    labels
        A `Segmentation`, or an array, Labels layer or `Image` from any tool.
    references
        Labels of the same shape, whose blank frames are skipped; or a mapping from frame numbers
        to labels; or a list of either, from several people. The frames of a `Segmentation` are
        numbered as in its table.
    image
        The intensities, for the measures that need no reference. A `Segmentation` brings its own.
    sparse
        Whether the references outline only some objects of a frame. The others are then not
        counted as false, and the measures of whole partitions are left out.
    standalone
        Whether to give the measures that need no reference. By default, if there is none.
    axes
        The axes of `image`, or without one of `labels`, if neither names its own.
    spacing, mask, progress
        As for `segment`.

    Raises
    ------
    ValueError
        If the shapes do not fit, a label is negative or fractional, or the references are blank.

    Examples
    --------
    >>> labels = np.zeros((3, 4, 4), int)
    >>> labels[:, :2] = 1
    >>> outline = np.pad(np.ones((2, 3), int), ((0, 2), (0, 1)))
    >>> evaluate(labels, {2: outline}, axes="TYX").table[["frame", "seg"]].values.tolist()
    [[2.0, 0.75]]

    """
    stack, intensities = _described(labels, image, axes, spacing)
    given = references if isinstance(references, list | tuple) else [references]
    first = labels.first_frame if isinstance(labels, Segmentation) else 0
    annotations = [Annotation(one, stack, "reference", first) for one in given if one is not None]
    standalone = not annotations if standalone is None else standalone
    if not (annotations or standalone):
        raise ValueError("There is nothing to measure. Give references, or allow standalone.")
    sides = dict(zip(SPATIAL, stack.voxel_shape, strict=True))
    is_color = intensities is not None and intensities.is_color
    described = describe_frames(_frames(stack, intensities, mask), rgb=is_color, spacing=sides)

    rows, objects, total = [], [], stack.size("T")
    for time in range(total):
        if progress:
            progress(time, total)
        row = {}
        outlined = [found for each in annotations if (found := each.at(time)) is not None]
        valid = mask_at(mask, stack, time) if outlined else None
        if outlined and (valid is None or valid.any()):
            volume = volume_at(stack.data, stack.axes, time)
            scores = [compare_objects(volume, o, sparse=sparse, mask=valid) for o in outlined]
            objects += scores
            row = {} if sparse else compare(volume, outlined, mask=valid, spacing=sides)
            row |= pool_object_scores(scores)
        if row := row | (next(described) if standalone else {}):
            rows.append({"frame": first + time} | row)
    if annotations and not objects:
        raise ValueError("The reference is blank wherever it counts. Paint or choose another.")
    if progress:
        progress(total, total)
    table = pd.DataFrame(rows)
    summary = table.drop(columns="frame").mean().to_dict()
    return Evaluation(table, summary | (pool_object_scores(objects) if objects else {}))


def _frames(stack: Image, image: Image | None, mask: Any) -> Iterator[tuple[Any, Any]]:
    for time in range(stack.size("T")):
        volume, valid = volume_at(stack.data, stack.axes, time), mask_at(mask, stack, time)
        values = None if image is None else arranged(*at_time(image.data, image.axes, time), "ZYXC")
        yield volume if valid is None else np.where(valid, volume, 0), values


def _described(
    labels: Any, data: Any, axes: str | None, spacing: Mapping[str, float | str] | None
) -> tuple[Image, Image | None]:
    """Describe the labels and the intensities. Either may bring the axes and the calibration."""
    if isinstance(labels, Segmentation):
        source = labels.image
        if data is None and labels.has_intensities and not isinstance(source.data, AbsentPixels):
            data = source
        labels = Image(labels.labels, labels.axes, source.spacing, source.units)
    axes = axes or named_axes(data) or named_axes(labels)
    stack = as_image(labels, axes and without(axes.upper(), "C"), spacing)
    if data is None:
        return stack, None
    axes, rank = axes or stack.axes, len(pixels_of(data).shape)
    image = as_image(data, f"{axes}C" if rank > len(axes) and "C" not in axes.upper() else axes)
    if image.shape_of(stack.axes) != tuple(stack.data.shape):
        raise ValueError(
            f"The image is {image.axes} of shape {tuple(image.data.shape)}, but the labels are "
            f"{stack.axes} of shape {tuple(stack.data.shape)}. Pass the image that they came from."
        )
    spacing, units = image.spacing | stack.spacing, image.units | stack.units
    return replace(stack, spacing=spacing, units=units), image
