"""Dissolves small regions of a class image into their neighbours.

Regions go in order of size, then of class. Two that tie have the same class, so they do not touch
and cannot affect each other: the outcome does not depend on the direction of the scan.
"""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.center_search import Picture
from napari_meanshift.kernels.color_table import squared_distance
from napari_meanshift.kernels.components import connect, find_root, link_equal
from napari_meanshift.kernels.jit import inline, kernel, unsigned

u16, u32 = np.uint16, np.uint32

_QUEUED = u32(0xFFFFFFFF)
_NO_CLASS = u16(0xFFFF)


class _Regions(NamedTuple):
    """A union-find forest. The pixels of a small region form a ring through its anchor."""

    classes: np.ndarray
    nodes: np.ndarray
    next_pixel: np.ndarray
    parents: np.ndarray
    sizes: np.ndarray
    anchors: np.ndarray


@kernel
def dissolve_small_regions(
    picture: Picture, centers: np.ndarray, steps: np.ndarray, min_size: int, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rewrite the padded `classes`; return each pixel's node and the forest of those nodes."""
    nodes, starts, parents = connect(link_equal(classes, steps), steps)
    sizes = np.zeros(len(parents), u32)
    for run in range(len(parents)):
        sizes[parents[run]] += starts[run + 1] - starts[run]
    regions = _Regions(classes, nodes, np.empty(len(classes), u32), parents, sizes, starts)

    # Lists of regions, by size and then by class. Run 0 is border, so 0 ends a list.
    first_of_size = np.zeros(min_size, u32)
    first_of_class = np.zeros(len(centers) + 1, u32)
    following = np.empty(len(parents), u32)
    next_pixel = regions.next_pixel
    for run in range(len(parents)):
        root, start, stop = parents[run], starts[run], starts[run + 1]
        if sizes[root] >= min_size or classes[start] == 0:
            continue
        for pixel in range(start, stop - u32(1)):
            next_pixel[pixel] = pixel + 1
        if root == run:
            next_pixel[stop - u32(1)] = start
            following[root], first_of_size[sizes[root]] = first_of_size[sizes[root]], root
        else:
            anchor = starts[root]
            next_pixel[stop - u32(1)], next_pixel[anchor] = next_pixel[anchor], start

    layer, targets = np.empty(min_size, u32), np.empty(min_size, u16)
    for size in range(1, min_size):
        region = first_of_size[size]
        if region == 0:
            continue
        while region != 0:
            after, own = following[region], classes[starts[region]]
            following[region], first_of_class[own] = first_of_class[own], region
            region = after
        for own in range(len(first_of_class)):
            region, first_of_class[own] = first_of_class[own], 0
            while region != 0:
                after, grown = following[region], sizes[region]
                if parents[region] == region and grown == size:
                    _peel(regions, region, picture, centers, steps, layer, targets)
                elif parents[region] == region and grown < min_size:
                    following[region], first_of_size[grown] = first_of_size[grown], region
                region = after
    return nodes, parents


@inline
def _peel(
    regions: _Regions,
    region: np.uint32,
    picture: Picture,
    centers: np.ndarray,
    steps: np.ndarray,
    queue: np.ndarray,
    targets: np.ndarray,
) -> None:
    """Hand a region's pixels to its neighbours, one contour at a time."""
    classes, nodes = regions.classes, regions.nodes
    pixel = regions.anchors[region]
    own, size = classes[pixel], np.int64(regions.sizes[region])
    contour = 0
    for _ in range(size):
        target = _closest_neighbor(classes, pixel, own, picture, centers, steps)
        queue[unsigned(contour)], targets[unsigned(contour)] = pixel, target
        contour += target != 0
        pixel = regions.next_pixel[pixel]

    done = 0
    while done < contour:
        for i in range(done, contour):
            _hand_over(regions, queue[unsigned(i)], targets[unsigned(i)], steps)
        if contour == size:
            break
        queued = contour
        for i in range(done, contour):
            for step in steps:
                for neighbor in (unsigned(queue[i] - step), unsigned(queue[i] + step)):
                    if classes[neighbor] == own and nodes[neighbor] != _QUEUED:
                        nodes[neighbor], queue[queued] = _QUEUED, neighbor
                        queued += 1
        for i in range(contour, queued):
            targets[i] = _closest_neighbor(classes, queue[i], own, picture, centers, steps)
        done, contour = contour, queued


@inline
def _closest_neighbor(
    classes: np.ndarray,
    pixel: np.uint32,
    own: np.uint16,
    picture: Picture,
    centers: np.ndarray,
    steps: np.ndarray,
) -> np.uint16:
    """Return the other class beside a pixel that is closest to it in colour, or 0 if none is."""
    lowest, highest = _NO_CLASS, u16(0)
    for step in steps:
        for neighbor in (unsigned(pixel - step), unsigned(pixel + step)):
            other = u16(classes[neighbor] * u16(classes[neighbor] != own))
            lowest, highest = min(lowest, u16(other - u16(1))), max(highest, other)
    if u16(lowest + u16(1)) == highest:
        return highest

    closest, record = u16(0), np.float32(np.inf)
    color = picture.colors[pixel]
    for step in steps:
        for neighbor in (unsigned(pixel - step), unsigned(pixel + step)):
            other = classes[neighbor]
            if other != own and other != 0 and other != closest:
                squared = squared_distance(picture.table, color, centers[unsigned(other - 1)])
                if squared < record or (squared == record and other < closest):
                    closest, record = other, squared
    return closest


@inline
def _hand_over(regions: _Regions, pixel: np.uint32, target: np.uint16, steps: np.ndarray) -> None:
    """Move a pixel to a class, and so join all of that class's regions that it touches."""
    classes, nodes, next_pixel, parents, sizes, anchors = regions
    root = u32(0)
    for step in steps:
        for neighbor in (unsigned(pixel - step), unsigned(pixel + step)):
            if classes[neighbor] != target:
                continue
            other = find_root(parents, nodes[neighbor])
            if root == 0:
                root = other
            elif other != root:
                if sizes[other] > sizes[root]:
                    root, other = other, root
                parents[other] = root
                sizes[root] += sizes[other]
                first, second = anchors[root], anchors[other]
                next_pixel[first], next_pixel[second] = next_pixel[second], next_pixel[first]
    classes[pixel], nodes[pixel] = target, root
    sizes[root] += u32(1)
    next_pixel[pixel], next_pixel[anchors[root]] = next_pixel[anchors[root]], pixel


@kernel
def number_regions(
    classes: np.ndarray, nodes: np.ndarray, parents: np.ndarray, pixels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Number from 1 the regions at `pixels`, in their order; also return each region's class."""
    number_of_root = np.zeros(len(parents), u32)
    numbers = np.empty(len(pixels), u32)
    class_of_region = np.zeros(len(pixels) + 1, u16)
    count = 0
    for i in range(len(pixels)):
        root = find_root(parents, nodes[pixels[i]])
        if number_of_root[root] == 0 and classes[pixels[i]] != 0:
            count += 1
            number_of_root[root], class_of_region[count] = count, classes[pixels[i]]
        numbers[i] = number_of_root[root]
    return numbers, class_of_region[: count + 1]
