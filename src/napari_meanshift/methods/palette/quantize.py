"""Reduces a frame to its distinct colours after quantization."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.color import linear_light, luv_of_pixels
from napari_meanshift.kernels.color_table import BLOCK
from napari_meanshift.kernels.distinct import (
    append_levels,
    count_keys,
    levels_at,
    number_pixels,
    rank_keys,
    rgb_keys,
)
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.model.frames import Frame

_DIRECT_KEYS_PER_PIXEL = 16  # beyond this, clearing a direct table costs more than hashing


class Ladder(NamedTuple):
    """Level k of a channel holds the values from ``origin + k * step`` to the next level."""

    origin: np.ndarray
    step: np.ndarray
    levels: np.ndarray


class DistinctColors(NamedTuple):
    """A padded image of colour numbers, and each colour's values and pixels. 0 is masked.

    The colours are in an order that depends only on their values. `examples` has the flat position
    of a pixel of each.
    """

    colors: np.ndarray
    table: np.ndarray
    weights: np.ndarray
    examples: np.ndarray


Quantize = Callable[[Frame, Grid], DistinctColors]


def distinct_rgb(frame: Frame, grid: Grid, bits: int) -> DistinctColors:
    """Count the colours of a colour frame to `bits` a channel, and give them in Luv."""
    rgb = frame.values.reshape(-1, 3)
    if rgb.dtype != np.uint8 or frame.white != 255:
        full_scale = frame.white + 1 if frame.white and frame.white > 1 else 1.0
        with np.errstate(over="ignore"):  # masked pixels may hold anything
            rgb = np.fmin(np.fmax(rgb * np.float32(256 / full_scale), 0), 255).astype(np.uint8)
        rgb.flags.writeable = False
    keys = np.empty(len(rgb), np.uint32)
    rgb_keys(rgb.reshape(-1), _spread_bits(bits), keys)
    colors, examples, weights = _count(keys, 8**bits, frame, grid)
    luv = np.empty((3, len(examples)), np.float32)
    luv_of_pixels(rgb, examples, _quantized_light(bits), luv)
    return DistinctColors(colors, luv, weights, examples)


@cache
def _quantized_light(bits: int) -> np.ndarray:
    """Give each byte the linear light of the middle of its level."""
    middles = np.arange(256).reshape(2**bits, -1).mean(axis=1)
    return linear_light(np.repeat(middles, 256 >> bits) / 255)


@cache
def _spread_bits(bits: int) -> np.ndarray:
    level = np.arange(256, dtype=np.uint32) >> (8 - bits)
    return np.asarray(sum((level >> bit & 1) << 3 * bit for bit in range(bits)), np.uint32)


def distinct_levels(frame: Frame, grid: Grid, ladder: Ladder) -> DistinctColors:
    """Count the distinct combinations of levels in measurement channels."""
    values = frame.values.reshape(-1, frame.values.shape[-1])
    colors, examples, weights = _count(*_mixed_radix_keys(values, ladder), frame, grid)
    levels = np.empty((values.shape[1], len(examples)), np.float32)
    levels_at(values, examples, *ladder, levels)
    return DistinctColors(colors, levels, weights, examples)


def _count(
    keys: np.ndarray, highest: int, frame: Frame, grid: Grid
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the padded image of colour numbers, and a pixel and the weight of each colour."""
    if frame.valid is not None:
        keys *= frame.valid.reshape(-1)
    if keys.dtype != np.uint32 or highest > _DIRECT_KEYS_PER_PIXEL * len(keys):
        keys, highest = _ranked(keys, highest)
    color_of_key = np.zeros(highest + 1, np.uint32)
    weights = np.empty(min(highest, len(keys)) + 1 + BLOCK, np.float32)
    count = count_keys(keys, color_of_key, weights) + 1
    padded = count + -count % BLOCK
    weights[count:padded] = 0
    colors, examples = np.zeros(grid.size, np.uint32), np.zeros(padded, np.uint32)
    number_pixels(keys, color_of_key, grid, colors, examples)
    return colors, examples, weights[:padded]


def _mixed_radix_keys(values: np.ndarray, ladder: Ladder) -> tuple[np.ndarray, int]:
    fits_32_bits = np.log2(ladder.levels + 1).sum() < 32
    keys, highest = np.zeros(len(values), np.uint32 if fits_32_bits else np.uint64), 0
    for channel, count in enumerate(ladder.levels.tolist()):
        if (highest + 1) * (count + 1) > 2**64:
            ranks, highest = _ranked(keys, highest)
            keys = ranks.astype(np.uint64)
        append_levels(values, channel, ladder.origin[channel], ladder.step[channel], count, keys)
        highest = highest * (count + 1) + count
    return keys, highest


def _ranked(keys: np.ndarray, highest: int) -> tuple[np.ndarray, int]:
    most = min(highest, len(keys)) + 1
    slots = np.zeros(1 << (most * 3 // 2).bit_length(), np.uint32)
    arrivals, seen = np.empty(len(keys), np.uint32), np.empty(most, np.uint64)
    found = rank_keys(keys, slots, seen, arrivals)
    ranks = np.empty(found + 1, np.uint32)
    ranks[np.argsort(seen[: found + 1])] = np.arange(found + 1, dtype=np.uint32)
    return ranks[arrivals], found
