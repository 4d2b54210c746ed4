"""Measures the regions of any label array that lies on an image."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from napari_meanshift.kernels.moments import ellipsoids, region_moments
from napari_meanshift.kernels.runs import sizes_and_centroids
from napari_meanshift.methods.intensities import summarize
from napari_meanshift.metrics.boundaries import boundary_sizes
from napari_meanshift.model.axes import SPATIAL, arranged, at_time, without
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Runs

Columns = dict[str, np.ndarray]


class LabelFrame(NamedTuple):
    """One time point of a label array, with the label of each region from region 0."""

    time: int
    runs: Runs
    ids: np.ndarray


def label_frames(labels: Any, image: Image) -> Iterator[LabelFrame]:
    """Read a possibly lazy label array, one time point at a time."""
    for time in range(image.size("T")):
        runs, ids = Runs.of(arranged(*at_time(labels, image.label_axes, time), SPATIAL))
        yield LabelFrame(time, runs, ids.astype(np.int64))


def measure_tracks(labels: Any, image: Image, first_frame: int = 0) -> np.ndarray:
    """Return rows of id, frame and centroid in pixels, sorted by id and then frame."""
    columns = [SPATIAL.index(axis) for axis in without(image.label_axes, "T")]
    parts = []
    for time, runs, ids in label_frames(labels, image):
        _, centroids = sizes_and_centroids(*runs, len(ids), *image.shape_of("YX"))
        frames = np.full(len(ids), first_frame + time)
        parts.append(np.column_stack((ids, frames, centroids[:, columns]))[1:])
    rows = np.concatenate(parts)
    return rows[np.argsort(rows[:, 0], kind="stable")]


def measure_geometry(frame: LabelFrame, image: Image) -> Columns:
    """Give each region's size, place and shape, in the unit of the spacing along X."""
    axes = [i for i, axis in enumerate(SPATIAL) if axis in image.axes]
    extended = [i for i in axes if i > 0 or image.size("Z") > 1]
    sides = np.array(image.voxel_shape) * image.spacing.get("X", image.spacing.get("Y", 1.0))
    regions = np.repeat(frame.runs.regions, _lengths(frame.runs)).view(np.int32)
    regions = regions.reshape(image.shape_of(SPATIAL))
    moments, boxes = (part[1:] for part in region_moments(regions, len(frame.ids)))
    pixels = moments[:, 0]
    centroids, covariance = ellipsoids(moments)

    columns = {"pixels": pixels.astype(np.int64), "size": pixels * sides[axes].prod()}
    columns |= {SPATIAL[i].lower(): centroids[:, i] * sides[i] for i in axes}
    for end, name in enumerate(("min", "max")):
        columns |= {f"{SPATIAL[i].lower()}_{name}": boxes[:, end, i] * sides[i] for i in axes}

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
    if is_flat:
        perimeter = boundary_sizes(regions[0], len(frame.ids), sides[1:])[1:]
        columns |= {"perimeter": perimeter, "circularity": 4 * math.pi * size / perimeter**2}
    return columns


def measure_intensities(frame: LabelFrame, image: Image) -> Columns:
    """Give each region's mean, deviation, least, greatest and total value in each channel."""
    count = len(frame.ids)
    pixels = np.bincount(frame.runs.regions, _lengths(frame.runs), count)[1:]
    total, squares, least, greatest = summarize(frame.runs, count, image, frame.time)[1:].T
    found = total / pixels, np.sqrt(squares / pixels), least, greatest, total
    return {
        f"{statistic}_{name}": column
        for statistic, columns in zip(("mean", "std", "min", "max", "total"), found, strict=True)
        for name, column in zip(image.value_names, columns, strict=True)
    }


def measure_frame(
    frame: LabelFrame, image: Image, classes: np.ndarray | None, intensities: bool, first_frame: int
) -> Columns:
    """Give the columns of the table that one frame decides. `classes` has each region's, from 0."""
    ids = frame.ids[1:]
    columns = {"frame": np.full(len(ids), first_frame + frame.time), "label": ids}
    if classes is not None:
        columns["class"] = classes[1:]
    columns |= measure_geometry(frame, image)
    return columns | (measure_intensities(frame, image) if intensities else {})


def _lengths(runs: Runs) -> np.ndarray:
    return np.diff(runs.ends.astype(np.int64), prepend=0)
