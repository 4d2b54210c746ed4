"""Runs, overlaps and links between ZYX label images, pixel by pixel. Region 0 is masked."""

from collections import Counter
from itertools import groupby

import numpy as np


def runs(labels):
    rows = labels.reshape(-1, labels.shape[-1]).tolist()
    lengths, values = zip(
        *((len(list(g)), v) for row in rows for v, g in groupby(row)), strict=True
    )
    return np.cumsum(lengths).astype(np.uint32), np.array(values, np.uint32)


def overlaps(first, second):
    return Counter(zip(first.ravel().tolist(), second.ravel().tolist(), strict=True))


def centroid(labels, region):
    return np.argwhere(labels == region).mean(axis=0)


def link_overlapping(pairs, old, new, old_classes, new_classes, across_classes):
    """Take (old, new, pixels) rows in order, and return the ancestor of each linked region."""
    ancestors = {}
    for before, after, shared in pairs:
        free = before and after and after not in ancestors and before not in ancestors.values()
        in_place = shared > ((old == before) | (new == after)).sum() / 2
        if free and (old_classes[before] == new_classes[after] or (across_classes and in_place)):
            ancestors[after] = before
    return ancestors


def link_jumps(old, new, unlinked, voxel, flat):
    """`old` and `new` are each (classes, sizes, centroids). Returns ancestors, as above."""
    claims = {}
    for after in unlinked:
        kind, size, here = (column[after] for column in new)
        width = (size * voxel[1]) ** (1 / 2) if flat else (size * voxel[0] * voxel[1]) ** (1 / 3)
        options = [(2 * width, 0)]
        for before in unlinked:
            old_kind, old_size, there = (column[before] for column in old)
            if old_kind == kind and max(old_size, size) <= 1.5 * min(old_size, size):
                options.append((np.linalg.norm((here - there) * voxel), before))
        distance, before = min(options)
        claims.setdefault(before, []).append((distance, after))
    return {min(rivals)[1]: before for before, rivals in claims.items() if before}
