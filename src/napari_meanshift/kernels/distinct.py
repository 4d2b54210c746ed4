"""Quantizes pixels to keys, and counts the distinct keys. Key 0 and colour 0 mean masked."""

import numpy as np

from napari_meanshift.kernels.grid import Grid, row_start
from napari_meanshift.kernels.jit import inline, kernel, unsigned

u32 = np.uint32
_STRIDE = 32
_CACHED_PIXELS = 256  # scattered ones, whose other channels are then still at hand
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def rgb_keys(rgb: np.ndarray, spread_bits: np.ndarray, keys: np.ndarray) -> None:
    """Interleave the bits of flat 8-bit RGB, so that colours close in order are close in hue."""
    for i in range(len(keys)):
        red, green, blue = rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2]
        keys[i] = 4 * spread_bits[green] + 2 * spread_bits[red] + spread_bits[blue] + 1


@inline
def _level(value: float, origin: float, levels_per_unit: float, top: float) -> np.int32:
    level = (value - origin) * levels_per_unit
    level = max(0.0, level)  # also catches NaN, at pixels that are masked later
    return np.int32(min(top, level))


@kernel
def append_levels(
    values: np.ndarray, channel: int, origin: float, step: float, count: int, keys: np.ndarray
) -> None:
    """Append one channel's level to each key, as a digit from 1 to `count`."""
    for i in range(len(keys)):
        level = _level(values[i, unsigned(channel)], origin, 1 / step, count - 1.0)
        keys[i] = keys[i] * unsigned(count + 1) + unsigned(level + 1)


@kernel
def levels_at(
    values: np.ndarray,
    pixels: np.ndarray,
    origin: np.ndarray,
    step: np.ndarray,
    counts: np.ndarray,
    levels: np.ndarray,
) -> None:
    """Fill one row of `levels` for each channel of the chosen pixels."""
    for first in range(0, len(pixels), _CACHED_PIXELS):
        for channel in range(values.shape[1]):
            start, per_unit, top = origin[channel], 1 / step[channel], counts[channel] - 1.0
            for i in range(first, min(first + _CACHED_PIXELS, len(pixels))):
                value = values[pixels[unsigned(i)], channel]
                levels[channel, unsigned(i)] = _level(value, start, per_unit, top)


@kernel
def rank_keys(keys: np.ndarray, slots: np.ndarray, seen: np.ndarray, ranks: np.ndarray) -> int:
    """Replace keys too sparse for a direct table by ranks from 1, and return the highest.

    `slots` is a zeroed hash table: a power of two long, and longer than `keys`.
    """
    found = 0
    seen[0] = 0
    last = unsigned(len(slots) - 1)
    for i in range(len(keys)):
        key = unsigned(keys[i])
        slot = ((key ^ (key >> unsigned(29))) * _GOLDEN >> unsigned(32)) & last
        while slots[slot] != 0 and seen[slots[slot]] != key:
            slot = (slot + unsigned(1)) & last
        if slots[slot] == 0 and key != 0:
            found += 1
            slots[slot] = found
            seen[found] = key
        ranks[i] = slots[slot]
    return found


@kernel
def count_keys(keys: np.ndarray, tally: np.ndarray, weights: np.ndarray) -> int:
    """Give the distinct keys numbers from 1, in order, and return how many there are.

    `tally` starts as zeros and ends as each key's number. `weights` gets each number's pixels.
    """
    for key in keys:
        tally[key] += u32(1)
    tally[0] = 0
    found = unsigned(1)
    for start in range(0, len(tally), _STRIDE):
        stretch = tally[start : start + _STRIDE]
        occupied = u32(0)
        for i in range(len(stretch)):
            occupied = u32(occupied | stretch[i])
        for i in range(len(stretch) if occupied else 0):
            pixels = stretch[i]
            weights[found] = pixels
            stretch[i] = found * unsigned(pixels != 0)
            found += unsigned(pixels != 0)
    weights[0] = 0
    return int(found) - 1


@kernel
def number_pixels(
    keys: np.ndarray, color_of_key: np.ndarray, grid: Grid, colors: np.ndarray, examples: np.ndarray
) -> None:
    """Write each pixel's colour number into the padded `colors`, and a pixel of each colour."""
    for line in range(grid.depth * grid.height):
        first = line * grid.width
        row_keys, row = keys[first : first + grid.width], colors[row_start(grid, line) :]
        for x in range(grid.width):
            color = color_of_key[row_keys[x]]
            row[x], examples[color] = color, first + x
