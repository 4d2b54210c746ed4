"""Reduces a frame to what the search for its classes needs."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.color_table import Picture
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.methods.palette.features import Space, feature_table
from napari_meanshift.methods.palette.quantize import DistinctColors, Quantize
from napari_meanshift.methods.sampling import sample_pixels
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.settings import Palette

# The pixels that a centre needs: the larger of a constant and a share of the root of the total.
_NEEDED = {"coarse": (400, 1.0), "fine": (100, 0.5), "quantize": (50, 0.25)}
_MIN_SIZE = {"fine": 20, "quantize": 10}
_LARGEST_NEEDED_SHARE = 1 / 16  # so that a tiny image can still have several classes
_PROBES_PER_CENTER = 8


class Counted(NamedTuple):
    """A frame's colours, and the pixels that a centre and a region need."""

    time: int
    white: float | None
    picture: Picture
    space: Space
    needed: float
    min_size: int


class _WholeSurvey(NamedTuple):
    frame: Frame
    grid: Grid
    places: np.ndarray

    def distinct(self, quantize: Quantize) -> DistinctColors:
        return quantize(self.frame, self.grid)

    def collect(self, pick: Callable[[Frame], np.ndarray]) -> np.ndarray:
        return pick(self.frame)


def count_colors(frame: Frame, grid: Grid, settings: Palette) -> Counted:
    """Count a whole frame that has valid pixels."""
    needed, min_size, sample = plan_search(frame, settings)
    probes = grid.positions(sample).astype(np.uint32)
    distinct, space, _ = feature_table(frame, _WholeSurvey(frame, grid, probes), settings)
    picture = Picture(distinct.table, distinct.weights, distinct.colors, grid.row, probes)
    return Counted(frame.time, frame.white, picture, space, needed, min_size)


def plan_search(frame: Frame | Mosaic, settings: Palette) -> tuple[float, int, np.ndarray]:
    """Return the pixels that a centre and a region need, and the flat positions of the probes."""
    total = frame.count_valid
    least, per_root = _NEEDED[settings.detail]
    needed = max(min(max(least, per_root * math.sqrt(total)), _LARGEST_NEEDED_SHARE * total), 1.0)
    min_size = settings.min_size
    if min_size is None:
        min_size = int(min(_MIN_SIZE.get(settings.detail, needed), needed))
    # The same probes in each frame are part of propagation; the original method draws anew.
    seed = settings.seed, 0 if settings.propagate else frame.time
    probes = sample_pixels(frame, math.ceil(_PROBES_PER_CENTER * total / needed), seed)
    return float(needed), min_size, probes
