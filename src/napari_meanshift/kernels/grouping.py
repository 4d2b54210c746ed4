"""Groups the pixels of filtered planes into regions, numbered from 1 in scan order."""

import numpy as np

from napari_meanshift.kernels.components import connect, find_root
from napari_meanshift.kernels.jit import inline, kernel, routine, unsigned
from napari_meanshift.kernels.planes import Layout, line_start
from napari_meanshift.kernels.window import ABSENT

f32, u8, u32 = np.float32, np.uint8, np.uint32

_FAR = f32(1e28)  # a squared gap that only ABSENT gives


@inline
def _squared_gaps(
    planes: np.ndarray, layout: Layout, line: int, axis: int, out: np.ndarray
) -> None:
    """Measure from each pixel of a row to the one before it along X (0), Y (1) or Z (2)."""
    start = line_start(layout, line)
    step = 1 if axis == 0 else layout.row if axis == 1 else layout.plane
    if (axis == 1 and line % layout.height == 0) or (axis == 2 and line < layout.height):
        out.fill(np.inf)
        return
    skipped = np.int64(axis == 0)
    out.fill(0)
    gaps = out[skipped:]
    for at in range(start + skipped, start + layout.row, layout.channel):
        here, before = planes[at:], planes[at - step :]
        for x in range(len(gaps)):
            gaps[x] += (here[x] - before[x]) * (here[x] - before[x])
    if axis == 0:
        out[0] = np.inf


@kernel
def link_similar(
    planes: np.ndarray, layout: Layout, threshold: float, lines: tuple[int, int], links: np.ndarray
) -> None:
    """Set a bit of `links` for each axis along which a pixel is within `threshold` of the last."""
    gaps, limit = np.empty(layout.width, f32), f32(min(threshold * threshold, _FAR))
    for line in range(lines[0], lines[1]):
        row = links[line * layout.width :]
        for axis in range(3 if layout.depth > 1 else 2):
            _squared_gaps(planes, layout, line, axis, gaps)
            for x in range(layout.width):
                row[x] |= u8(1 << axis) if gaps[x] < limit else u8(0)


@kernel
def label_linked(
    planes: np.ndarray, layout: Layout, links: np.ndarray, steps: tuple[int, ...]
) -> tuple[np.ndarray, int]:
    """Return the flat image of connected components, and their number."""
    runs, _, roots = connect(links, steps)
    return runs, _number_roots(planes, layout, roots, runs)


@routine
def _number_roots(planes: np.ndarray, layout: Layout, roots: np.ndarray, nodes: np.ndarray) -> int:
    """Replace each pixel's node by a number for its root, or by 0 if it is masked."""
    numbers, count = np.zeros(len(roots), u32), u32(0)
    for line in range(layout.depth * layout.height):
        values, row = planes[line_start(layout, line) :], nodes[line * layout.width :]
        for x in range(layout.width):
            root = roots[row[x]]
            if numbers[root] == 0 and values[x] != ABSENT:
                count = u32(count + u32(1))
                numbers[root] = count
            row[x] = numbers[root]
    return np.int64(count)


@kernel
def pixel_edges(planes: np.ndarray, layout: Layout, edges: np.ndarray) -> int:
    """List each pair of face neighbours as its squared gap's bits above 3 * pixel + axis."""
    gaps, count = np.empty(layout.width, f32), unsigned(0)
    for line in range(layout.depth * layout.height):
        values = planes[line_start(layout, line) :]
        for axis in range(3 if layout.depth > 1 else 2):
            _squared_gaps(planes, layout, line, axis, gaps)
            for x in range(layout.width):
                name = unsigned(3 * (line * layout.width + x) + axis)
                edges[count] = unsigned(f32(gaps[x]).view(u32)) << unsigned(32) | name
                count += unsigned((gaps[x] < _FAR) & (values[x] != ABSENT))
    return np.int64(count)


@kernel
def label_adaptively(
    planes: np.ndarray, layout: Layout, edges: np.ndarray, scale: float
) -> tuple[np.ndarray, int]:
    """Apply Felzenszwalb and Huttenlocher's rule to sorted `pixel_edges`.

    Two regions join across a gap below each one's largest inner gap plus `scale` over its size.
    """
    pixels = layout.depth * layout.height * layout.width
    steps = (1, layout.width, layout.width * layout.height)
    parents, sizes, limits = np.empty(pixels, u32), np.empty(pixels, u32), np.empty(pixels, f32)
    for pixel in range(pixels):
        parents[pixel], sizes[pixel], limits[pixel] = pixel, 1, scale
    for edge in edges:
        pixel, axis = divmod(np.int64(u32(edge)), 3)
        first, second = find_root(parents, u32(pixel)), find_root(parents, u32(pixel - steps[axis]))
        gap = np.sqrt(u32(edge >> unsigned(32)).view(f32))
        if first != second and gap < min(limits[first], limits[second]):
            root, child = (first, second) if sizes[first] >= sizes[second] else (second, first)
            parents[child] = root
            sizes[root] += sizes[child]
            limits[root] = gap + scale / sizes[root]
    nodes = sizes  # no longer needed
    for pixel in range(pixels):
        parents[pixel] = nodes[pixel] = find_root(parents, u32(pixel))
    return nodes, _number_roots(planes, layout, parents, nodes)


@kernel
def region_sums(
    planes: np.ndarray,
    layout: Layout,
    channels: tuple[int, ...],
    labels: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to each region's row of `sums` its pixel count and then its values."""
    for line in range(layout.depth * layout.height):
        start, row = line_start(layout, line), labels[line * layout.width :]
        for x in range(layout.width):
            sums[row[x], 0] += 1
            for channel in range(len(channels)):
                sums[row[x], channel + 1] += planes[unsigned(start + channels[channel] + x)]
