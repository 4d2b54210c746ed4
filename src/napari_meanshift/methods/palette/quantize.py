"""Reduces a frame to its distinct colours after quantization."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.distinct import (
    append_levels,
    count_keys,
    levels_at,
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
    count: np.ndarray


class DistinctColors(NamedTuple):
    """A padded image of colour numbers, and each colour's levels and pixels. 0 is masked."""

    colors: np.ndarray
    levels: np.ndarray
    weights: np.ndarray


def distinct_colors(frame: Frame, grid: Grid, ladder: Ladder) -> DistinctColors:
    """Quantize a frame and count its colours."""
    values = frame.values.reshape(-1, frame.values.shape[-1])
    if frame.white is not None and values.dtype == np.uint8:
        bits = int(ladder.count[0]).bit_length() - 1
        keys, highest = np.empty(len(values), np.uint32), 8**bits
        rgb_keys(values.reshape(-1), bits, keys)
    else:
        keys, highest = _mixed_radix_keys(values, ladder)
    if frame.valid is not None:
        keys *= frame.valid.reshape(-1)
    if keys.dtype != np.uint32 or highest > _DIRECT_KEYS_PER_PIXEL * len(keys):
        keys, highest = _ranked(keys, highest)

    most = min(highest, len(keys)) + 2
    colors = np.zeros(grid.size, np.uint32)
    counts, first_pixels = np.zeros(most, np.uint32), np.empty(most, np.uint32)
    color_of_key = np.zeros(highest + 1, np.uint32)
    found = count_keys(keys, grid, color_of_key, colors, counts, first_pixels) + 1
    levels = np.empty((values.shape[1], found), np.uint16)
    levels_at(values, first_pixels[:found], *ladder, levels)
    return DistinctColors(colors, levels, counts[:found].astype(np.float32))


def _mixed_radix_keys(values: np.ndarray, ladder: Ladder) -> tuple[np.ndarray, int]:
    fits_32_bits = np.log2(ladder.count + 1).sum() < 32
    keys, highest = np.zeros(len(values), np.uint32 if fits_32_bits else np.uint64), 0
    for channel, count in enumerate(ladder.count.tolist()):
        if (highest + 1) * (count + 1) > 2**64:
            ranks, highest = _ranked(keys, highest)
            keys = ranks.astype(np.uint64)
        append_levels(values, channel, ladder.origin[channel], ladder.step[channel], count, keys)
        highest = highest * (count + 1) + count
    return keys, highest


def _ranked(keys: np.ndarray, highest: int) -> tuple[np.ndarray, int]:
    most = min(highest, len(keys)) + 1
    slots = np.zeros(1 << (most * 3 // 2).bit_length(), np.uint32)
    ranks = np.empty(len(keys), np.uint32)
    return ranks, rank_keys(keys, slots, np.empty(most, np.uint64), ranks)
