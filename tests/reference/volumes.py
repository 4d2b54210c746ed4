"""Slow, obvious versions of the kernels that Objects uses."""

import itertools

import numpy as np
from scipy import ndimage


def shifted(volume, offset):
    """Give each pixel the value at an offset from it, or the nearest there is."""
    indices = [
        np.clip(np.arange(n) + o, 0, n - 1) for n, o in zip(volume.shape, offset, strict=True)
    ]
    return volume[np.ix_(*indices)]


def block_means(volume, factors):
    shape = [-(-n // f) for n, f in zip(volume.shape, factors, strict=True)]
    means = np.empty(shape)
    for index in np.ndindex(*shape):
        block = tuple(slice(i * f, (i + 1) * f) for i, f in zip(index, factors, strict=True))
        means[index] = volume[block].mean()
    return means


def enlarge(coarse, factors, shape):
    places = [(i + 0.5) / f - 0.5 for i, f in zip(np.indices(shape), factors, strict=True)]
    return ndimage.map_coordinates(coarse.astype(float), places, order=1, mode="nearest")


def summit_of(heights, pixel):
    while True:
        ranges = [
            range(max(p - 1, 0), min(p + 2, n)) for p, n in zip(pixel, heights.shape, strict=True)
        ]
        best = max(itertools.product(*ranges), key=lambda other: heights[other])
        if best == pixel:
            return int(np.ravel_multi_index(pixel, heights.shape))
        pixel = best


def passes(labels, heights):
    found = {}
    for pixel, axis in itertools.product(np.ndindex(labels.shape), range(3)):
        other = tuple(p + (i == axis) for i, p in enumerate(pixel))
        if other[axis] < labels.shape[axis] and 0 != labels[pixel] != labels[other] != 0:
            pair = tuple(sorted((labels[pixel], labels[other])))
            found[pair] = max(found.get(pair, 0), min(heights[pixel], heights[other]))
    return found


def piece_sizes_by_level(levels):
    """Count, for each size, the thresholds and pieces that give it."""
    sizes = []
    for level in range(1, levels.max() + 1):
        sizes += np.bincount(ndimage.label(levels >= level)[0].ravel())[1:].tolist()
    return np.bincount(sizes)


def fill_holes(inside, largest):
    pieces, _ = ndimage.label(np.pad(~inside, 1, constant_values=True))
    small = np.bincount(pieces.ravel()) <= largest
    small[pieces[0, 0]] = False
    return inside | small[pieces][1:-1, 1:-1]
