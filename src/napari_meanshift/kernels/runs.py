"""Label images held as runs along X: painting, measuring and overlapping them."""

import numpy as np

from napari_meanshift.kernels.jit import kernel, unsigned

u32 = np.uint32
_STORE = 16


@kernel
def paint_runs(ends: np.ndarray, regions: np.ndarray, values: np.ndarray, flat: np.ndarray) -> None:
    """Write each region's value over its pixels."""
    start, safe_end = unsigned(0), len(flat) - _STORE
    for run in range(len(ends)):
        value, end = values[regions[run]], unsigned(ends[run])
        if ends[run] <= safe_end:
            # Most runs are short. Whole vectors spill into the next run, which overwrites them.
            while start < end:
                for i in range(_STORE):
                    flat[start + unsigned(i)] = value
                start += unsigned(_STORE)
        else:
            for pixel in range(start, end):
                flat[pixel] = value
        start = end


@kernel
def sizes_and_centroids(
    ends: np.ndarray, regions: np.ndarray, count: int, height: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Measure regions 0 to `count` - 1. Centroids are ZYX."""
    sizes, centroids = np.zeros(count), np.zeros((count, 3))
    start = row_start = y = z = 0
    for run in range(len(ends)):
        region, end = regions[run], np.int64(ends[run])
        length = float(end - start)
        sizes[region] += length
        centroids[region, 0] += length * z
        centroids[region, 1] += length * y
        centroids[region, 2] += length * (0.5 * (start + end - 1) - row_start)
        start = end
        if end - row_start == width:
            row_start, y = end, y + 1
            if y == height:
                y, z = 0, z + 1
    for region in range(count):
        for axis in range(3):
            centroids[region, axis] /= max(sizes[region], 1.0)
    return sizes, centroids


@kernel
def overlaps(
    first_ends: np.ndarray,
    first_regions: np.ndarray,
    first_count: int,
    second_ends: np.ndarray,
    second_regions: np.ndarray,
    second_count: int,
) -> np.ndarray:
    """List each pair of regions that share pixels, as rows of (first, second, pixels)."""
    # Pieces common to both, chained by their second region. Piece 0 ends a chain.
    pieces = np.empty((len(first_ends) + len(second_ends) + 1, 3), u32)
    last_piece = np.zeros(second_count, u32)
    i = j = count = unsigned(0)
    start = u32(0)
    while i < unsigned(len(first_ends)):
        first_end, second_end, second = first_ends[i], second_ends[j], second_regions[j]
        end = min(first_end, second_end)
        count += unsigned(1)
        pieces[count, 0], pieces[count, 1] = first_regions[i], end - start
        pieces[count, 2], last_piece[second] = last_piece[second], count
        i += unsigned(first_end <= second_end)
        j += unsigned(second_end <= first_end)
        start = end

    pairs = np.empty((np.int64(count) + 1, 3), u32)
    shared = np.zeros(first_count, u32)
    found = unsigned(0)
    for second in range(second_count):
        piece, begun = last_piece[second], found
        while piece != 0:
            first = pieces[piece, 0]
            pairs[found, 0] = first
            found += unsigned(shared[first] == 0)
            shared[first] += pieces[piece, 1]
            piece = pieces[piece, 2]
        for pair in range(begun, found):
            first = pairs[pair, 0]
            pairs[pair, 1], pairs[pair, 2], shared[first] = second, shared[first], 0
    return pairs[:found]
