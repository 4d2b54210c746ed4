"""Sums over the regions of a label array. Those of a large frame are added up tile by tile."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.moments import moved, region_moments
from napari_meanshift.kernels.runs import sizes_and_centroids
from napari_meanshift.methods.intensities import AbsentPixels, pooled, summarize
from napari_meanshift.metrics.boundaries import boundary_sizes
from napari_meanshift.model.axes import SPATIAL, arranged, at_time
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Runs
from napari_meanshift.model.tiling import Box, Tiling

Sums = TypeVar("Sums")


class LabelFrame(NamedTuple):
    """One time point of a label array, or a `box` of one, with the label of each region from 0."""

    time: int
    runs: Runs
    ids: np.ndarray
    box: Box | None = None


class Tally(NamedTuple):
    """A row for each label but 0, ascending. Places are in the whole frame's pixels.

    Attributes
    ----------
    moments, boxes
        As `region_moments` gives them.
    perimeters
        None in a volume.
    intensities
        As `summarize` gives them.
    classes
        The class of each region's last pixel.
    lasts
        That pixel's flat position.

    """

    ids: np.ndarray
    moments: np.ndarray
    boxes: np.ndarray
    perimeters: np.ndarray | None
    intensities: np.ndarray | None
    classes: np.ndarray | None
    lasts: np.ndarray | None = None


def pixel_sides(image: Image) -> np.ndarray:
    """Give a pixel's Z, Y and X sides in the unit of the spacing along X."""
    return np.asarray(
        np.multiply(image.voxel_shape, image.spacing.get("X", image.spacing.get("Y", 1.0)))
    )


def tally_of(
    frame: LabelFrame,
    image: Image,
    classes: np.ndarray | None = None,
    intensities: bool = False,
    framed: np.ndarray | None = None,
) -> Tally:
    """Sum over each region. `classes` has each one's, and `framed` is for `boundary_sizes`."""
    time, runs, ids, box = frame
    lengths: np.ndarray = np.diff(runs.ends.astype(np.int64), prepend=0)
    regions = np.repeat(runs.regions, lengths).view(np.int32)
    regions = regions.reshape(box.shape if box else image.shape_of(SPATIAL))
    moments, boxes = (part[1:] for part in region_moments(regions, len(ids)))
    if box:
        moments, boxes = moved(moments, box.low), boxes + box.low
    perimeters = None
    if image.size("Z") == 1:
        perimeters = boundary_sizes(regions[0], len(ids), pixel_sides(image)[1:], framed)[1:]
    sums = summarize(runs, len(ids), image, time, box)[1:] if intensities else None
    return Tally(
        ids[1:], moments, boxes, perimeters, sums, None if classes is None else classes[1:]
    )


def tallies_by_frame(
    labels: Any, classes: Any, image: Image, intensities: bool, progress: Progress | None = None
) -> Iterator[Tally]:
    """Read possibly lazy arrays a frame or a tile at a time, and sum over each frame's regions."""
    tiling = Tiling.of(image)
    if intensities and isinstance(image.data, AbsentPixels):  # it remembers whole frames
        tiling = Tiling(tiling.shape, tiling.shape)
    work = partial(_tally_tile, labels, classes, image, intensities)
    for tiles in _by_frame(work, image, tiling, progress):
        yield tiles[0] if len(tiles) == 1 else _added(tiles)


def centroids_by_frame(labels: Any, image: Image) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Give each frame's labels but 0, ascending, and their ZYX centroids."""
    work = partial(_places_in_tile, labels, image)
    for tiles in _by_frame(work, image, Tiling.of(image), None):
        ids, region = np.unique(np.concatenate([ids for ids, _ in tiles]), return_inverse=True)
        sums = _reduced(np.add, np.concatenate([sums for _, sums in tiles]), region)
        yield ids, sums[:, 1:] / sums[:, :1]


def _by_frame(
    work: Callable[[int, Tiling, int, Team], Sums],
    image: Image,
    tiling: Tiling,
    progress: Progress | None,
) -> Iterator[list[Sums]]:
    time, frames = 0, image.size("T")
    tiled = len(tiling.tiles) > 1
    with Team(
        None if tiled else 1, image, 1, lambda: progress and progress(time, frames), tiled=tiled
    ) as team:
        for time in range(frames):
            yield list(team.spread(partial(work, time, tiling), tiling.tiles))


def _read(array: Any, image: Image, time: int, box: Box) -> np.ndarray:
    is_whole = box.shape == image.shape_of(SPATIAL)
    pixels = at_time(array, image.label_axes, time, None if is_whole else box.slices)
    return arranged(*pixels, SPATIAL)


def _places_in_tile(
    labels: Any, image: Image, time: int, tiling: Tiling, tile: int, _: Team
) -> tuple[np.ndarray, np.ndarray]:
    box = tiling.box(tile)
    runs, ids = Runs.of(_read(labels, image, time, box))
    sizes, centroids = sizes_and_centroids(*runs, len(ids), *box.shape[1:])
    totals = np.rint((centroids + box.low) * sizes[:, np.newaxis])
    return ids[1:].astype(np.int64), np.column_stack((sizes, totals))[1:]


def _tally_tile(
    labels: Any,
    classes: Any,
    image: Image,
    intensities: bool,
    time: int,
    tiling: Tiling,
    tile: int,
    _: Team,
) -> Tally:
    box, is_part = tiling.box(tile), len(tiling.tiles) > 1
    has_rim = is_part and image.size("Z") == 1
    wider = box.grown(int(has_rim), tiling.shape)
    pixels, framed = _read(labels, image, time, wider), None
    if has_rim:
        rim = np.array((np.subtract(box.low, wider.low), np.subtract(wider.high, box.high)))
        framed = np.pad(pixels[0], 1 - rim.T[1:])
    runs, ids = Runs.of(pixels[box.inside(wider)])
    own = (
        None if classes is None else runs.value_in_each(_read(classes, image, time, box), len(ids))
    )
    frame = LabelFrame(time, runs, ids.astype(np.int64), box if is_part else None)
    tally = tally_of(frame, image, own, intensities, framed)
    if own is None or not is_part:
        return tally
    lasts = np.zeros(len(ids), np.int64)
    lasts[runs.regions] = runs.ends - 1
    return tally._replace(lasts=tiling.positions(tile, lasts[1:]))


def _added(tiles: list[Tally]) -> Tally:
    fields = (None if own[0] is None else np.concatenate(own) for own in zip(*tiles, strict=True))
    parts = Tally._make(fields)
    tiles.clear()
    ids, region = np.unique(parts.ids, return_inverse=True)
    corners = map(_reduced, (np.minimum, np.maximum), parts.boxes.swapaxes(0, 1), [region] * 2)
    perimeters = intensities = classes = None
    if parts.perimeters is not None:
        perimeters = np.bincount(region, parts.perimeters, len(ids))
    if parts.intensities is not None:
        intensities = pooled(parts.intensities, parts.moments[:, 0], region, len(ids))
    if parts.classes is not None and parts.lasts is not None:
        is_last = parts.lasts == _reduced(np.maximum, parts.lasts, region)[region]
        classes = np.empty(len(ids), parts.classes.dtype)
        classes[region[is_last]] = parts.classes[is_last]
    moments = _reduced(np.add, parts.moments, region)
    return Tally(ids, moments, np.stack(list(corners), axis=1), perimeters, intensities, classes)


def _reduced(operation: np.ufunc, rows: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Combine the rows of each region, of which every one from 0 has some."""
    order = np.argsort(region, kind="stable")
    starts = np.flatnonzero(np.diff(region[order], prepend=-1))
    return np.asarray(operation.reduceat(rows[order], starts))
