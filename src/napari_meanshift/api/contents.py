"""What there is to write: a finished result, or a run that takes place as it is written."""

import math
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from napari_meanshift.api.capacity import check_frames_fit
from napari_meanshift.api.frame_loop import Progress, finished_frames
from napari_meanshift.api.labelling import Linked, labelling_stages
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.api.tallies import Tally, tallies_by_frame
from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.resources import Backend
from napari_meanshift.execution.team import Team
from napari_meanshift.io.writers.content import LABEL_DTYPE, Content, Moment, Regions, check_ids
from napari_meanshift.kernels.runs import paint_runs
from napari_meanshift.methods.regions.hierarchy import cut_partition
from napari_meanshift.methods.registry import method_for, works_in_tiles
from napari_meanshift.methods.smoothing.method import Smoothed, smoothing_stages
from napari_meanshift.model.axes import SPATIAL, arranged, at_time
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Runs
from napari_meanshift.model.record import FrameRecord
from napari_meanshift.model.settings import Settings, Smoothing, Tracking
from napari_meanshift.model.tiling import is_large

Work = Callable[[Moment], Any]
_SAVING_BYTES_PER_PIXEL = 14
_INSTEAD = "Save a .csv, which needs none. A store is an OME-Zarr already, and can be copied."


def content_of_result(result: Segmentation, progress: Progress | None = None) -> Content:
    """Describe a result as its labels and lineage are now. Nothing cached is used."""
    image, total = result.image, result.image.size("T")
    first_frame = result.first_frame

    def frame_of(array: Any, time: int) -> np.ndarray:
        return arranged(*at_time(array, image.label_axes, time), SPATIAL)

    def each(work: Work) -> Generator[Any, None, None]:
        check_frames_fit(_SAVING_BYTES_PER_PIXEL * math.prod(image.shape_of(SPATIAL)), _INSTEAD)
        mothers = _Mothers(result.lineage)
        for time, saved in zip(range(total), _record_of_each_frame(result), strict=False):
            if progress:
                progress(time, total)
            runs, ids = Runs.of(frame_of(result.labels, time))
            check_ids(int(ids[-1]), LABEL_DTYPE, "32-bit labels", "Renumber them.")
            ids = ids.astype(LABEL_DTYPE)
            labels = _painted(runs, ids, image)
            parents = mothers.of_next(ids)
            classes = pixels = None
            if result.classes is not None:
                pixels = frame_of(result.classes, time)
                classes = runs.value_in_each(pixels, len(ids)).astype(LABEL_DTYPE)
                pixels = None if (_painted(runs, classes, image) == pixels).all() else pixels
            record = _with_fitting_tree(saved, labels, result)
            regions = Regions(runs, ids, classes, pixels, parents, record)
            yield work(Moment(time, labels[..., np.newaxis], regions))

    def tallies() -> Iterator[tuple[Tally, dict[int, int]]]:
        mothers, arrays = _Mothers(result.lineage), (result.labels, result.classes)
        for tally in tallies_by_frame(*arrays, image, result.has_intensities, progress):
            yield tally, mothers.of_next(tally.ids)

    content = Content(image, result.given, each, True, result.has_intensities, first_frame)
    return replace(content, tallies=tallies) if is_large(image) else content


def _record_of_each_frame(result: Segmentation) -> Iterator[FrameRecord | None]:
    """Yield None for a frame that has none. Those of a store are read one at a time."""
    time = result.first_frame
    for record in result.records:
        yield from repeat(None, record.time - time)
        yield record
        time = record.time + 1
    yield from repeat(None)


class _Mothers:
    """Follows a lineage through the frames. A mother that was erased, or comes later, is none."""

    def __init__(self, lineage: Mapping[int, int]) -> None:
        self._lineage, self._unseen = dict(lineage), set(lineage.values())

    def of_next(self, ids: np.ndarray) -> dict[int, int]:
        lineage, present = self._lineage, ids.tolist()
        found = {i: lineage[i] for i in present if i in lineage and lineage[i] not in self._unseen}
        self._unseen.difference_update(present)
        return found


def content_of_run(
    image: Image,
    settings: Settings,
    mask: Any = None,
    workers: int | None = None,
    progress: Progress | None = None,
    backend: Backend = "auto",
) -> Content:
    """Describe a run of which only a few frames are ever in memory."""
    held = _HeldFrames(image)
    image = replace(image, data=held if "T" in image.axes else np.asanyarray(image.data))
    is_labels = type(settings) is not Smoothing

    def each(work: Work) -> Generator[Any, None, None]:
        def finish(moment: Moment) -> Any:
            done = work(moment)
            held.release(moment.time)
            return done

        def stages(team: Team) -> list[Stage]:
            making = _labelling_stages if is_labels else _filtering_stages
            return [*making(content, team), Stage(finish)]

        tiled = is_labels and works_in_tiles(settings, image)
        return finished_frames(image, mask, stages, workers, progress, backend=backend, tiled=tiled)

    has_intensities, gap = not isinstance(settings, Tracking), getattr(settings, "max_gap", 0)
    content = Content(image, settings, each, is_labels, has_intensities, longest_gap=gap)
    return content


class _HeldFrames:
    """An image's data that keeps each time point until released, so that it is decoded once."""

    def __init__(self, image: Image) -> None:
        self.shape, self.dtype, self._data = image.data.shape, image.data.dtype, image.data
        self._axes, self._reading = image.axes, threading.Lock()
        self._frames: dict[int, np.ndarray] = {}

    def __getitem__(self, key: tuple[Any, ...]) -> Any:
        axis = self._axes.index("T")  # `at_time` asks for one time point, or a box of one
        if (time := key[axis]) not in self._frames:
            with self._reading:
                if time not in self._frames:
                    self._frames[time], _ = at_time(self._data, self._axes, time)
        return self._frames[time][key[:axis] + key[axis + 1 :]]

    def release(self, time: int) -> None:
        self._frames.pop(time, None)


def _labelling_stages(content: Content, team: Team) -> list[Stage]:
    image, settings = content.image, content.settings
    method = method_for(settings)

    def moment(linked: Linked) -> Moment:
        partition, ids, record = linked
        ascending, order, ranks = np.unique(ids, return_index=True, return_inverse=True)
        runs = partition.runs.renumbered(ranks.astype(np.uint32)).whole()
        classes = partition.classes[order] if method.has_classes else None
        labels = _painted(runs, ascending, image)[..., np.newaxis]
        return Moment(
            record.time, labels, Regions(runs, ascending, classes, None, record.parents, record)
        )

    return [*labelling_stages(image, settings, team), Stage(moment)]


def _filtering_stages(content: Content, team: Team) -> list[Stage]:
    assert isinstance(content.settings, Smoothing)

    def moment(smoothed: Smoothed) -> Moment:
        pixels = np.empty(content.image.shape_of("ZYXC"), np.float32)
        smoothed.unload(pixels, team)
        if content.dtype.kind != "f":
            pixels = pixels.round().clip(0, np.iinfo(content.dtype).max).astype(content.dtype)
        return Moment(smoothed.frame.time, pixels)

    return [*smoothing_stages(content.settings, content.image, team), Stage(moment)]


def _painted(runs: Runs, values: np.ndarray, image: Image) -> np.ndarray:
    pixels = np.empty(image.shape_of(SPATIAL), LABEL_DTYPE)
    paint_runs(*runs, values, pixels.reshape(-1))
    return pixels


def _with_fitting_tree(
    record: FrameRecord | None, labels: np.ndarray, result: Segmentation
) -> FrameRecord | None:
    """Drop the tree of a frame that was edited, since cutting it would undo the edits."""
    if record is None or record.tree is None:
        return record
    settings: Any = result.given
    cut = cut_partition(record.time, record.tree, settings, record.resolved)
    ids = np.insert(record.ids, 0, 0)
    fits = (
        len(ids) == len(cut.classes)
        and (_painted(cut.runs.whole(), ids, result.image) == labels).all()
    )
    return record if fits else record._replace(tree=None)
