"""Measures the regions of any label array that lies on an image."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from napari_meanshift.api.tallies import (
    LabelFrame,
    Tally,
    centroids_by_frame,
    pixel_sides,
    tally_of,
)
from napari_meanshift.kernels.moments import ellipsoids
from napari_meanshift.model.axes import SPATIAL, without
from napari_meanshift.model.image import Image
from napari_meanshift.model.record import FrameRecord

Columns = dict[str, np.ndarray]


def measure_tracks(labels: Any, image: Image, first_frame: int = 0) -> np.ndarray:
    """Return rows of id, frame and centroid in pixels, sorted by id and then frame."""
    return _track_rows(enumerate(centroids_by_frame(labels, image), first_frame), image)


def recorded_tracks(records: Iterable[FrameRecord], image: Image) -> np.ndarray:
    """Return the same rows for labels that are as their run left them, without reading those."""

    def present(record: FrameRecord) -> tuple[np.ndarray, np.ndarray]:
        assert record.centroids is not None
        return record.ids[record.sizes > 0], record.centroids[record.sizes > 0]

    return _track_rows(((record.time, present(record)) for record in records), image)


def _track_rows(
    frames: Iterable[tuple[int, tuple[np.ndarray, np.ndarray]]], image: Image
) -> np.ndarray:
    columns = [SPATIAL.index(axis) for axis in without(image.label_axes, "T")]
    rows = np.concatenate(
        [
            np.column_stack((ids, np.full(len(ids), frame), centroids[:, columns]))
            for frame, (ids, centroids) in frames
        ]
    )
    return rows[np.argsort(rows[:, 0], kind="stable")]


def measure_geometry(frame: LabelFrame, image: Image) -> Columns:
    """Give each region's size, place and shape, in the unit of the spacing along X."""
    return _geometry(tally_of(frame, image), image)


def columns_of(tally: Tally, image: Image, frame: int) -> Columns:
    """Turn the sums of the frame with that number into the table's columns."""
    columns = {"frame": np.full(len(tally.ids), frame), "label": tally.ids}
    if tally.classes is not None:
        columns["class"] = tally.classes
    columns |= _geometry(tally, image)
    if tally.intensities is None:
        return columns
    pixels, (total, squares, least, greatest) = tally.moments[:, 0], tally.intensities.T
    found = total / pixels, np.sqrt(squares / pixels), least, greatest, total
    return columns | {
        f"{statistic}_{name}": column
        for statistic, rows in zip(("mean", "std", "min", "max", "total"), found, strict=True)
        for name, column in zip(image.value_names, rows, strict=True)
    }


def _geometry(tally: Tally, image: Image) -> Columns:
    axes = [i for i, axis in enumerate(SPATIAL) if axis in image.axes]
    extended = [i for i in axes if i > 0 or image.size("Z") > 1]
    sides, pixels = pixel_sides(image), tally.moments[:, 0]
    centroids, covariance = ellipsoids(tally.moments)

    columns = {"pixels": pixels.astype(np.int64), "size": pixels * sides[axes].prod()}
    columns |= {SPATIAL[i].lower(): centroids[:, i] * sides[i] for i in axes}
    for end, name in enumerate(("min", "max")):
        columns |= {f"{SPATIAL[i].lower()}_{name}": tally.boxes[:, end, i] * sides[i] for i in axes}

    covariance *= np.outer(sides, sides)
    variances = np.linalg.eigvalsh(covariance[:, extended][:, :, extended])
    lengths = 2 * np.sqrt((len(extended) + 2) * variances)
    size = pixels * sides[extended].prod()
    is_flat = len(extended) == 2
    columns |= {
        "diameter": np.sqrt(size * 4 / math.pi) if is_flat else np.cbrt(size * 6 / math.pi),
        "major_axis": lengths[:, -1],
        "minor_axis": lengths[:, 0],
        "eccentricity": np.sqrt(1 - variances[:, 0] / variances[:, -1]),
    }
    if (perimeter := tally.perimeters) is not None:
        columns |= {"perimeter": perimeter, "circularity": 4 * math.pi * size / perimeter**2}
    return columns
