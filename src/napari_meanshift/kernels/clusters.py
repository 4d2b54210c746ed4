"""A few rounds of k-means on a weighted table of colours."""

import numpy as np

from napari_meanshift.kernels.color_table import class_means, find_nearest, squared_distances
from napari_meanshift.kernels.jit import kernel
from napari_meanshift.kernels.lanes import WIDTH, load, store, where_at_most

_ROUNDS = 4


@kernel
def cluster_colors(table: np.ndarray, weights: np.ndarray, centers: np.ndarray) -> float:
    """Fill `centers`, and return the mean squared distance of the colours from theirs.

    Each centre starts at the colour that those before it serve worst.
    """
    nearest, squared = np.empty(len(weights), np.uint16), np.empty(len(weights), np.float32)
    squared.fill(1e20)
    for center in range(len(centers)):
        worst, record = 0, np.float32(0)
        for color in range(len(weights)):
            if weights[color] * squared[color] > record:
                worst, record = color, weights[color] * squared[color]
        for channel in range(len(table)):
            centers[center, channel] = table[channel, worst]
        for start in range(0, len(weights), WIDTH):
            old, new = load(squared, start), squared_distances(table, start, centers[center])
            store(squared, start, where_at_most(old, new, old, new))

    anywhere = np.zeros(len(weights), np.float32)
    for _ in range(_ROUNDS):
        find_nearest(table, centers, nearest, squared)
        totals = np.zeros((len(centers) + 2, len(table) + 1))
        class_means(table, weights, nearest, anywhere, totals, centers)
    error = pixels = 0.0
    for color in range(len(weights)):
        error += weights[color] * squared[color]
        pixels += weights[color]
    return error / max(pixels, 1.0)
