"""Looks up and reorders region numbers, without the 64-bit copies that NumPy would make."""

import numpy as np

from napari_meanshift.kernels.jit import kernel, unsigned

u32 = np.uint32


@kernel
def look_up(table: np.ndarray, places: np.ndarray, back: int, out: np.ndarray) -> np.ndarray:
    """Fill the start of `out` with ``table[places - back]``, and return it."""
    for i in range(len(places)):
        out[i] = table[unsigned(places[i] - back)]
    return out


@kernel
def first_pixels(rows: np.ndarray, row_starts: np.ndarray, highest: int) -> np.ndarray:
    """Find where each region begins, if they are numbered in scan order. Region 0 gets -1."""
    firsts, seen = np.empty(highest + 2, np.int64), u32(0)
    firsts[0] = -1
    for line in range(len(rows)):
        for x in range(rows.shape[1]):
            firsts[seen + u32(1)] = row_starts[line] + x
            seen = max(seen, rows[line, x])
    return firsts[:-1]


@kernel
def ranked(values: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct `values` and each one's place among them, given their sorted `order`."""
    distinct, ranks, last = np.empty_like(values), np.empty(len(values), u32), unsigned(0)
    distinct[0] = values[order[0]]
    for i in order:
        last += unsigned(values[i] != distinct[last])
        distinct[last], ranks[i] = values[i], last
    return distinct[: last + unsigned(1)], ranks
