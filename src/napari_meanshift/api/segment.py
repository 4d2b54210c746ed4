"""Segments a whole array, or a stream of frames."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, starmap
from typing import Any

import numpy as np

from napari_meanshift.api.frame_loop import Progress, finished_frames, read_frame
from napari_meanshift.api.labelling import Canvas, Linked, blank_outputs, labelling_stages
from napari_meanshift.api.outputs import Output, is_path
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.execution.pipeline import Stage, run_stages, stoppable
from napari_meanshift.execution.resources import Backend, check_backend
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.registry import method_for, works_in_tiles
from napari_meanshift.model.excerpts import select_frames
from napari_meanshift.model.frames import FrameSource, WhiteLevel
from napari_meanshift.model.image import Image
from napari_meanshift.model.record import FrameRecord
from napari_meanshift.model.settings import Settings
from napari_meanshift.model.sources import as_image


def segment(
    data: Any,
    method: Settings,
    *,
    axes: str | None = None,
    spacing: Mapping[str, float | str] | None = None,
    mask: Any = None,
    frames: range | None = None,
    out: Any = None,
    overwrite: bool = False,
    workers: int | None = None,
    backend: Backend = "auto",
    progress: Progress | None = None,
) -> Segmentation:
    """Label an image, a volume or a time-lapse of either.

    Parameters
    ----------
    data
        A NumPy, Dask or Zarr array, an xarray, a napari Image layer or an `Image`. A list of layers
        or Images is one image with a channel for each.
    method
        The settings of a method, such as ``Palette()``.
    axes
        One letter of ``TZCYX`` for each dimension, if the data does not say.
    spacing
        Step along each axis, such as ``{"Z": "2 um", "Y": "0.5 um", "X": "0.5 um"}``.
    mask
        An array or Labels layer shaped like the labels, or like one time point or plane of them.
        Pixels where it is zero, and NaN or infinite pixels, get label 0 and influence nothing.
    frames
        The frames to segment, such as ``range(10, 20)``. The labels hold only these, and the
        table and tracks keep their numbers.
    out
        A path that ends in ``.ome.zarr``. The run then holds only a few frames or tiles in memory,
        uses the active dask.distributed client if there is one, and resumes if it was interrupted.
        Or an integer array of 32 bits or more to write the labels into.
    overwrite
        Whether to start afresh where `out` holds another run, finished or not.
    workers
        Threads to use. The result does not depend on it.
    backend
        Where the mean-shift filter runs: "cpu", or "cuda" for an NVIDIA card. "auto" is the CPU.
    progress
        Called often as ``progress(frames_done, frames)`` in the calling thread. Raise in it to
        stop the run. With a path as `out`, the count has a fraction within a large frame.

    Returns
    -------
    Segmentation
        Its `labels` have the data's shape without the channel axis.

    Raises
    ------
    ValueError
        If the data is empty or complex, or the axes, spacing, mask or settings do not fit it.
    WriteError
        If `out` holds something else, such as a run with other settings or other input.

    Examples
    --------
    >>> import napari_meanshift as ms
    >>> stack = np.zeros((3, 20, 20))
    >>> stack[:, :, 10:] = 5
    >>> np.unique(ms.segment(stack, ms.Palette(), axes="TYX").labels).tolist()
    [1, 2]

    """
    method_for(method)
    check_backend(backend, method)
    image = as_image(data, axes, spacing)
    if not is_path(out):
        return Segmenter(image, method, frames, out).run(mask, workers, progress, backend)
    from napari_meanshift.api.stored_labels import segment_into_store

    image, mask = select_frames(image, mask, frames)
    first = frames.start if frames else 0
    return segment_into_store(
        image, method, mask, first, out, overwrite, workers, progress, backend
    )


class Segmenter:
    """One run of `segment`, whose finished frames can be had while it goes on, or after it stops.

    Attributes
    ----------
    labels
        The array that the run fills.

    """

    def __init__(
        self, image: Image, method: Settings, frames: range | None = None, out: Any = None
    ) -> None:
        self._whole, self._method, self._frames = image, method, frames
        self._image, _ = select_frames(image, None, frames)
        self._outputs = blank_outputs(self._image, method, out)
        self._records: list[FrameRecord] = []
        self.labels = self._outputs[0].array

    def run(
        self,
        mask: Any = None,
        workers: int | None = None,
        progress: Progress | None = None,
        backend: Backend = "auto",
    ) -> Segmentation:
        """Label all frames."""
        image, mask = select_frames(self._whole, mask, self._frames)
        first = self._frames.start if self._frames else 0

        def stages(team: Team) -> list[Stage]:
            def finish(linked: Linked) -> FrameRecord:
                record = Canvas(*self._outputs).paint(linked, team)
                return record._replace(time=first + record.time)

            return [*labelling_stages(image, self._method, team), Stage(finish)]

        tiled = works_in_tiles(self._method, image)
        for record in finished_frames(
            image, mask, stages, workers, progress, backend=backend, tiled=tiled
        ):
            self._records.append(record)
        return _result(self._outputs, self._image, self._method, self._records)

    def finished(self) -> Segmentation | None:
        """Return the frames that are finished, if any is. Any thread may ask."""
        if not (records := self._records.copy()):
            return None
        return _result(self._outputs, self._image, self._method, records).part(0, len(records))


def segment_frames(
    frames: Iterable[Any],
    method: Settings,
    *,
    axes: str | None = None,
    spacing: Mapping[str, float | str] | None = None,
    mask: Any = None,
    workers: int | None = None,
    backend: Backend = "auto",
) -> Iterator[Segmentation]:
    """Label frames as they come, holding only a few, with the same result as `segment`.

    Parameters
    ----------
    frames
        Any iterable of frames of one shape. Each is copied, so a camera may reuse its buffer.
    method, spacing, mask, backend
        As for `segment`. The mask holds for every frame.
    axes
        The axes of one frame, so without ``T``.
    workers
        Threads to use, which is also how many frames are read ahead. With 1, each result comes
        before the next frame is asked for.

    Yields
    ------
    Segmentation
        One for each frame. Ids and class numbers carry on from frame to frame.

    """
    method_for(method)
    check_backend(backend, method)
    return _stream(_still_images(frames, axes, spacing), method, mask, workers, backend)


def _stream(
    images: Iterator[Image], method: Settings, mask: Any, workers: int | None, backend: Backend
) -> Iterator[Segmentation]:
    if (first := next(images, None)) is None:
        return
    white = WhiteLevel()
    in_flight: dict[int, Image] = {}

    def read(time: int, image: Image) -> Any:
        in_flight[time] = image
        return white.settle(read_frame(FrameSource(image, mask), time, team))

    def finish(linked: Linked) -> Segmentation:
        image = in_flight.pop(linked.record.time)
        outputs = blank_outputs(image, method)
        return _result(outputs, image, method, [Canvas(*outputs).paint(linked, team)])

    tiled = works_in_tiles(method, first)
    with Team(workers, first, None, backend=backend, tiled=tiled) as team:
        stages = stoppable([*labelling_stages(first, method, team), Stage(finish)], team)
        yield from run_stages(starmap(read, enumerate(chain([first], images))), stages, team)


def _still_images(
    frames: Iterable[Any], axes: str | None, spacing: Mapping[str, float | str] | None
) -> Iterator[Image]:
    expected = None
    for time, data in enumerate(frames):
        image = as_image(data, axes, spacing)
        if "T" in image.axes:
            raise ValueError(
                f'segment_frames takes the axes of one frame, but axes="{image.axes}" has a T. '
                "Leave it out, or pass the whole stack to ms.segment."
            )
        kind = "colour" if image.is_color else "measurements"
        found = f"{image.axes} {kind} of shape {tuple(image.data.shape)}"
        expected = expected or found
        if found != expected:
            raise ValueError(
                f"Frame {time} is {found}, but the first was {expected}. Make all frames alike."
            )
        yield replace(image, data=np.asanyarray(image.data).copy())


def _result(
    outputs: tuple[Output, Output | None],
    image: Image,
    method: Settings,
    records: list[FrameRecord],
) -> Segmentation:
    labels, classes = (None if output is None else output.array for output in outputs)
    lineage = {child: mother for r in records for child, mother in r.parents.items()}
    return Segmentation(labels, classes, image, method, records, lineage)
