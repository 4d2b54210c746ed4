"""Lets pixels climb to the modes of a height map, and finds the passes between the modes."""

import numpy as np

from napari_meanshift.kernels.jit import inline, kernel, unsigned

i32, f32 = np.int32, np.float32


@inline
def _challenge(flat: np.ndarray, first: int, records: np.ndarray, bests: np.ndarray) -> None:
    """Let the pixels from `first` on, which lie after all `bests`, take the records they beat."""
    values = flat[first:]
    for x in range(len(records)):
        value, record = values[x], records[x]
        # Written as choices, these would become masked stores, which are slow.
        bests[x] = max(bests[x], i32(i32(value > record) * i32(first + x)))
        records[x] = max(record, value)


@kernel
def climb(heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each pixel above zero the number of its mode; also return the modes' flat positions.

    A pixel steps to its highest neighbour, corners included, and among equals to the first.
    """
    depth, height, width = heights.shape
    flat = heights.ravel()
    labels = np.zeros(len(flat), i32)
    climbers, summits = np.empty(len(flat), i32), np.empty(len(flat) + 1, i32)
    records, bests = np.empty(width, f32), np.empty(width, i32)
    moving = modes = summits[0] = 0
    for z in range(depth):
        for y in range(height):
            start = (z * height + y) * width
            records[:], bests[:] = 0, 0
            for plane in range(max(z - 1, 0), min(z + 2, depth)):
                for line in range(max(y - 1, 0), min(y + 2, height)):
                    row = (plane * height + line) * width
                    _challenge(flat, row, records[1:], bests[1:])
                    _challenge(flat, row, records, bests)
                    _challenge(flat, row + 1, records[:-1], bests[:-1])
            for x in range(width):
                if flat[unsigned(start + x)] <= 0:
                    continue
                best = bests[x]
                if best == start + x:
                    modes += 1
                    labels[best], summits[modes] = modes, best
                else:
                    labels[unsigned(start + x)], climbers[moving] = -1 - best, start + x
                    moving += 1
    for first in climbers[:moving]:
        mode = labels[unsigned(first)]
        while mode < 0:
            mode = labels[unsigned(-1 - mode)]
        pixel = first
        while labels[unsigned(pixel)] < 0:
            labels[unsigned(pixel)], pixel = mode, -1 - labels[unsigned(pixel)]
    return labels.reshape(heights.shape), summits[: modes + 1].copy()


@kernel
def passes(labels: np.ndarray, heights: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """List the pairs of labels below `count` that share a face, and their highest crossings."""
    depth, height, width = labels.shape
    # Each label chains its pairs with higher labels. A row is the two labels and the next row.
    pairs, crossings = np.empty((labels.size * 3, 3), i32), np.empty(labels.size * 3, f32)
    latest = np.full(count, -1, i32)
    found = 0
    for z in range(depth):
        for y in range(height):
            for dz, dy, dx in ((1, 0, 0), (0, 1, 0), (0, 0, 1)):
                if z < dz or y < dy:
                    continue
                here, there = labels[z, y, dx:], labels[z - dz, y - dy]
                for x in range(width - dx):
                    if (here[x] == there[x]) | (here[x] == 0) | (there[x] == 0):
                        continue
                    low, high = min(here[x], there[x]), max(here[x], there[x])
                    pair = latest[low]
                    while pair >= 0 and pairs[pair, 1] != high:
                        pair = pairs[pair, 2]
                    if pair < 0:
                        pair, found = found, found + 1
                        pairs[pair, 0], pairs[pair, 1], pairs[pair, 2] = low, high, latest[low]
                        latest[low], crossings[pair] = pair, 0
                    level = min(heights[z, y, x + dx], heights[z - dz, y - dy, x])
                    crossings[pair] = max(crossings[pair], level)
    return pairs[:found, :2].copy(), crossings[:found].copy()
