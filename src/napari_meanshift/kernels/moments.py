"""The moments of labelled regions, and the ellipsoids that they describe."""

import math

import numpy as np

from napari_meanshift.kernels.jit import inline, kernel, subroutine

MOMENTS = 10  # the sums of 1, z, y, x, zz, yy, xx, zy, zx and yx
PIXEL_VARIANCE = 1 / 12
_AS_IF_FLAT = 0.55  # two touching balls leave more empty than two discs do
_SECOND_MOMENTS = np.array([[4, 7, 8], [7, 5, 9], [8, 9, 6]])


def ellipsoids(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each region's ZYX centroid and covariance, taking its pixels for little cubes."""
    means = moments / np.maximum(moments[:, :1], 1)
    centers = np.ascontiguousarray(means[:, 1:4])
    covariances = means[:, _SECOND_MOMENTS] - centers[:, :, np.newaxis] * centers[:, np.newaxis]
    return centers, covariances + PIXEL_VARIANCE * np.eye(3)


def moved(moments: np.ndarray, shift: tuple[int, int, int]) -> np.ndarray:
    """Return the moments that regions have after a ZYX `shift`."""
    result, counts, sums = moments.copy(), moments[:, 0], moments[:, 1:4]
    result[:, 1:4] += np.outer(counts, shift)
    for i, j in zip(*np.triu_indices(3), strict=True):
        result[:, _SECOND_MOMENTS[i, j]] += shift[i] * sums[:, j] + shift[j] * result[:, 1 + i]
    return result


@inline
def add_run(sums: np.ndarray, z: float, y: float, start: int, end: int) -> None:
    """Add the pixels from `start` up to `end` of one row to a region's moments."""
    count, x = float(end - start), 0.5 * (start + end - 1)
    sums[0] += count
    sums[1] += count * z
    sums[2] += count * y
    sums[3] += count * x
    sums[4] += count * z * z
    sums[5] += count * y * y
    sums[6] += count * (x * x + (count * count - 1) * PIXEL_VARIANCE)
    sums[7] += count * z * y
    sums[8] += count * z * x
    sums[9] += count * y * x


@kernel
def region_moments(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the moments of labels below `count`, and their first and last ZYX indices."""
    depth, height, width = labels.shape
    moments, boxes = np.zeros((count, MOMENTS)), np.zeros((count, 2, 3), np.int64)
    for z in range(depth):
        for y in range(height):
            row, start = labels[z, y], 0
            for end in range(1, width + 1):
                if end < width and row[end] == row[start]:
                    continue
                label = row[start]
                if label != 0:
                    box, is_first = boxes[label], moments[label, 0] == 0
                    for axis, first, last in ((0, z, z), (1, y, y), (2, start, end - 1)):
                        box[0, axis] = first if is_first else min(box[0, axis], first)
                        box[1, axis] = max(box[1, axis], last)
                    add_run(moments[label], z, y, start, end)
                start = end
    return moments, boxes


@subroutine
def misfit(sums: np.ndarray, is_volume: bool) -> float:
    """Return how much of the ellipsoid with the same moments a region leaves empty.

    An ellipsoid gives 0, whatever its axes and the voxel's shape, and two touching discs or
    balls 0.1.
    """
    count = sums[0]
    z, y, x = sums[1] / count, sums[2] / count, sums[3] / count
    zz = sums[4] / count - z * z + PIXEL_VARIANCE
    yy = sums[5] / count - y * y + PIXEL_VARIANCE
    xx = sums[6] / count - x * x + PIXEL_VARIANCE
    zy, zx, yx = sums[7] / count - z * y, sums[8] / count - z * x, sums[9] / count - y * x
    flat = yy * xx - yx * yx
    if not is_volume:
        return 1 - count / (4 * math.pi * math.sqrt(flat))
    determinant = zz * flat - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    return _AS_IF_FLAT * (1 - count / (4 / 3 * math.pi * math.sqrt(125 * determinant)))


@kernel
def misfits(moments: np.ndarray, is_volume: bool) -> np.ndarray:
    """Give the `misfit` of each region, and 1 to those without pixels."""
    result = np.ones(len(moments))
    for region in range(len(moments)):
        if moments[region, 0] > 0:
            result[region] = misfit(moments[region], is_volume)
    return result
