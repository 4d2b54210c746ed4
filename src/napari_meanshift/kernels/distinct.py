"""Quantizes pixels to keys, and counts the distinct keys. Key 0 and colour 0 mean masked."""

import numpy as np

from napari_meanshift.kernels.grid import Grid
from napari_meanshift.kernels.jit import inline, kernel, unsigned

u32 = np.uint32
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def rgb_keys(rgb: np.ndarray, bits: int, keys: np.ndarray) -> None:
    """Pack the top `bits` of flat 8-bit RGB."""
    kept, dropped = u32(bits & 15), u32((8 - bits) & 7)  # the masks let LLVM shift 32-bit lanes
    for i in range(len(keys)):
        red, green, blue = rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2]
        key = u32(u32(red >> dropped) << kept) | u32(green >> dropped)
        keys[i] = (u32(u32(key) << kept) | u32(blue >> dropped)) + u32(1)


@inline
def _level(value: float, origin: float, levels_per_unit: float, top: float) -> np.int32:
    level = (value - origin) * levels_per_unit
    level = level if level > 0.0 else 0.0  # also catches NaN, at pixels that are masked later
    return np.int32(level if level < top else top)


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
    count: np.ndarray,
    levels: np.ndarray,
) -> None:
    """Fill one row of `levels` for each channel of the chosen pixels."""
    for channel in range(values.shape[1]):
        start, levels_per_unit, top = origin[channel], 1 / step[channel], count[channel] - 1.0
        for i in range(len(pixels)):
            levels[channel, i] = _level(values[pixels[i], channel], start, levels_per_unit, top)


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
def count_keys(
    keys: np.ndarray,
    grid: Grid,
    color_of_key: np.ndarray,
    colors: np.ndarray,
    counts: np.ndarray,
    first_pixels: np.ndarray,
) -> int:
    """Number the distinct keys from 1 into the padded `colors`, and return how many there are.

    `color_of_key`, `colors` and `counts` start as zeros.
    """
    found = u32(0)
    pixel = unsigned(0)
    for z in range(grid.depth):
        for y in range(grid.height):
            start = grid.margin + z * grid.plane + y * grid.row
            row = colors[start : start + grid.width]
            for x in range(grid.width):
                key = keys[pixel]
                color = color_of_key[key]
                # Without a branch: new colours come too irregularly to predict.
                is_new = u32((color == 0) & (key != 0))
                first_pixels[found + u32(1)] = pixel
                found = u32(found + is_new)
                color = u32(color + found * is_new)
                color_of_key[key] = color
                counts[color] += u32(1)
                row[x] = color
                pixel += unsigned(1)
    first_pixels[0] = counts[0] = 0
    return int(found)
