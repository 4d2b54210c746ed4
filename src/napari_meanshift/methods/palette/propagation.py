"""Finds each frame's classes, starting from those of the frame before."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from napari_meanshift.kernels.center_search import Windows, find_centers
from napari_meanshift.kernels.classify import classify_pixels, match_classes, misfit
from napari_meanshift.kernels.color_table import BLOCK, Picture, find_nearest, find_tolerable
from napari_meanshift.methods.palette.counting import Counted
from napari_meanshift.methods.palette.features import Space
from napari_meanshift.model.settings import Palette
from napari_meanshift.model.shelf import TiledArray

Pixels = TypeVar("Pixels", np.ndarray, TiledArray)

MAX_CLASSES = 1024
_WITNESSES = 512  # the probes that tell how classes have moved since the last frame
_CUT_SHARE = 0.6  # of the pixels that change colour


class Classes(NamedTuple):
    """One frame's classes. Pixel value k means row k - 1 of `centers`, `radii` and `numbers`.

    A pixel that had the value k in the frame before may stay in the class ``stays_in[k]``.
    """

    centers: np.ndarray
    radii: np.ndarray
    numbers: np.ndarray
    windows: Windows
    space: Space
    stays_in: np.ndarray
    hysteresis: float = 0.0
    after_cut: bool = False
    iterations: int = 0

    def assign(
        self, table: np.ndarray, colors: np.ndarray, previous: np.ndarray | None
    ) -> np.ndarray:
        """Give the pixels of any part of the frame their classes, in as few bytes as hold them."""
        nearest, squared = _nearest(table, self.centers)
        tolerable = np.zeros((len(self.centers) // 16 + 1, len(nearest)), np.uint16)
        if previous is None:
            previous = np.zeros(len(colors), np.uint8)
        elif self.hysteresis > 0:
            reach = np.square(np.sqrt(squared) + self.hysteresis)
            find_tolerable(table, by_class(self.centers), reach, tolerable)
        pixels = np.empty(len(colors), np.min_scalar_type(len(self.centers)))
        classify_pixels(colors, nearest, tolerable, previous, self.stays_in, pixels)
        return pixels


class ClassFollower(Generic[Pixels]):
    """Carries centres and class numbers through a sequence. Its user keeps `pixels` up to date."""

    def __init__(self, settings: Palette) -> None:
        self.pixels: Pixels | None = None
        self._settings = settings
        self._last: Classes | None = None
        self._highest_number = 0

    def follow(self, counted: Counted, probes: np.ndarray) -> Classes:
        """Take the next frame, given where its picture's probes lie in `pixels`."""
        picture, space = counted.picture, counted.space
        last = self._last or _no_classes(space)
        witnesses, previous = self._witnesses(picture, probes)
        old_centers, old_modes, after_cut = _carried_over(last, witnesses, previous, space)
        propagate = self._settings.propagate

        modes, means = np.empty((2, MAX_CLASSES, len(picture.table)), np.float32)
        radii = np.empty(MAX_CLASSES)
        carried = len(old_modes) if propagate else 0
        starts = Windows(old_modes[:carried], last.windows.radii[:carried])
        limits = counted.needed, float(max(counted.min_size, 1)), space.squared_tolerance
        found, iterations = find_centers(picture, starts, *limits, Windows(modes, radii), means)
        windows = Windows(modes[:found], radii[:found])
        # Ties between classes then go by colour, and not by the order of discovery.
        darkest_first = np.lexsort(means[:found].T[::-1])
        centers, radii = means[darkest_first], radii[darkest_first]

        if after_cut:  # lying on the same pixels then does not make two classes one
            previous.fill(0)
        nearest, _ = _nearest(witnesses, centers)
        successor = match_classes(previous, old_centers, last.radii, nearest, centers, radii)
        numbers = self._numbers(last.numbers, successor, found)
        hysteresis = self._settings.hysteresis if propagate and not after_cut else 0.0
        self._last = Classes(
            centers, radii, numbers, windows, space, successor, hysteresis, after_cut, iterations
        )
        return self._last

    def _witnesses(self, picture: Picture, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a table of the first probes' colours, from column 1, and their last classes."""
        colors, previous = np.zeros((2, _WITNESSES + BLOCK), np.uint32)
        used = slice(1, min(len(probes), _WITNESSES) + 1)
        colors[used] = picture.colors[picture.probes[:_WITNESSES]]
        if self.pixels is not None:
            previous[used] = self.pixels.take(probes[:_WITNESSES])
        return picture.table.take(colors, axis=1), previous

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


def _nearest(table: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nearest, squared = np.empty(table.shape[1], np.uint16), np.empty(table.shape[1], np.float32)
    find_nearest(table, centers, nearest, squared)
    return nearest, squared


def _no_classes(space: Space) -> Classes:
    points, none = np.empty((0, len(space.radius)), np.float32), np.empty(0)
    return Classes(points, none, np.empty(0, np.int32), Windows(points, none), space, none)


def _carried_over(
    last: Classes, witnesses: np.ndarray, previous: np.ndarray, space: Space
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Express the last centres and modes in this frame's space, and tell whether a cut came."""
    points = last.space.to_values(np.concatenate((last.centers, last.windows.centers)))
    guesses = [space.to_features(guess) for guess in (points, _relit(points, last.space, space))]
    count = len(last.centers)
    fits = [misfit(witnesses, previous, guess[:count]) for guess in guesses]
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
