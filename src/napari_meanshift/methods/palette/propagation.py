"""Finds each frame's classes, starting from those of the frame before."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.center_search import Picture, find_centers
from napari_meanshift.kernels.classify import classify_pixels, match_classes, misfit
from napari_meanshift.kernels.color_table import assign_colors
from napari_meanshift.methods.palette.features import Space
from napari_meanshift.model.settings import Palette

MAX_CLASSES = 1024
_CUT_SHARE = 0.6  # of the pixels that change colour


class Classes(NamedTuple):
    """One frame's classes. Pixel value k means row k - 1 of `centers`, `radii` and `numbers`."""

    pixels: np.ndarray
    centers: np.ndarray
    radii: np.ndarray
    numbers: np.ndarray
    modes: np.ndarray
    space: Space
    after_cut: bool
    iterations: int


class ClassFollower:
    """Carries centres, class numbers and each pixel's class through a sequence."""

    def __init__(self, settings: Palette) -> None:
        self._settings = settings
        self._last: Classes | None = None
        self._highest_number = 0

    def classify(self, picture: Picture, space: Space, needed: float, min_size: int) -> Classes:
        """Take the next frame, in which a centre needs `needed` pixels."""
        channels = len(picture.table)
        last = self._last or _no_classes(picture, space)
        old_centers, starts, after_cut = _carried_over(last, picture, space)
        steady = self._settings.propagate and not after_cut

        modes, radii = np.empty((MAX_CLASSES, channels), np.float32), np.empty(MAX_CLASSES)
        starts = starts if self._settings.propagate else starts[:0]
        found, iterations = find_centers(
            picture, starts, needed, float(min_size), space.squared_tolerance, modes, radii
        )
        modes = modes[:found]
        darkest_first = np.lexsort(modes.T[::-1])
        centers, radii = modes[darkest_first], radii[darkest_first]
        nearest, squared = np.empty(len(picture.weights), np.uint32), np.empty_like(picture.weights)
        assign_colors(picture.table, picture.weights, centers, nearest, squared)

        successor = match_classes(
            picture, last.pixels, old_centers, last.radii, nearest, centers, radii
        )
        pixels = np.empty(len(picture.colors), np.uint16)
        margin = self._settings.hysteresis if steady else 0.0
        classify_pixels(picture, centers, nearest, squared, last.pixels, successor, margin, pixels)
        numbers = self._numbers(last.numbers, successor, found)
        self._last = Classes(pixels, centers, radii, numbers, modes, space, after_cut, iterations)
        return self._last

    def _numbers(self, old_numbers: np.ndarray, successor: np.ndarray, count: int) -> np.ndarray:
        numbers = np.zeros(count + 1, np.int32)
        numbers[successor[1:]] = old_numbers
        numbers = numbers[1:]
        for row in np.flatnonzero(numbers == 0):
            self._highest_number += 1
            numbers[row] = self._highest_number
        return numbers


def _no_classes(picture: Picture, space: Space) -> Classes:
    points = np.empty((0, len(picture.table)), np.float32)
    pixels = np.zeros(len(picture.colors), np.uint16)
    return Classes(pixels, points, np.empty(0), np.empty(0, np.int32), points, space, False, 0)


def _carried_over(
    last: Classes, picture: Picture, space: Space
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Express the last centres and modes in this frame's space, and tell whether a cut came."""
    points = last.space.to_values(np.concatenate((last.centers, last.modes)))
    guesses = [space.to_features(points)]
    old, new = last.space.statistics, space.statistics
    if old is not None and new is not None:
        # Bleaching or a change of exposure moves all intensities together.
        gain = np.divide(
            new.deviation, old.deviation, out=np.ones_like(new.mean), where=old.deviation > 0
        )
        guesses.append(space.to_features(new.mean + (points - old.mean) * gain))
    count = len(last.centers)
    fits = [misfit(picture, last.pixels, guess[:count]) for guess in guesses]
    best = fits.index(min(fits))
    return guesses[best][:count], guesses[best][count:], fits[best][1] > _CUT_SHARE
