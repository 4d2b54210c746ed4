"""From an image of classes to regions, and from those to a Partition."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.color_table import Picture
from napari_meanshift.kernels.components import encode_runs
from napari_meanshift.kernels.dissolve import dissolve_small_regions, number_regions
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.methods.palette.counting import Counted
from napari_meanshift.methods.palette.propagation import Classes, by_class
from napari_meanshift.model.distances import as_value_distance
from napari_meanshift.model.partition import Centers, Partition, Runs, TiledRuns


class Dissolved(NamedTuple):
    """A padded image of classes that has lost its small regions, and the forest of the others."""

    pixels: np.ndarray
    nodes: np.ndarray
    parents: np.ndarray

    def outline(self, grid: Grid) -> tuple[Runs, np.ndarray]:
        """Return the regions on a grid, or on a part of it, and their pixel values from 0."""
        ends, last_pixels = encode_runs(self.pixels, grid)
        regions, rows = number_regions(*self, last_pixels)
        return Runs(ends, regions), rows


def dissolve(
    picture: Picture,
    classes: Classes,
    pixels: np.ndarray,
    grid: Grid,
    min_size: int,
    *,
    is_cut: bool = False,
) -> Dissolved:
    """Overwrite the 16-bit `pixels`."""
    centers, min_size = by_class(classes.centers), min(min_size, grid.size)
    return Dissolved(
        pixels, *dissolve_small_regions(picture, centers, grid.steps(), min_size, pixels, is_cut)
    )


def partition_of(
    counted: Counted, classes: Classes, runs: Runs | TiledRuns, rows: np.ndarray
) -> Partition:
    """Describe a frame whose regions have the pixel values `rows`."""
    numbers = np.zeros(len(classes.numbers) + 1, np.int32)
    numbers[1:] = classes.numbers
    return Partition(
        counted.time,
        runs,
        numbers[rows],
        classes.after_cut,
        Centers(classes.numbers, counted.space.to_values(classes.centers), counted.white),
        resolved={"radius": as_value_distance(counted.space.radius), "min_size": counted.min_size},
        counts={"iterations": classes.iterations, "centers": len(classes.numbers)},
    )
