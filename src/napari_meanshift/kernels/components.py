"""Connected components on a padded grid, as a union-find forest over runs along X."""

import numpy as np

from napari_meanshift.kernels.grid import Grid, row_start
from napari_meanshift.kernels.jit import inline, kernel, pasted, unsigned

u8, u32 = np.uint8, np.uint32


@inline
def find_root(parents: np.ndarray, node: np.uint32) -> np.uint32:
    """Return the root of a node's tree, halving the path to it."""
    node = parents[node]
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def link_equal(classes: np.ndarray, steps: tuple[int, ...]) -> np.ndarray:
    """Set bit k where a pixel has the same class as the one `steps[k]` before it."""
    links = np.zeros(len(classes), u8)
    for axis in range(len(steps)):
        here, before, linked = classes[steps[axis] :], classes, links[steps[axis] :]
        bit = u8(1 << axis)
        zeros_join = axis == 0  # masked pixels form runs, but need not form regions
        for i in range(len(here)):
            linked[i] |= bit if (here[i] == before[i]) & ((here[i] != 0) | zeros_join) else u8(0)
    return links


@kernel
def connect(links: np.ndarray, steps: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Join linked pixels.

    Returns each pixel's run; where each run starts, and then the grid's end; and each run's root,
    which is the first run of its component.
    """
    runs = np.empty(len(links), u32)
    starts = np.empty(len(links) + 1, u32)
    count = unsigned(0)
    for pixel in range(len(links)):
        starts[count] = pixel
        count += unsigned(~links[pixel] & 1)
        runs[pixel] = count - unsigned(1)
    starts[count] = len(links)

    roots = np.empty(count, u32)
    for run in range(len(roots)):
        roots[run] = run
    for axis in range(1, len(steps)):
        _join_across(links, axis, steps[axis], runs, roots)
    for run in range(len(roots)):
        roots[run] = roots[roots[run]]
    return runs, starts[: len(roots) + 1], roots


@pasted
def _join_across(
    links: np.ndarray, axis: int, step: int, runs: np.ndarray, parents: np.ndarray
) -> None:
    block = 2048
    needed, pixels = np.empty(block, u8), np.empty(block, u32)
    bit = u8(1 << axis)
    for start in range(step, len(links), block):
        here, left, across = links[start : start + block], links[start - 1 :], links[start - step :]
        for i in range(len(here)):
            # The pixel to the left has already joined the same two runs, unless one begins here.
            repeated = ((here[i] & across[i] & 1) != 0) & ((left[i] & bit) != 0)
            needed[i] = ((here[i] & bit) != 0) & (not repeated)
        count = unsigned(0)
        for i in range(len(here)):
            pixels[count] = start + i
            count += unsigned(needed[i])
        for pixel in pixels[:count]:
            first = find_root(parents, runs[unsigned(pixel - step)])
            second = find_root(parents, runs[pixel])
            parents[max(first, second)] = min(first, second)


@kernel
def encode_runs(padded: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Return where each run of equal values ends in the bare image, and its last padded pixel."""
    ends = np.empty(grid.depth * grid.height * grid.width, u32)
    last_pixels = np.empty(len(ends), u32)
    count = unsigned(0)
    for line in range(grid.depth * grid.height):
        start = row_start(grid, line)
        row, first = padded[start : start + grid.width], count
        for x in range(1, grid.width):
            ends[count] = x
            count += unsigned(row[x] != row[x - 1])
        ends[count] = grid.width
        count += unsigned(1)
        for run in range(first, count):
            last_pixels[run] = start + ends[run] - 1
            ends[run] += line * grid.width
    return ends[:count].copy(), last_pixels[:count]
