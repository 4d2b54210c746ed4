"""The measures by their definitions, pixel by pixel."""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist


def gce(first, second):
    def error(a, b):
        pixels = zip(a.ravel(), b.ravel(), strict=True)
        return np.mean([((a == i) & (b != j)).sum() / (a == i).sum() for i, j in pixels])

    return min(error(first, second), error(second, first))


def covering(labels, reference):
    total = 0
    for segment in (reference == j for j in np.unique(reference)):
        regions = (labels == i for i in np.unique(labels))
        total += segment.sum() * max((r & segment).sum() / (r | segment).sum() for r in regions)
    return total / labels.size


def bde(first, second, sides):
    def points(labels):
        cross = ndimage.generate_binary_structure(labels.ndim, 1)
        highest = ndimage.maximum_filter(labels, footprint=cross)
        return np.argwhere(highest != ndimage.minimum_filter(labels, footprint=cross)) * sides

    distances = cdist(points(first), points(second))
    return (distances.min(axis=0).mean() + distances.min(axis=1).mean()) / 2


def elongation(region):
    left, erosions = region, 0
    while left.any():
        left, erosions = ndimage.binary_erosion(left), erosions + 1
    return region.sum() / (2 * erosions) ** region.ndim


def cells(shape, count, seed):
    """Label each pixel by the nearest of `count` random points, from 0."""
    points = np.random.default_rng(seed).random((count, len(shape))) * shape
    pixels = np.indices(shape).reshape(len(shape), -1).T
    return cdist(pixels, points).argmin(axis=1).reshape(shape)
