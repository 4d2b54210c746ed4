"""Groupings and region measures, pixel by pixel."""

import itertools

import numpy as np


def faces(valid):
    """Yield each pair of valid face neighbours."""
    for after in map(tuple, np.argwhere(valid)):
        for axis in reversed(range(valid.ndim)):
            before = tuple(index - (k == axis) for k, index in enumerate(after))
            if before[axis] >= 0 and valid[before]:
                yield before, after, axis


def singles(valid):
    return np.cumsum(valid).reshape(valid.shape) * valid


def components(values, valid, threshold):
    labels = singles(valid)
    for before, after, _ in faces(valid):
        if np.linalg.norm(values[before] - values[after]) < threshold:
            labels[labels == labels[after]] = labels[before]
    return labels


def felzenszwalb_huttenlocher(values, valid, scale):
    labels = singles(valid)
    inner = dict.fromkeys(labels.ravel().tolist(), 0.0)
    gaps = [(np.linalg.norm(values[a] - values[b]), a, b) for a, b, _ in faces(valid)]
    for gap, *pixels in sorted(gaps):
        one, other = (labels[pixel] for pixel in pixels)
        if one != other and all(gap < inner[r] + scale / np.sum(labels == r) for r in (one, other)):
            labels[labels == other], inner[one] = one, gap
    return labels


def without_small(labels, values, min_size):
    """In rounds, all small regions at once join their neighbour of closest mean."""
    labels = labels.copy()
    while True:
        means = {r: values[labels == r].mean(axis=0) for r in np.unique(labels)}
        neighbors = {}
        for before, after, _ in faces(labels > 0):
            for one, other in itertools.permutations((labels[before], labels[after])):
                if one != other and np.sum(labels == one) < min_size:
                    neighbors.setdefault(one, set()).add(other)
        if not neighbors:
            return labels
        earlier = labels.copy()
        for one, others in neighbors.items():
            other = min(others, key=lambda r: np.linalg.norm(means[r] - means[one]))
            labels[labels == labels[earlier == one][0]] = labels[earlier == other][0]


def borders(labels, values, fine, sides):
    """Give each pair of regions its border's area, and the step and gradient summed over it."""
    sums = {}
    for before, after, axis in faces(labels > 0):
        if labels[before] != labels[after]:
            step = np.linalg.norm(values[before] - values[after])
            entry = (
                np.array([1, step, (fine[before] + fine[after]) / 2]) * np.prod(sides) / sides[axis]
            )
            pair = tuple(sorted((int(labels[before]), int(labels[after]))))
            sums[pair] = sums.get(pair, 0) + entry
    return sums


def same_partition(one, other):
    pairs = np.unique(np.stack([one.ravel(), other.ravel()]), axis=1)
    is_one_to_one = pairs.shape[1] == len(np.unique(one)) == len(np.unique(other))
    return is_one_to_one and np.array_equal(one == 0, other == 0)
