"""Finds each frame's classes, starting from those of the frame before."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.center_search import Windows, find_centers
from napari_meanshift.kernels.classify import classify_pixels, match_classes, misfit
from napari_meanshift.kernels.color_table import Picture, find_nearest, find_tolerable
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
    windows: Windows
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
        last = self._last or _no_classes(picture, space)
        old_centers, old_modes, after_cut = _carried_over(last, picture, space)
        propagate = self._settings.propagate

        modes, means = np.empty((2, MAX_CLASSES, len(picture.table)), np.float32)
        radii = np.empty(MAX_CLASSES)
        carried = len(old_modes) if propagate else 0
        starts = Windows(old_modes[:carried], last.windows.radii[:carried])
        limits = needed, float(max(min_size, 1)), space.squared_tolerance
        found, iterations = find_centers(picture, starts, *limits, Windows(modes, radii), means)
        windows = Windows(modes[:found], radii[:found])
        # Ties between classes then go by colour, and not by the order of discovery.
        darkest_first = np.lexsort(means[:found].T[::-1])
        centers, radii = means[darkest_first], radii[darkest_first]
        nearest, squared = np.empty(len(picture.weights), np.uint16), np.empty_like(picture.weights)
        find_nearest(picture.table, centers, nearest, squared)
        # After a cut, lying on the same pixels does not make two classes one.
        previous = np.zeros_like(last.pixels) if after_cut else last.pixels
        successor = match_classes(
            picture, previous, old_centers, last.radii, nearest, centers, radii
        )

        tolerable = np.zeros((found // 16 + 1, len(nearest)), np.uint16)
        if propagate and self._settings.hysteresis > 0:
            reach = np.square(np.sqrt(squared) + self._settings.hysteresis)
            find_tolerable(picture.table, by_class(centers), reach, tolerable)
        pixels = np.empty(len(picture.colors), np.uint16)
        classify_pixels(picture.colors, nearest, tolerable, previous, successor, pixels)
        numbers = self._numbers(last.numbers, successor, found)
        self._last = Classes(pixels, centers, radii, numbers, windows, space, after_cut, iterations)
        return self._last

    def _numbers(self, old_numbers: np.ndarray, successor: np.ndarray, count: int) -> np.ndarray:
        numbers = np.zeros(count + 1, np.int32)
        numbers[successor[1:]] = old_numbers
        numbers = numbers[1:]
        for row in np.flatnonzero(numbers == 0):
            self._highest_number += 1
            numbers[row] = self._highest_number
        return numbers


def by_class(centers: np.ndarray) -> np.ndarray:
    """Put an infinitely distant centre in front, for class 0."""
    return np.concatenate((np.full_like(centers[:1], np.inf), centers))


def _no_classes(picture: Picture, space: Space) -> Classes:
    points = np.empty((0, len(picture.table)), np.float32)
    pixels = np.zeros(len(picture.colors), np.uint16)
    return Classes(
        pixels,
        points,
        np.empty(0),
        np.empty(0, np.int32),
        Windows(points, np.empty(0)),
        space,
        False,
        0,
    )


def _carried_over(
    last: Classes, picture: Picture, space: Space
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Express the last centres and modes in this frame's space, and tell whether a cut came."""
    points = last.space.to_values(np.concatenate((last.centers, last.windows.centers)))
    guesses = [space.to_features(guess) for guess in (points, _relit(points, last.space, space))]
    count = len(last.centers)
    fits = [misfit(picture, last.pixels, guess[:count]) for guess in guesses]
    best = fits.index(min(fits))
    return guesses[best][:count], guesses[best][count:], fits[best][1] > _CUT_SHARE


def _relit(points: np.ndarray, before: Space, now: Space) -> np.ndarray:
    """Move points as bleaching or a change of exposure between two frames would."""
    old, new = before.statistics, now.statistics
    if old is None or new is None:
        # Light leaves chromaticity alone, so u and v scale with L.
        return np.asarray(points * now.lightness / before.lightness) if before.lightness else points
    gain = np.divide(
        new.deviation, old.deviation, out=np.ones_like(new.mean), where=old.deviation > 0
    )
    return np.asarray(new.mean + (points - old.mean) * gain)
