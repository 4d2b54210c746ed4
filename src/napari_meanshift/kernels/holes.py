"""Fills the small holes of a binary image."""

import numpy as np

from napari_meanshift.kernels.components import connect, link_equal
from napari_meanshift.kernels.jit import kernel


@kernel
def fill_holes(outside: np.ndarray, steps: tuple[int, ...], largest: float) -> None:
    """Clear pieces of up to `largest` ones from a Grid whose border is all ones, and stays so."""
    _, starts, roots = connect(link_equal(outside, steps), steps)
    sizes = np.zeros(len(roots), np.int64)
    for run in range(len(roots)):
        sizes[roots[run]] += starts[run + 1] - starts[run]
    beyond = roots[len(roots) - 1]
    for run in range(len(roots)):
        if sizes[roots[run]] <= largest and roots[run] != beyond:
            outside[starts[run] : starts[run + 1]] = 0
