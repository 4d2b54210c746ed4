"""Finds the round shapes among the pieces that every threshold cuts from a plane."""

import numpy as np

from napari_meanshift.kernels.components import find_root
from napari_meanshift.kernels.jit import kernel, routine
from napari_meanshift.kernels.moments import MOMENTS, add_run, misfit

u32 = np.uint32


@routine
def _note(
    sums: np.ndarray,
    span: np.ndarray,
    level: int,
    sizes: tuple[float, float],
    shapes: np.ndarray,
    count: int,
) -> int:
    """Record a piece that is about to change at `level`. Its `span` is its peak and last level."""
    if span[1] > level and sizes[0] <= sums[0] <= sizes[1]:
        row = shapes[count]
        row[0], row[1], row[2], row[3], row[4] = (
            sums[0],
            misfit(sums, False),
            span[0],
            span[1],
            level,
        )
        count += 1
    span[1] = level
    return count


@kernel
def threshold_shapes(
    levels: np.ndarray, order: np.ndarray, sizes: tuple[float, float]
) -> np.ndarray:
    """Lower a threshold through a plane of `levels`, whose pixels above 0 are in falling `order`.

    Each connected piece within the range of `sizes` gives a row: its size, its misfit, its peak,
    the level at which it formed, and the level at which it changed.
    """
    height, width = levels.shape
    pieces = np.zeros((height + 2, width + 2), u32)
    parents, spans = np.zeros(len(order) + 1, u32), np.empty((len(order) + 1, 2), np.int64)
    moments, shapes = np.empty((len(order) + 1, MOMENTS)), np.empty((len(order), 5))
    made = count = 0
    for pixel in order:
        y, x = divmod(u32(pixel), u32(width))
        level, own = levels[y, x], u32(0)
        for piece in (
            pieces[y, x + 1],
            pieces[y + 1, x],
            pieces[y + 1, x + 2],
            pieces[y + 2, x + 1],
        ):
            root = find_root(parents, piece)
            if root == 0 or root == own:
                continue
            if spans[root, 1] > level:
                count = _note(moments[root], spans[root], level, sizes, shapes, count)
            if own == 0:
                own = root
            else:
                parents[root], spans[own, 0] = own, max(spans[own, 0], spans[root, 0])
                for k in range(MOMENTS):
                    moments[own, k] += moments[root, k]
        if own == 0:
            made += 1
            own, parents[made] = u32(made), made
            moments[own], spans[own] = 0, level
        pieces[y + 1, x + 1] = own
        add_run(moments[own], 0.0, float(y), np.int64(x), np.int64(x) + 1)
    for piece in range(1, made + 1):
        if parents[piece] == piece:
            count = _note(moments[piece], spans[piece], 0, sizes, shapes, count)
    return shapes[:count].copy()
