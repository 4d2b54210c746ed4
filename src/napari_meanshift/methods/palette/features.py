"""Places a frame's distinct colours in a space whose unit is the search radius."""

import math
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.color_table import total_variance
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.methods.palette.quantize import (
    DistinctColors,
    Ladder,
    distinct_levels,
    distinct_rgb,
)
from napari_meanshift.methods.sampling import ChannelStatistics, channel_statistics
from napari_meanshift.model.distances import per_channel
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.settings import Palette

_RADIUS_PER_DEVIATION = {"coarse": 0.4, "fine": 0.3, "quantize": 0.2}
_LEAST_LUV_RADIUS = 2.0  # about one just-noticeable difference
_LUV_RANGE = 256.0
_SQUARED_LUV_TOLERANCE = 0.1
_SQUARED_TOLERANCE = 0.01  # in radii; levels lie up to half a radius apart
_MOST_RADII_PER_RANGE = 32
_MOST_LEVELS_EACH_WAY = 2**20  # float32 features then still tell levels apart
_RADIUS_LEEWAY = 2.0**17  # a radius further than this factor from the range is lost in float32
_OFF_TIES = 0.4993  # integer data on a level's very edge would round by its gain and offset


class Space(NamedTuple):
    """A feature f stands for ``origin + f * radius``, in Luv or else in the data's units.

    Measurement channels have `statistics`, and colour has a mean `lightness`.
    """

    origin: np.ndarray
    radius: np.ndarray
    squared_tolerance: float
    statistics: ChannelStatistics | None = None
    lightness: float = 0.0

    def to_features(self, values: np.ndarray) -> np.ndarray:
        """Convert points, one in each row."""
        return np.asarray((values - self.origin) / self.radius, np.float32)

    def to_values(self, features: np.ndarray) -> np.ndarray:
        """Convert points back."""
        return np.asarray(self.origin + features * self.radius)


def feature_table(frame: Frame, grid: Grid, settings: Palette) -> tuple[DistinctColors, Space]:
    """Return a frame's distinct colours, with their features as the table, and the space."""
    if frame.white is None:
        return _measurement_table(frame, grid, settings)
    distinct = distinct_rgb(frame, grid, settings.bits)
    table, given = distinct.table, settings.radius
    if given is None:
        deviation = math.sqrt(total_variance(table, distinct.weights))
        given = max(_RADIUS_PER_DEVIATION[settings.detail] * deviation, _LEAST_LUV_RADIUS)
    radius = _representable(per_channel(given, 3, "radius"), _LUV_RANGE)
    lightness = float((table[0] * distinct.weights).sum() / distinct.weights.sum())
    table *= (1 / radius).astype(np.float32)[:, np.newaxis]
    tolerance = _SQUARED_LUV_TOLERANCE / radius[0] ** 2
    return distinct, Space(np.zeros(3), radius, tolerance, lightness=lightness)


def _measurement_table(frame: Frame, grid: Grid, settings: Palette) -> tuple[DistinctColors, Space]:
    statistics = channel_statistics(frame)
    low, span = statistics.low, statistics.high - statistics.low
    scale = _scale(frame, statistics)
    if settings.radius is None:
        radius = _automatic_radius(statistics, scale, settings)
    else:
        radius = per_channel(settings.radius, len(low), "radius")
        radius = np.where(scale > 0, _representable(radius, scale), radius)

    # The bits span the robust range. Rarer values get further levels, so nothing is clipped.
    widest = _MOST_RADII_PER_RANGE * radius
    step = np.where(span > 0, np.minimum(span, widest), widest) / (2**settings.bits - 1)
    extent = np.array((low - statistics.least, statistics.greatest - low))
    below, above = np.ceil(np.minimum(extent, _MOST_LEVELS_EACH_WAY * step) / step)
    ladder = Ladder(low - (below + _OFF_TIES) * step, step, (below + above + 1).astype(np.int64))
    distinct = distinct_levels(frame, grid, ladder)
    table = distinct.table
    table -= below.astype(np.float32)[:, np.newaxis]
    table *= (step / radius).astype(np.float32)[:, np.newaxis]
    return distinct, Space(low, radius, _SQUARED_TOLERANCE, statistics)


def _scale(frame: Frame, statistics: ChannelStatistics) -> np.ndarray:
    """Give each channel's robust range or, if it is flat but for a few pixels, their contrast."""
    scale = statistics.high - statistics.low
    for channel in np.flatnonzero((scale == 0) & (statistics.greatest > statistics.least)):
        values, flat = frame.values[..., channel], statistics.low[channel]
        odd = values != flat if frame.valid is None else (values != flat) & frame.valid
        scale[channel] = np.quantile(np.abs(values[odd] - flat), 0.5, method="lower")
    return np.asarray(scale)


def _representable(radius: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    return np.asarray(np.clip(radius, scale / _RADIUS_LEEWAY, scale * _RADIUS_LEEWAY))


def _automatic_radius(
    statistics: ChannelStatistics, scale: np.ndarray, settings: Palette
) -> np.ndarray:
    """Apply the paper's rule to channels of equal variance, but never split the noise."""
    root_channels = math.sqrt(int(np.count_nonzero(statistics.deviation)) or 1)
    radius = np.maximum(
        _RADIUS_PER_DEVIATION[settings.detail] * root_channels * statistics.deviation,
        (root_channels + 1) * statistics.noise,
    )
    return np.where(radius > 0, radius, np.where(scale > 0, scale / _MOST_RADII_PER_RANGE, 1.0))
