"""Resolves the filter's settings against the data."""

import math
from typing import Any, NamedTuple

import numpy as np

from napari_meanshift.kernels.color import linear_light, luv_of_pixels
from napari_meanshift.kernels.window import Window
from napari_meanshift.methods.sampling import channel_statistics, sample_pixels
from napari_meanshift.methods.smoothing.planes import ValueSpace
from napari_meanshift.methods.smoothing.sweeps import window_of
from napari_meanshift.model.distances import as_value_distance, per_channel
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.settings import Smoothing

_COLOR_SAMPLE = 2048
_LUV_NOISE = 100.0  # Luv units for noise as large as the whole sRGB range
_LEAST_LUV_BANDWIDTH = 1.0
_FLAT_KERNEL_WIDTH = 2.5  # a flat window must be this much wider to smooth as much


class Defaults(NamedTuple):
    """Automatic bandwidths: in pixels, and as shares of the values' deviation and noise.

    Luv has a meaning of its own, so there the estimate may be taken halfway to `usual_luv`.
    """

    plane: float = 5.0
    volume: float = 3.0
    per_deviation: float = 0.13
    per_noise: float = 1.5
    usual_luv: float | None = None


class Plan(NamedTuple):
    """Everything that the filter needs to know about a frame, and what it chose itself."""

    window: Window
    space: ValueSpace
    resolved: dict[str, Any]


class Planner:
    """Chooses bandwidths once, from the first frame that has any contrast, and keeps them."""

    def __init__(self, settings: Smoothing, image: Image, defaults: Defaults) -> None:
        self._settings, self._defaults = settings, defaults
        self._is_luv = image.is_color and settings.color_space == "luv"
        self._channels = len(image.value_names)
        self._resolved: dict[str, Any] = {}
        length = settings.spatial_bandwidth
        if length is None:
            length = defaults.volume if image.size("Z") > 1 else defaults.plane
            self._resolved["spatial_bandwidth"] = length
        along_axes = tuple(image.in_pixels(length) / side for side in image.voxel_shape)
        self._window = window_of(settings, along_axes, image.shape_of("ZYX"))
        given = settings.range_bandwidth
        self._bandwidths = (
            None if given is None else per_channel(given, self._channels, "range_bandwidth")
        )

    def plan(self, frame: Frame | Mosaic) -> Plan:
        """Take the next frame."""
        origin = np.zeros(self._channels)
        if frame.count_valid > 0:
            if frame.white is None:
                # Values near zero keep their precision in float32, whatever the offset.
                sample = np.sort(_sample(frame, 64), axis=0)
                origin = sample[(len(sample) - 1) // 2].astype(np.float64)
            if self._bandwidths is None and (estimate := self._estimate(frame)).any():
                self._bandwidths = np.where(estimate > 0, estimate, estimate.max())
                self._resolved["range_bandwidth"] = as_value_distance(self._bandwidths)
        bandwidths = np.ones(self._channels) if self._bandwidths is None else self._bandwidths
        if self._settings.range_bandwidth is not None and frame.count_valid > 0:
            gaps = np.ones(3) if self._is_luv else _least_gaps(frame)
            bandwidths = np.where(gaps > 0, _representable(bandwidths, gaps), bandwidths)
        return Plan(
            self._window, ValueSpace(origin, bandwidths, self._is_luv), dict(self._resolved)
        )

    def _estimate(self, frame: Frame | Mosaic) -> np.ndarray:
        statistics = channel_statistics(frame)
        deviation, noise = statistics.deviation, statistics.noise
        extremes = statistics.greatest - statistics.least
        if not extremes.any():
            return np.zeros(self._channels)
        least = np.where(deviation > 0, 0, extremes / 32)
        if self._is_luv and frame.white is not None:
            deviation = np.full(3, math.sqrt(_luv_sample(frame).var(axis=1).sum()))
            noise = np.full(3, noise.mean() * _LUV_NOISE / frame.white)
            least = np.full(3, _LEAST_LUV_BANDWIDTH)
        elif frame.white is not None:
            deviation, noise = np.full(3, np.linalg.norm(deviation)), np.full(3, noise.mean())
        else:
            varying = math.sqrt(np.count_nonzero(extremes))
            deviation, noise = deviation * varying, noise * math.sqrt(varying)
        wanted = np.max(
            [self._defaults.per_deviation * deviation, self._defaults.per_noise * noise, least],
            axis=0,
        )
        if self._is_luv and self._defaults.usual_luv:
            wanted = np.sqrt(wanted * self._defaults.usual_luv)
        return np.asarray(wanted * (1 if self._settings.kernel == "normal" else _FLAT_KERNEL_WIDTH))


def _sample(frame: Frame | Mosaic, count: int) -> np.ndarray:
    return frame.values_at(sample_pixels(frame, count, (0,)))


def _least_gaps(frame: Frame | Mosaic) -> np.ndarray:
    """Find the smallest difference among some values of each channel, or 0 if it is constant."""
    gaps = np.diff(np.sort(_sample(frame, 64), axis=0).astype(np.float64), axis=0)
    least = gaps.min(axis=0, where=gaps > 0, initial=np.inf)
    if not np.isfinite(least).all():
        least = np.fmin(least, np.ptp(frame.extremes, axis=0))
    return np.asarray(least)


def _representable(bandwidths: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Replace bandwidths that would lose the values in float32 by ones that smooth alike."""
    with np.errstate(over="ignore"):
        return np.asarray(np.clip(bandwidths, gaps * 1e-6, gaps * 1e20))


def _luv_sample(frame: Frame | Mosaic) -> np.ndarray:
    rgb = np.clip(_sample(frame, _COLOR_SAMPLE) * (255 / (frame.white or 1)), 0, 255).round()
    rgb = rgb.astype(np.uint8)
    rgb.flags.writeable = False
    luv = np.empty((3, len(rgb)), np.float32)
    luv_of_pixels(
        rgb, np.arange(len(rgb), dtype=np.uint32), linear_light(np.arange(256) / 255), luv
    )
    return luv
