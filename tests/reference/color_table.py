"""Distinct colours, window shifts and classes, one colour at a time. Colours are rows."""

from collections import Counter

import numpy as np
from skimage.color import rgb2luv


def quantized_luv(rgb, bits):
    width = 2 ** (8 - bits)
    return rgb2luv((rgb // width * width + (width - 1) / 2) / 255)


def levels(values, origin, step, counts):
    return np.clip(np.floor((values - origin) / step), 0, counts - 1)


def pixels_alike(rows):
    """For each row, how many rows equal it."""
    tally = Counter(map(tuple, rows.tolist()))
    return np.array([tally[tuple(row)] for row in rows.tolist()])


def distances(colors, centers):
    return np.linalg.norm(colors[:, None].astype(float) - centers[None], axis=2)


def mean_within_one(colors, weights, point):
    inside = distances(colors, point[None])[:, 0] <= 1
    return np.average(colors[inside], axis=0, weights=weights[inside])


def shift(colors, weights, point, squared_tolerance, most_steps=10):
    steps, squared_step = 0, np.inf
    while steps < most_steps and squared_step >= squared_tolerance:
        moved = mean_within_one(colors, weights, point)
        squared_step, point, steps = np.sum((moved - point) ** 2), moved, steps + 1
    return point, steps


def class_with_hysteresis(color, centers, last, hysteresis):
    """Classes count from 1, and a `last` of 0 is none."""
    gaps = distances(color[None], centers)[0]
    if last and gaps[last - 1] <= gaps.min() + hysteresis:
        return last
    return gaps.argmin() + 1


def pair_closest_first(old, new, reach):
    gaps, successor = distances(old, new), [0] * len(old)
    for i, j in sorted(np.ndindex(gaps.shape), key=lambda pair: gaps[pair]):
        if gaps[i, j] <= reach and not successor[i] and j + 1 not in successor:
            successor[i] = j + 1
    return successor
