"""The table and the tracks as CSV, measured a frame at a time."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path

import numpy as np

from napari_meanshift.api.measurements import Columns, columns_of
from napari_meanshift.api.tallies import LabelFrame, Tally, tally_of
from napari_meanshift.io.writers.content import Content, Moment
from napari_meanshift.io.writers.tables import write_csv
from napari_meanshift.kernels.runs import sizes_and_centroids
from napari_meanshift.model.axes import SPATIAL
from napari_meanshift.model.settings import FOLLOW_CELLS


def write_table(path: Path, content: Content) -> None:
    """Write the rows and columns of `Segmentation.table`."""

    def measure(time: int, tally: Tally, parents: Mapping[int, int]) -> Columns:
        columns = columns_of(tally, content.image, content.first_frame + time)
        if not isinstance(content.settings, FOLLOW_CELLS):
            return columns
        keys = {name: columns[name] for name in ("frame", "label")}
        return keys | {"parent": _parents(tally.ids, parents)} | columns

    def of_moment(moment: Moment) -> Columns:
        regions = moment.labelled()
        frame = LabelFrame(moment.time, regions.runs, regions.ids)
        tally = tally_of(frame, content.image, regions.classes, content.has_intensities)
        return measure(moment.time, tally, regions.parents)

    with closing(_measured(content, of_moment, measure)) as frames:
        write_csv(path, _with_motion(frames, content) if "T" in content.image.axes else frames)


def write_tracks(path: Path, content: Content) -> None:
    """Write each id's centroid in each frame, in pixels, and its mother."""

    def rows(time: int, ids: np.ndarray, places: np.ndarray, parents: Mapping[int, int]) -> Columns:
        place = {a.lower(): places[:, SPATIAL.index(a)] for a in content.axes_in(SPATIAL)}
        frames = np.full(len(ids), content.first_frame + time)
        return {"track_id": ids, "frame": frames, **place, "parent": _parents(ids, parents)}

    def of_tally(time: int, tally: Tally, parents: Mapping[int, int]) -> Columns:
        return rows(time, tally.ids, tally.moments[:, 1:4] / tally.moments[:, :1], parents)

    def of_moment(moment: Moment) -> Columns:
        regions, plane = moment.labelled(), content.image.shape_of("YX")
        _, centroids = sizes_and_centroids(*regions.runs, len(regions.ids), *plane)
        return rows(moment.time, regions.ids[1:], centroids[1:], regions.parents)

    with closing(_measured(content, of_moment, of_tally)) as frames:
        write_csv(path, frames)


def _measured(
    content: Content,
    of_moment: Callable[[Moment], Columns],
    of_tally: Callable[[int, Tally, Mapping[int, int]], Columns],
) -> Generator[Columns, None, None]:
    if content.tallies is None:
        return content.each(of_moment)
    return (of_tally(time, *found) for time, found in enumerate(content.tallies()))


def _parents(ids: np.ndarray, parents: Mapping[int, int]) -> np.ndarray:
    return np.array([parents.get(id_, 0) for id_ in ids.tolist()], np.int64)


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
