"""Moves pixels into and out of the filter's planes on a card, one thread a pixel.

Every array is flat. `space` has each channel's origin, and then each one's bandwidth.
"""

from functools import cache
from typing import Any

import numpy as np

from napari_meanshift.kernels.color import luv_from_linear, srgb_from_luv
from napari_meanshift.kernels.cuda_jit import cuda, for_card
from napari_meanshift.kernels.planes import Layout, feature_of, light_at, line_start, value_of
from napari_meanshift.kernels.window import ABSENT

f32 = np.float32

# These are set for each kernel that is made.
CHANNELS, IS_LUV = 1, False


@cache
def clearing_kernel() -> Any:
    """Return the kernel that makes padding of all the planes."""
    return for_card(_clear)


@cache
def loading_kernel(channels: int, is_luv: bool) -> Any:
    """Return the kernel that turns values into features."""
    return for_card(_load, CHANNELS=channels, IS_LUV=is_luv)


@cache
def unloading_kernel(channels: int, is_luv: bool) -> Any:
    """Return the kernel that turns features into values."""
    return for_card(_unload, CHANNELS=channels, IS_LUV=is_luv)


def home_of(layout: Layout, pixel: int) -> int:
    """Return where a pixel's first channel lies in the planes."""
    return line_start(layout, pixel // layout.width) + pixel % layout.width


def _clear(planes: np.ndarray) -> None:
    for at in range(cuda.grid(1), len(planes), cuda.gridsize(1)):
        planes[at] = ABSENT


def _load(
    values: np.ndarray,
    valid: np.ndarray,
    is_masked: int,
    space: np.ndarray,
    light: np.ndarray,
    per_value: float,
    layout: Layout,
    planes: np.ndarray,
) -> None:
    """Load the valid pixels. A colour's `light` lies at its value times `per_value`."""
    point = cuda.local.array(CHANNELS, f32)
    for pixel in range(cuda.grid(1), layout.depth * layout.height * layout.width, cuda.gridsize(1)):
        if is_masked and not valid[pixel]:
            continue
        home, at = home_of(layout, pixel), pixel * CHANNELS
        for channel in range(CHANNELS):
            scale = per_value if IS_LUV else 1 / space[CHANNELS + channel]
            point[channel] = feature_of(values[at + channel], space[channel], scale)
        if IS_LUV:
            for channel in range(3):
                point[channel] = light_at(light, point[channel])
            luv_from_linear(point[0:1], point[1:2], point[2:3])
            for channel in range(3):
                point[channel] *= f32(1 / space[3 + channel])
        for channel in range(CHANNELS):
            planes[home + channel * layout.channel] = point[channel]


def _unload(
    planes: np.ndarray,
    layout: Layout,
    values: np.ndarray,
    space: np.ndarray,
    white: np.float32,
    results: np.ndarray,
    per_pixel: int,
) -> None:
    """Fill `results`, which has room `per_pixel` for alpha too. Masked pixels keep their values."""
    point = cuda.local.array(CHANNELS, f32)
    for pixel in range(cuda.grid(1), layout.depth * layout.height * layout.width, cuda.gridsize(1)):
        home = home_of(layout, pixel)
        if planes[home] == ABSENT:
            for channel in range(CHANNELS):
                point[channel] = values[pixel * CHANNELS + channel]
        else:
            for channel in range(CHANNELS):
                feature = planes[home + channel * layout.channel]
                point[channel] = value_of(feature, space[channel], space[CHANNELS + channel])
            if IS_LUV:
                srgb_from_luv(point[0:1], point[1:2], point[2:3], white)
        for channel in range(CHANNELS):
            results[pixel * per_pixel + channel] = point[channel]
