"""Gives pixels their classes, and keeps classes and pixels steady from frame to frame."""

import numpy as np

from napari_meanshift.kernels.color_table import squared_distance
from napari_meanshift.kernels.jit import choose, inline, kernel, unsigned

_SAME_COLOR = 2.0  # radii from its old centre within which a pixel counts as unchanged
_FOLLOW_DISTANCE = 3.0  # radii that a class may jump if it stays on the same pixels


@kernel
def classify_pixels(
    colors: np.ndarray,
    nearest: np.ndarray,
    tolerable: np.ndarray,
    previous: np.ndarray,
    successor: np.ndarray,
    classes: np.ndarray,
) -> None:
    """Give each pixel its last class if that is `tolerable` for its colour, or else the nearest.

    `successor` maps the classes in `previous` to today's, and to 0 for those that are gone.
    """
    for pixel in range(len(classes)):
        color, last = colors[pixel], successor[previous[pixel]]
        stays = tolerable[unsigned(last >> 4), color] >> (last & 15) & 1
        classes[pixel] = choose(stays != 0, last, nearest[color])


@kernel
def misfit(table: np.ndarray, previous: np.ndarray, centers: np.ndarray) -> tuple[float, float]:
    """Measure how far some pixels are from the centres of the classes that they last had.

    Returns the mean squared distance, capped for those that changed, and the share that did.
    """
    total, changed, count, channels = 0.0, 0, 0, len(table)
    for probe in range(len(previous)):
        if previous[probe] != 0:
            squared = squared_distance(table, probe, centers, previous[probe] - 1, channels)
            total += min(squared, _SAME_COLOR**2)
            changed += squared > _SAME_COLOR**2
            count += 1
    return total / max(count, 1), changed / max(count, 1)


@kernel
def match_classes(
    previous: np.ndarray,
    old_centers: np.ndarray,
    old_radii: np.ndarray,
    nearest: np.ndarray,
    centers: np.ndarray,
    radii: np.ndarray,
) -> np.ndarray:
    """Pair old classes with new ones, closest first; return each one's successor, or 0.

    `previous` and `nearest` are the old and the new classes of a sample of pixels.
    """
    olds, news = len(old_centers), len(centers)
    shared = np.zeros((olds + 1, news + 1))  # row and column 0 hold the totals
    for probe in range(len(previous)):
        old, new = previous[probe], nearest[probe]
        if old != 0:
            shared[old, new] += 1
            shared[old, 0] += 1
            shared[0, new] += 1

    gaps = np.zeros((olds, news))
    for i in range(olds):
        for j in range(news):
            for channel in range(centers.shape[1]):
                step = old_centers[i, channel] - centers[j, channel]
                gaps[i, j] += step * step
            in_place = 3 * shared[i + 1, j + 1] > shared[i + 1, 0] + shared[0, j + 1]
            reach = max(old_radii[i], radii[j]) * (_FOLLOW_DISTANCE if in_place else 1.0)
            if gaps[i, j] > reach * reach:
                gaps[i, j] = np.inf

    # Pairing mutually nearest centres until none is left is the same as pairing closest first.
    successor = np.zeros(olds + 1, np.uint16)
    paired = True
    while paired:
        paired = False
        for i in range(olds):
            j = _first_least(gaps[i, :])
            if j >= 0 and _first_least(gaps[:, j]) == i:
                successor[i + 1], paired = j + 1, True
                gaps[i, :].fill(np.inf)
                gaps[:, j].fill(np.inf)
    return successor


@inline
def _first_least(gaps: np.ndarray) -> int:
    least, record = -1, np.inf
    for i in range(len(gaps)):
        if gaps[i] < record:
            least, record = i, gaps[i]
    return least
