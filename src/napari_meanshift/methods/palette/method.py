"""The Palette method as three stages, of which only the middle one must see frames in order."""

import math
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.color_table import Picture
from napari_meanshift.kernels.components import encode_runs
from napari_meanshift.kernels.dissolve import dissolve_small_regions, number_regions
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.methods.palette.features import Space, feature_table
from napari_meanshift.methods.palette.propagation import Classes, ClassFollower, by_class
from napari_meanshift.methods.sampling import sample_pixels
from napari_meanshift.model.distances import as_value_distance
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Centers, Partition, Runs
from napari_meanshift.model.settings import Palette

# The pixels that a centre needs: the larger of a constant and a share of the root of the total.
_NEEDED = {"coarse": (400, 1.0), "fine": (100, 0.5), "quantize": (50, 0.25)}
_MIN_SIZE = {"fine": 20, "quantize": 10}
_LARGEST_NEEDED_SHARE = 1 / 16  # so that a tiny image can still have several classes
_PROBES_PER_CENTER = 8


class _Counted(NamedTuple):
    time: int
    white: float | None
    picture: Picture
    space: Space
    needed: float
    min_size: int


def palette_stages(settings: Palette, image: Image, _team: Team) -> list[Stage]:
    """Return the stages that turn each Frame of `image` into a Partition."""
    grid = Grid.around(image.shape_of("ZYX"))
    steps = grid.steps()

    def count(frame: Frame) -> _Counted | Partition:
        if frame.valid is not None and not frame.valid.any():
            return Partition.empty(frame)
        return _count_colors(frame, grid, settings)

    def classify(
        follower: ClassFollower, counted: _Counted | Partition
    ) -> tuple[_Counted, Classes] | Partition:
        if isinstance(counted, Partition):
            return counted
        return counted, follower.classify(
            counted.picture, counted.space, counted.needed, counted.min_size
        )

    def outline(classified: tuple[_Counted, Classes] | Partition) -> Partition:
        if isinstance(classified, Partition):
            return classified
        return _find_regions(*classified, grid, steps)

    return [Stage(count), Stage(classify, ClassFollower(settings)), Stage(outline)]


def _count_colors(frame: Frame, grid: Grid, settings: Palette) -> _Counted:
    total = frame.count_valid
    least, per_root = _NEEDED[settings.detail]
    needed = max(min(max(least, per_root * math.sqrt(total)), _LARGEST_NEEDED_SHARE * total), 1.0)
    min_size = settings.min_size
    if min_size is None:
        min_size = int(min(_MIN_SIZE.get(settings.detail, needed), needed))

    distinct, space = feature_table(frame, grid, settings)
    # The same probes in each frame are part of propagation; the original method draws anew.
    draw = 0 if settings.propagate else frame.time
    sample = sample_pixels(
        frame, math.ceil(_PROBES_PER_CENTER * total / needed), (settings.seed, draw)
    )
    probes = grid.positions(sample).astype(np.uint32)
    picture = Picture(distinct.table, distinct.weights, distinct.colors, grid.row, probes)
    return _Counted(frame.time, frame.white, picture, space, float(needed), min_size)


def _find_regions(
    counted: _Counted, classes: Classes, grid: Grid, steps: tuple[int, ...]
) -> Partition:
    pixels = classes.pixels.copy()  # the next frame's hysteresis reads the original
    min_size = min(counted.min_size, grid.size)
    forest = dissolve_small_regions(
        counted.picture, by_class(classes.centers), steps, min_size, pixels
    )
    ends, last_pixels = encode_runs(pixels, grid)
    regions, rows = number_regions(pixels, *forest, last_pixels)
    numbers = np.zeros(len(classes.numbers) + 1, np.int32)
    numbers[1:] = classes.numbers
    return Partition(
        counted.time,
        Runs(ends, regions),
        numbers[rows],
        classes.after_cut,
        Centers(classes.numbers, counted.space.to_values(classes.centers), counted.white),
        resolved={"radius": as_value_distance(counted.space.radius), "min_size": counted.min_size},
        counts={"iterations": classes.iterations, "centers": len(classes.numbers)},
    )
