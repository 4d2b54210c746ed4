"""Places a frame's distinct colours in a space whose unit is the search radius."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from napari_meanshift.kernels.color_table import total_variance
from napari_meanshift.methods.palette.quantize import (
    DistinctColors,
    Ladder,
    Quantize,
    distinct_levels,
    distinct_rgb,
)
from napari_meanshift.methods.sampling import ChannelStatistics, channel_statistics
from napari_meanshift.model.distances import per_channel
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.settings import Palette

_RADIUS_PER_DEVIATION = {"coarse": 0.4, "fine": 0.3, "quantize": 0.2}
_LEAST_LUV_RADIUS = 2.0  # about one just-noticeable difference
_LUV_RANGE = 256.0
_NOISE_PROBES = 512
_ALONG_ROW = np.array([[-1], [0], [1]])
_SQUARED_LUV_TOLERANCE = 0.1
_SQUARED_TOLERANCE = 0.01  # in radii; levels lie up to half a radius apart
_MOST_RADII_PER_RANGE = 32
_MOST_LEVELS_EACH_WAY = 2**20  # float32 features then still tell levels apart
_RADIUS_LEEWAY = 2.0**17  # a radius further than this factor from the range is lost in float32
_FARTHEST = 1e15  # in radii; an earlier frame's centre may be too far for float32 to square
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
        features = (values - self.origin) / self.radius
        return np.asarray(features.clip(-_FARTHEST, _FARTHEST), np.float32)

    def to_values(self, features: np.ndarray) -> np.ndarray:
        """Convert points back."""
        return np.asarray(self.origin + features * self.radius)


class Coding(NamedTuple):
    """How any part of a frame is quantized, and how its levels or Luv then become features."""

    quantize: Quantize
    offset: np.ndarray
    factor: np.ndarray

    def place(self, distinct: DistinctColors) -> DistinctColors:
        """Overwrite the table of what `quantize` gave with features."""
        table = distinct.table
        table -= self.offset.astype(np.float32)[:, np.newaxis]
        table *= self.factor.astype(np.float32)[:, np.newaxis]
        return distinct


class Survey(Protocol):
    """Looks at all pixels of a frame, whether it is whole or in tiles."""

    @property
    def places(self) -> np.ndarray:
        """Where the probes lie in the image of colours."""

    def distinct(self, quantize: Quantize) -> DistinctColors:
        """Count the colours. Their image need only cover the probes and what touches them."""

    def collect(self, pick: Callable[[Frame], np.ndarray]) -> np.ndarray:
        """Join what is picked from each part, in any order."""


def feature_table(
    frame: Frame | Mosaic, survey: Survey, settings: Palette
) -> tuple[DistinctColors, Space, Coding]:
    """Return a frame's distinct colours, with their features as the table, and how it was made."""
    if frame.white is None:
        space, coding = _measurement_space(channel_statistics(frame), survey, settings)
        distinct = survey.distinct(coding.quantize)
    else:
        quantize = partial(distinct_rgb, bits=settings.bits)
        distinct = survey.distinct(quantize)
        space = _color_space(distinct, survey.places, settings)
        coding = Coding(quantize, space.origin, 1 / space.radius)
    return coding.place(distinct), space, coding


def _color_space(distinct: DistinctColors, probes: np.ndarray, settings: Palette) -> Space:
    luv, weights, given = distinct.table, distinct.weights, settings.radius
    if given is None:
        by_rule = _RADIUS_PER_DEVIATION[settings.detail] * math.sqrt(total_variance(luv, weights))
        given = max(by_rule, _noise_gap(distinct, probes[:_NOISE_PROBES]), _LEAST_LUV_RADIUS)
    radius = _representable(per_channel(given, 3, "radius"), _LUV_RANGE)
    lightness = float((luv[0] * weights).sum() / weights.sum())
    return Space(np.zeros(3), radius, _SQUARED_LUV_TOLERANCE / radius[0] ** 2, lightness=lightness)


def _noise_gap(distinct: DistinctColors, probes: np.ndarray) -> float:
    """Give the median distance between pixels one or two apart. A pattern has one of them small."""
    colors = distinct.colors.take(probes + _ALONG_ROW)
    luv = distinct.table.take(colors.compress(colors.all(axis=0), axis=1), axis=1)
    squares = np.sort(np.square(luv[:, 1:] - luv[:, :1]).sum(axis=0))
    return math.sqrt(squares[:, (squares.shape[1] - 1) // 2].min()) if squares.size else 0.0


def _measurement_space(
    statistics: ChannelStatistics, survey: Survey, settings: Palette
) -> tuple[Space, Coding]:
    low, span = statistics.low, statistics.high - statistics.low
    scale = _scale(survey, statistics)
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
    coding = Coding(partial(distinct_levels, ladder=ladder), below, step / radius)
    return Space(low, radius, _SQUARED_TOLERANCE, statistics), coding


def _scale(survey: Survey, statistics: ChannelStatistics) -> np.ndarray:
    """Give each channel's robust range or, if it is flat but for a few pixels, their contrast."""
    scale = statistics.high - statistics.low
    for channel in np.flatnonzero((scale == 0) & (statistics.greatest > statistics.least)):
        contrasts = survey.collect(partial(_contrasts, int(channel), statistics.low[channel]))
        scale[channel] = np.quantile(contrasts, 0.5, method="lower")
    return np.asarray(scale)


def _contrasts(channel: int, flat: np.float64, frame: Frame) -> np.ndarray:
    values = frame.values[..., channel]
    odd = values != flat if frame.valid is None else (values != flat) & frame.valid
    return np.asarray(np.abs(values[odd] - flat))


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
