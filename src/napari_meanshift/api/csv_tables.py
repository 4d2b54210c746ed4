"""The table and the tracks as CSV, measured a frame at a time."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from napari_meanshift.api.measurements import Columns, measure_frame
from napari_meanshift.api.tallies import LabelFrame
from napari_meanshift.io.writers.content import Content, Moment, Regions
from napari_meanshift.io.writers.tables import write_csv
from napari_meanshift.kernels.runs import sizes_and_centroids
from napari_meanshift.model.axes import SPATIAL
from napari_meanshift.model.settings import FOLLOW_CELLS


def write_table(path: Path, content: Content) -> None:
    """Write the rows and columns of `Segmentation.table`."""

    def measure(moment: Moment) -> Columns:
        regions = moment.labelled()
        frame = LabelFrame(moment.time, regions.runs, regions.ids)
        columns = measure_frame(
            frame, content.image, regions.classes, content.has_intensities, content.first_frame
        )
        if not isinstance(content.settings, FOLLOW_CELLS):
            return columns
        keys = {name: columns[name] for name in ("frame", "label")}
        return keys | {"parent": _parents(regions)} | columns

    with closing(content.each(measure)) as frames:
        write_csv(path, _with_motion(frames, content) if "T" in content.image.axes else frames)


def write_tracks(path: Path, content: Content) -> None:
    """Write each id's centroid in each frame, in pixels, and its mother."""

    def measure(moment: Moment) -> Columns:
        regions = moment.labelled()
        ids, plane = regions.ids[1:], content.image.shape_of("YX")
        _, centroids = sizes_and_centroids(*regions.runs, len(regions.ids), *plane)
        place = {a.lower(): centroids[1:, SPATIAL.index(a)] for a in content.axes_in(SPATIAL)}
        frames = np.full(len(ids), content.first_frame + moment.time)
        return {"track_id": ids, "frame": frames, **place, "parent": _parents(regions)}

    with closing(content.each(measure)) as frames:
        write_csv(path, frames)


def _parents(regions: Regions) -> np.ndarray:
    return np.array([regions.parents.get(id_, 0) for id_ in regions.ids[1:].tolist()], np.int64)


def _with_motion(frames: Iterable[Columns], content: Content) -> Iterator[Columns]:
    """Add time and speed, remembering only the labels that can still come back."""
    interval, gap = content.image.spacing.get("T", 1.0), content.longest_gap
    last_seen: dict[int, tuple[int, list[float]]] = {}
    for number, columns in enumerate(frames):
        places = np.column_stack([columns[axis] for axis in content.axes_in(SPATIAL).lower()])
        speeds = []
        for label, place in zip(columns["label"].tolist(), places.tolist(), strict=True):
            then, before = last_seen.get(label, (math.nan, place))
            speeds.append(math.dist(place, before) / ((number - then) * interval))
            last_seen[label] = number, place
        if gap is not None:
            last_seen = {k: seen for k, seen in last_seen.items() if number - seen[0] <= gap}
        yield columns | {"time": columns["frame"] * interval, "speed": np.array(speeds)}
