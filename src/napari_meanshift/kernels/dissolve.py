"""Dissolves small regions of a class image into their neighbours.

Regions go in order of size, then of class. Two that tie have the same class, so they do not touch
and cannot affect each other: the outcome does not depend on the direction of the scan. Ties are
peeled as one batch, in short loops with few branches, so that their cache misses overlap.
Lists are filled without branches: each candidate is stored, and the count grows if it is wanted.

A box cut from a larger image has the class UNKNOWN along its cut sides. A region that touches that
class when its turn comes takes it too. All other pixels end just as in the whole image: a region
there is never smaller than its known part, so its turn cannot have come sooner.
"""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.color_table import Picture, squared_distance
from napari_meanshift.kernels.components import connect, find_root, link_equal
from napari_meanshift.kernels.jit import (
    choose,
    inline,
    kernel,
    lean_kernel,
    pasted,
    subroutine,
    unsigned,
)

u16, u32 = np.uint16, np.uint32

UNKNOWN = u16(0xFFFF)
_QUEUED = u32(0xFFFFFFFF)
_INFINITELY_FAR = np.uint64(0x7F800000 << 32)
_CHUNK = 256

_Palette = tuple[np.ndarray, np.ndarray, np.ndarray]  # a table, its image, and the centres


class _Forest(NamedTuple):
    """Each pixel's node in a union-find. A small region's pixels form a ring through its anchor."""

    nodes: np.ndarray
    next_pixel: np.ndarray
    parents: np.ndarray
    sizes: np.ndarray
    anchors: np.ndarray


def dissolve_small_regions(
    picture: Picture,
    centers: np.ndarray,
    steps: tuple[int, ...],
    min_size: int,
    classes: np.ndarray,
    is_cut: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Rewrite the padded `classes`; return each pixel's node and the forest of those nodes.

    Row k of `centers` belongs to class k, and row 0 is infinite. UNKNOWN needs `is_cut`.
    """
    nodes, starts, parents = connect(link_equal(classes, steps), steps)
    sizes, small = np.zeros(len(parents), u32), np.empty(len(parents), u32)
    forest = _Forest(nodes, np.empty(len(classes), u32), parents, sizes, starts)
    count, small_pixels = _find_small_regions(forest, classes, min_size, small)
    room = small_pixels + min_size  # gathering may overshoot by one region
    lists = (np.empty(length, u32) for length in (count, count, len(centers) + 1, room, room))
    scratch = (*lists, np.empty(_CHUNK * 2 * len(steps), np.uint64))
    palette = picture.table, picture.colors, centers.copy()
    _dissolve(palette, steps, min_size, classes, is_cut, forest, small[:count], scratch)
    return nodes, parents


@lean_kernel
def _dissolve(
    palette: _Palette,
    steps: tuple[int, ...],
    min_size: int,
    classes: np.ndarray,
    is_cut: bool,
    forest: _Forest,
    small: np.ndarray,
    scratch: tuple[np.ndarray, ...],
) -> None:
    due, by_class, bounds, pixels, heirs, bridges = scratch
    centers, sizes, starts, left = palette[2], forest.sizes, forest.anchors, len(small)
    size = np.int64(1)  # a literal would compile the callees twice
    while size < min_size:
        left, count, next_size = _select(sizes, size, min_size, small[:left], due)
        _sort_by_class(classes, starts, due[:count], by_class, bounds)
        for own in range(1, len(centers) if count else 0):
            gathered = _gather(forest, size, by_class[bounds[own - 1] : bounds[own]], pixels)
            if is_cut:
                gathered = _spread_unknown(classes, steps, size, pixels[:gathered])
            if gathered > 0:
                kept, centers[own, 0] = centers[own, 0], np.inf  # so that it is no heir
                _peel(palette, steps, classes, forest, pixels[:gathered], heirs, bridges)
                centers[own, 0] = kept
        size = size + 1 if count else next_size


@lean_kernel
def _find_small_regions(
    forest: _Forest, classes: np.ndarray, min_size: int, small: np.ndarray
) -> tuple[int, int]:
    """Fill in sizes and rings; list the `small` regions, and count them and their pixels."""
    _, next_pixel, parents, sizes, starts = forest
    for run in range(len(parents)):
        sizes[parents[run]] += starts[run + 1] - starts[run]
    runs = count = pixels = unsigned(0)
    for run in range(len(parents)):
        small[runs] = run
        own = classes[starts[run]]
        runs += unsigned((sizes[parents[run]] < min_size) & (own != 0) & (own != UNKNOWN))
    for pixel in range(len(next_pixel) if runs else 0):
        next_pixel[pixel] = pixel + 1
    for i in range(runs):
        run = small[i]
        next_pixel[starts[run + u32(1)] - u32(1)] = starts[run]  # closes the run into a ring
        _splice(next_pixel, starts[run], starts[parents[run]])
        small[count] = run
        count += unsigned(parents[run] == run)
        pixels += unsigned(sizes[run])
    return np.int64(count), np.int64(pixels)


@subroutine
def _select(
    sizes: np.ndarray, size: int, min_size: int, small: np.ndarray, due: np.ndarray
) -> tuple[int, int, int]:
    """Keep in `small` the regions from `size` up, and copy those of just that size to `due`.

    Returns the two counts and the smallest size that is left.
    """
    left = count = unsigned(0)
    smallest = min_size
    for i in range(len(small)):
        region = small[i]
        small[left] = due[count] = region
        left += unsigned((size <= sizes[region]) & (sizes[region] < min_size))
        count += unsigned(sizes[region] == size)
        smallest = min(smallest, sizes[region] + min_size * (sizes[region] < size))
    return np.int64(left), np.int64(count), smallest


@subroutine
def _sort_by_class(
    classes: np.ndarray, anchors: np.ndarray, regions: np.ndarray, out: np.ndarray, ends: np.ndarray
) -> None:
    ends.fill(0)
    for i in range(len(regions)):
        ends[classes[anchors[regions[i]]] + u16(1)] += u32(1)
    for own in range(1, len(ends)):
        ends[own] += ends[own - 1]
    for i in range(len(regions)):
        own = classes[anchors[regions[i]]]
        out[ends[own]] = regions[i]
        ends[own] += u32(1)


@subroutine
def _gather(forest: _Forest, size: int, regions: np.ndarray, pixels: np.ndarray) -> int:
    """List the pixels of those regions that have not grown or merged since they were selected."""
    count = unsigned(0)
    for i in range(len(regions)):
        pixel = forest.anchors[regions[i]]
        for j in range(size):
            pixels[count + unsigned(j)], pixel = pixel, forest.next_pixel[pixel]
        count += unsigned(size * (forest.sizes[regions[i]] == size))
    return np.int64(count)


@subroutine
def _spread_unknown(
    classes: np.ndarray, steps: tuple[int, ...], size: int, pixels: np.ndarray
) -> int:
    """Of the regions listed in `pixels`, make those that touch UNKNOWN so, and keep the others."""
    count = unsigned(0)
    for start in range(0, len(pixels), size):
        touches = False
        for i in range(size):
            pixel = pixels[count + unsigned(i)] = pixels[unsigned(start + i)]
            for step in steps:
                before, after = classes[unsigned(pixel - step)], classes[unsigned(pixel + step)]
                touches |= (before == UNKNOWN) | (after == UNKNOWN)
        for i in range(size if touches else 0):
            classes[pixels[count + unsigned(i)]] = UNKNOWN
        count += unsigned(0 if touches else size)
    return np.int64(count)


@pasted
def _peel(
    palette: _Palette,
    steps: tuple[int, ...],
    classes: np.ndarray,
    forest: _Forest,
    pixels: np.ndarray,
    heirs: np.ndarray,
    bridges: np.ndarray,
) -> None:
    """Hand `pixels` of one class, whose centre is infinite, to their neighbours by contours."""
    nodes, own = forest.nodes, classes[pixels[0]]
    done, queued = 0, len(pixels)
    while done < queued:
        contour = pixels[done:queued]
        _choose_heirs(palette, steps, classes, contour, heirs)
        count = unsigned(0)
        for i in range(len(contour)):  # the pixels with an heir go to the front
            heir = heirs[i]
            contour[count], contour[i], heirs[count] = contour[i], contour[count], heir
            count += unsigned(heir != 0)
        for start in range(0, np.int64(count), _CHUNK):
            chunk = contour[start : min(start + _CHUNK, np.int64(count))]
            _hand_over(forest, classes, steps, chunk, heirs[start:], bridges)
        done += np.int64(count)
        if queued == len(pixels) and queued - done <= count:
            continue  # few are left, so trying them all again is quicker than finding the contour
        queued = done  # the next contour is whatever touches this one
        for pixel in contour[:count]:
            for step in steps:
                for neighbor in (unsigned(pixel - step), unsigned(pixel + step)):
                    if (classes[neighbor] == own) & (nodes[neighbor] != _QUEUED):
                        nodes[neighbor], pixels[queued] = _QUEUED, neighbor
                        queued += 1


@subroutine
def _choose_heirs(
    palette: _Palette,
    steps: tuple[int, ...],
    classes: np.ndarray,
    pixels: np.ndarray,
    heirs: np.ndarray,
) -> None:
    """Find the neighbour whose class is closest to each pixel in colour, or 0 if there is none."""
    # A constant channel count unrolls the innermost loop, which halves the cost.
    if len(palette[0]) == 3:
        _choose_among(palette, steps, classes, pixels, heirs, np.int64(3))
    elif len(palette[0]) == 1:
        _choose_among(palette, steps, classes, pixels, heirs, np.int64(1))
    else:
        _choose_among(palette, steps, classes, pixels, heirs, len(palette[0]))


@inline
def _choose_among(
    palette: _Palette,
    steps: tuple[int, ...],
    classes: np.ndarray,
    pixels: np.ndarray,
    heirs: np.ndarray,
    channels: int,
) -> None:
    table, colors, centers = palette
    for i in range(len(pixels)):
        best, heir, color = _INFINITELY_FAR, unsigned(0), colors[pixels[i]]
        for step in steps:
            for neighbor in (unsigned(pixels[i] - step), unsigned(pixels[i] + step)):
                other = classes[neighbor]
                squared = squared_distance(table, color, centers, other, channels)
                # Positive floats sort as their bits do, and the class below them breaks ties.
                bits = unsigned(np.float32(squared).view(u32))
                choice = bits << unsigned(32) | unsigned(other)
                heir, best = (
                    choose(choice < best, neighbor, heir),
                    choose(choice < best, choice, best),
                )
        heirs[i] = heir


@subroutine
def _hand_over(
    forest: _Forest,
    classes: np.ndarray,
    steps: tuple[int, ...],
    pixels: np.ndarray,
    heirs: np.ndarray,
    bridges: np.ndarray,
) -> None:
    """Move pixels to their heirs' regions, and join the regions that they then bridge."""
    nodes, next_pixel, parents, sizes, anchors = forest
    for i in range(len(pixels)):
        nodes[pixels[i]] = parents[parents[nodes[heirs[i]]]]
        classes[pixels[i]] = classes[heirs[i]]
    for i in range(len(pixels)):
        pixel = pixels[i]
        root = nodes[pixel]
        if parents[root] != root:
            root = nodes[pixel] = find_root(parents, root)
        sizes[root] += u32(1)
        next_pixel[pixel], next_pixel[anchors[root]] = next_pixel[anchors[root]], pixel

    count = unsigned(0)
    for i in range(len(pixels)):
        root, alike = nodes[pixels[i]], classes[pixels[i]]
        for step in steps:
            for neighbor in (unsigned(pixels[i] - step), unsigned(pixels[i] + step)):
                other = parents[choose(classes[neighbor] == alike, nodes[neighbor], root)]
                bridges[count] = unsigned(root) << unsigned(32) | unsigned(other)
                count += unsigned(other != root)

    for i in range(count):
        first = find_root(parents, u32(bridges[i] >> unsigned(32)))
        second = find_root(parents, u32(bridges[i]))
        root = choose(sizes[first] >= sizes[second], first, second)
        child = u32(first ^ second ^ root)  # the other one, or the root if they are already joined
        parents[child] = root
        sizes[child], sizes[root] = 0, sizes[root] + sizes[child] * u32(child != root)
        _splice(next_pixel, anchors[root], anchors[child])


@inline
def _splice(next_pixel: np.ndarray, one: np.uint32, other: np.uint32) -> None:
    """Make one ring of two. A pixel spliced to itself changes nothing."""
    next_pixel[one], next_pixel[other] = next_pixel[other], next_pixel[one]


@kernel
def number_regions(
    classes: np.ndarray, nodes: np.ndarray, parents: np.ndarray, pixels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the regions at `pixels` numbers from 1, in order; also return each region's class."""
    number_of_root = np.zeros(len(parents), u32)
    numbers = np.empty(len(pixels), u32)
    class_of_region = np.empty(len(pixels) + 1, u16)
    count = class_of_region[0] = 0
    for i in range(len(pixels)):
        root = find_root(parents, nodes[pixels[i]])
        if number_of_root[root] == 0 and classes[pixels[i]] != 0:
            count += 1
            number_of_root[root], class_of_region[count] = count, classes[pixels[i]]
        numbers[i] = number_of_root[root]
    return numbers, class_of_region[: count + 1]
