"""The exact Euclidean distance transform, one axis at a time."""

import numpy as np

from napari_meanshift.kernels.jit import kernel, unsigned

FAR = np.float32(1e18)  # finite, and so is its square


@kernel
def distances_across(marked: np.ndarray, side: float) -> np.ndarray:
    """Give the squared distance to the nearest marked pixel along the first of two axes."""
    distances, step = np.empty(marked.shape, np.float32), np.float32(side)
    ahead = np.full(marked.shape[1], FAR)
    for row in range(len(marked)):
        for x in range(len(ahead)):
            ahead[x] = np.float32(0) if marked[row, x] else ahead[x] + step
            distances[row, x] = ahead[x]
    for row in range(len(marked) - 1, -1, -1):
        for x in range(len(ahead)):
            ahead[x] = min(distances[row, x], ahead[x] + step)
            distances[row, x] = ahead[x] * ahead[x]
    return distances


@kernel
def spread_along(squared: np.ndarray, side: float) -> None:
    """Extend squared distances along each row, as the lower envelope of their parabolas."""
    width, one = squared.shape[1], unsigned(1)
    places, heights, starts = np.empty(width), np.empty(width), np.empty(width + 1)
    for row in squared:
        count = unsigned(0)
        for x in range(width):
            if row[x] >= FAR:
                continue
            place, start = x * side, 0.0
            while count > 0:
                last = count - one
                gap = place - places[last]
                start = place + 0.5 * ((row[x] - heights[last]) / gap - gap)
                if start > starts[last]:
                    break
                count, start = last, 0.0
            places[count], heights[count], starts[count] = place, row[x], start
            count += one
        starts[count], lowest = FAR, unsigned(0)
        for x in range(width if count > 0 else 0):
            while starts[lowest + one] < x * side:
                lowest += one
            row[x] = (x * side - places[lowest]) ** 2 + heights[lowest]
