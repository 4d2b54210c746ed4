"""Settles the diameter and polarity of a sequence."""

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.moments import PIXEL_VARIANCE
from napari_meanshift.methods.objects.finder import Finder
from napari_meanshift.methods.objects.signal import Signal
from napari_meanshift.methods.objects.statistics import weighted_median
from napari_meanshift.methods.objects.survey import survey
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Objects

_SIGNS = {"auto": (1, -1), "bright": (1,), "dark": (-1,)}
_TRIALS = 3
_SETTLED = 1.15  # a trial that changes the diameter by less than this factor is the last
_WP = 0.5


class Planner:
    """Takes what is automatic from the first frame that has objects, and keeps it."""

    def __init__(self, settings: Objects, image: Image, team: Team) -> None:
        self._context = settings, image, team
        self._signs, self._voxel_shape = _SIGNS[settings.polarity], image.voxel_shape
        self._diameter = None if settings.diameter is None else image.in_pixels(settings.diameter)
        self._finder: Finder | None = None
        if self._diameter is not None and len(self._signs) == 1:
            self._finder = Finder(self._diameter, self._signs[0], *self._context)

    def plan(self, signal: Signal) -> Finder | None:
        """Take the next frame. None means that no object has been seen yet."""
        if self._finder is None:
            self._finder = self._estimate(signal)
        return self._finder

    def _estimate(self, signal: Signal) -> Finder | None:
        if (first := survey(signal, self._voxel_shape, self._signs, self._diameter)) is None:
            return None
        diameter = first.diameter
        for _ in range(_TRIALS if self._diameter is None else 0):
            tried, trial = diameter, Finder(diameter, first.sign, *self._context)
            moments = trial.decide(trial.look(signal)).cells.moments[1:]
            if not len(moments):
                return None
            widths = _widths(moments, trial) * tried
            diameter = round(weighted_median(widths, widths ** (2 * _WP)), 1)
            if 1 / _SETTLED < diameter / tried < _SETTLED:
                break
        return Finder(diameter, first.sign, *self._context)


def _widths(moments: np.ndarray, finder: Finder) -> np.ndarray:
    """Measure the objects across Y and X, in the finder's diameters."""
    _, _, y, x, _, yy, xx, _, _, yx = (moments / moments[:, :1]).T
    spread = (yy - y * y + PIXEL_VARIANCE) * (xx - x * x + PIXEL_VARIANCE) - (yx - y * x) ** 2
    lattice = finder.lattice
    block = np.prod(np.minimum(lattice.steps[1:], 1))
    return np.asarray(2 * np.sqrt((lattice.dimensions + 2) * np.sqrt(spread) * block))
