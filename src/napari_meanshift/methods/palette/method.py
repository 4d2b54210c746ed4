"""The Palette method as stages, of which only one must see frames in order."""

from functools import partial
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.methods.palette.counting import Counted, count_colors
from napari_meanshift.methods.palette.outlines import dissolve, partition_of
from napari_meanshift.methods.palette.propagation import Classes, ClassFollower
from napari_meanshift.methods.palette.tiled_counting import count_in_tiles
from napari_meanshift.methods.palette.tiled_regions import TiledClasses, carry_forward
from napari_meanshift.methods.seams import empty_partition
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.partition import Partition
from napari_meanshift.model.settings import Palette
from napari_meanshift.model.shelf import TiledArray


class _Classified(NamedTuple):
    counted: Counted
    classes: Classes
    pixels: np.ndarray


def palette_stages(settings: Palette, image: Image, team: Team) -> list[Stage]:
    """Return the stages that turn each Frame or Mosaic of `image` into a Partition."""
    if team.tiled:
        return [Stage(partial(_segment_in_tiles, settings, team), ClassFollower(settings))]
    grid = Grid.around(image.shape_of("ZYX"))
    return [
        Stage(partial(_count, settings, grid)),
        Stage(_classify, ClassFollower(settings)),
        Stage(partial(_outline, grid)),
    ]


def _count(settings: Palette, grid: Grid, frame: Frame) -> Counted | Partition:
    if frame.valid is not None and not frame.valid.any():
        return Partition.empty(frame)
    return count_colors(frame, grid, settings)


def _classify(
    follower: ClassFollower[np.ndarray], counted: Counted | Partition
) -> _Classified | Partition:
    if isinstance(counted, Partition):
        return counted
    picture = counted.picture
    classes = follower.follow(counted, picture.probes)
    follower.pixels = classes.assign(picture.table, picture.colors, follower.pixels)
    return _Classified(counted, classes, follower.pixels)


def _outline(grid: Grid, classified: _Classified | Partition) -> Partition:
    if isinstance(classified, Partition):
        return classified
    counted, classes, pixels = classified
    dissolved = dissolve(counted.picture, classes, pixels.astype(np.uint16), grid, counted.min_size)
    return partition_of(counted, classes, *dissolved.outline(grid))


def _segment_in_tiles(
    settings: Palette, team: Team, follower: ClassFollower[TiledArray], mosaic: Mosaic
) -> Partition:
    previous, pixels = follower.pixels, mosaic.new_array("classes")
    if not mosaic.count_valid:
        if previous is not None:
            carry_forward(previous, pixels, team)
            follower.pixels = pixels
        return empty_partition(mosaic, team)
    counted, coding, probes = count_in_tiles(mosaic, settings, team)
    classes = follower.follow(counted, probes)
    tiled = TiledClasses(mosaic, coding, classes, counted.min_size, previous, pixels)
    follower.pixels = pixels
    return partition_of(counted, classes, *tiled.regions(team))
