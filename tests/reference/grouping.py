"""Groupings and region measures, pixel by pixel."""

import itertools

import numpy as np
from scipy.ndimage import gaussian_filter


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


def borders(labels, values, fine, coarse, block, sides):
    """Give each pair of regions its border's area, and each cue summed over that border."""
    sums = {}
    for before, after, axis in faces(labels > 0):
        if labels[before] != labels[after]:
            step = np.linalg.norm(values[before] - values[after])
            gradient = (fine[before] + fine[after]) / 2
            surround, broad, texture_change = coarse[tuple(np.floor_divide(after, block))]
            weakness = 1 / (0.3 + gradient / (surround + 0.25))
            entry = np.array([1, step, gradient, weakness, broad, texture_change])
            entry *= np.prod(sides) / sides[axis]
            pair = tuple(sorted((int(labels[before]), int(labels[after]))))
            sums[pair] = sums.get(pair, 0) + entry
    return sums


def coarse_cues(values, block, sides):
    """Give each block of an unmasked ZYXC image its surround, broad gradient and texture change."""
    steps = np.multiply(block, sides)

    def means(volume):
        starts = [range(0, length, size) for length, size in zip(volume.shape, block, strict=True)]
        boxes = (tuple(map(slice, at, np.add(at, block))) for at in itertools.product(*starts))
        return np.reshape([volume[box].mean() for box in boxes], list(map(len, starts)))

    def blurred(volume, sigma, spacing):
        sigmas = np.divide(sigma, spacing)
        radii = [int(np.ceil(2.5 * own)) if own > 0.3 else 0 for own in sigmas]
        return gaussian_filter(volume, sigmas, mode="nearest", radius=radii)

    def squared_gradient(volume, spacing):
        slopes = np.gradient(np.pad(volume, 1, "edge"), *spacing)
        return np.square(slopes).sum(axis=0)[1:-1, 1:-1, 1:-1]

    channels = np.moveaxis(values, -1, 0)
    fine = sum(squared_gradient(blurred(own, 0.9, sides), sides) for own in channels) ** 0.5
    broad = sum(squared_gradient(blurred(means(own), 7, steps), steps) for own in channels) ** 0.5
    change = squared_gradient(np.log(blurred(means(fine), 4, steps) + 0.1), steps) ** 0.5
    return np.stack((blurred(means(fine), 6, steps), broad, change), axis=-1)


def same_partition(one, other):
    pairs = np.unique(np.stack([one.ravel(), other.ravel()]), axis=1)
    is_one_to_one = pairs.shape[1] == len(np.unique(one)) == len(np.unique(other))
    return is_one_to_one and np.array_equal(one == 0, other == 0)
