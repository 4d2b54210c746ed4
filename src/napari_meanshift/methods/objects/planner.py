"""Settles the diameter and polarity of a sequence, by trying what a survey suggests."""

import math
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.moments import ellipsoids, misfits, region_moments
from napari_meanshift.methods.objects.finder import Finder, Memory, Search
from napari_meanshift.methods.objects.signal import TEXTURE, scale_of
from napari_meanshift.methods.objects.statistics import weighted_median
from napari_meanshift.methods.objects.survey import SMALLEST_DIAMETER, survey
from napari_meanshift.methods.objects.texture import roughness_of
from napari_meanshift.methods.objects.views import SAMPLE_PIXELS, View, views_of
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.settings import Objects

_SIGNS = {"auto": (1, -1, TEXTURE), "bright": (1,), "dark": (-1,), "textured": (TEXTURE,)}
_SEVERAL, _PLENTY = 3, 100  # objects
_PATIENCE = 10  # with fewer objects, so many frames are looked at, and then one in so many
_BETTER = 1.3  # the factor in merit and in diameter that overturns an estimate
_OVERRULE = 4.0  # the factor in merit by which a less likely guess wins
_CERTAIN = 11.0  # the significance that one object at least must have
_ROUNDS, _FALLING_ROUNDS = 3, 6  # from a colony to its cells may be a long way down
_SETTLED = 1.15  # a round that changes the diameter by less than this factor is the last
_BULK = 0.65  # the power of its size that an object counts with
_ROUND = 0.06  # the misfit, and
_SHARP = 0.12  # the glow, at which an object counts for 1 / e
_LUMPY = 0.04  # objects with this misfit may be clumps
_COLONY = 4.0  # the diameters across a small colony
_TISSUE = 500.0  # pixels; hardly any cell is so wide, so such a shape may be a piece of tissue
_CELLS_ACROSS = 16.0  # one, at least
_GIANT = 0.25  # of the frame's width; anything so large with a soft edge is illumination
_TWO_SIDED = 0.6  # the share of rough patches that makes texture worth a trial
_PARTS = 0.6  # of their diameter; bright or dark objects under this are parts of textured cells
_RAGGED = 0.5  # the share of the parts' merit that such cells need, since they are seldom round
_USUAL = 64.0  # pixels; the guess for textured cells where none stands out


class _Trial(NamedTuple):
    """The area that was found in round, sharp objects, and their diameter and misfit."""

    merit: float
    diameter: float
    sign: int
    misfit: float = 0.0
    objects: int = 0


class Planner:
    """Takes what is automatic from the first frame that has several objects, and keeps it."""

    def __init__(self, settings: Objects, image: Image) -> None:
        self._search = Search.of(settings, image)
        self._signs = _SIGNS[settings.polarity]
        self._width = min(image.size("Y") * image.voxel_shape[1], image.size("X"))
        self._diameter = None if settings.diameter is None else image.in_pixels(settings.diameter)
        self._finder: Finder | None = None
        self._merit, self._provisional_for = 0.0, 0
        self._is_final = self._diameter is not None and len(self._signs) == 1
        self._is_scaled = False

    def plan(self, frame: Frame | Mosaic, team: Team) -> Finder | None:
        """Take the next frame. None means that no object has been seen yet."""
        if not self._is_scaled:
            scale = scale_of(frame, self._search.channels)
            self._search, self._is_scaled = self._search._replace(scale=scale or 1.0), bool(scale)
            if self._diameter is not None and self._is_final:
                self._finder = Finder.of(self._search, self._diameter, self._signs[0])
        # One or two objects may be debris, or cells that have only begun to enter.
        self._provisional_for += self._finder is not None
        if self._is_final or (self._provisional_for > _PATIENCE and frame.time % _PATIENCE):
            return self._finder
        best, old = _Trial(0, 0, 0), self._finder
        for views in views_of(frame, self._search, self._signs, team):
            best = max(best, self._estimate(views, team))
            if best.objects >= _SEVERAL:
                break
        if best.merit > _BETTER * self._merit:
            diameter = self._diameter or best.diameter
            if old is None or old.sign != best.sign or not _alike(old.diameter, diameter, _BETTER):
                self._finder = Finder.of(self._search, diameter, best.sign)
            self._merit = best.merit
        self._is_final = best.objects >= _SEVERAL
        return self._finder

    def _estimate(self, views: list[View], team: Team) -> _Trial:
        if self._signs == (TEXTURE,):
            rough = roughness_of(views[0])
            return self._textured(views, team, rough.diameter if rough else _USUAL)
        best = self._plain(views, team, [sign for sign in self._signs if sign != TEXTURE])
        rough = roughness_of(views[0]) if TEXTURE in self._signs else None
        if rough and rough.two_sided > _TWO_SIDED:
            cells = self._textured(views, team, rough.diameter)
            are_parts = not best.merit or best.diameter < _PARTS * cells.diameter
            if are_parts and cells.merit > _RAGGED * best.merit:
                return cells
        return best

    def _textured(self, views: list[View], team: Team, guess: float) -> _Trial:
        if self._diameter is not None:
            return self._try(views, team, self._diameter, TEXTURE)
        return self._settle(views, team, guess, TEXTURE, _Trial(0, 0, 0))

    def _plain(self, views: list[View], team: Team, signs: list[int]) -> _Trial:
        if self._diameter is not None:
            return max(self._try(views, team, self._diameter, sign) for sign in signs)
        guesses = survey(views, signs, math.inf, team)
        best = self._best_of(views, team, guesses)
        if guesses and (widest := max(guesses[0][0], best.diameter)) > _TISSUE:
            cells = self._best_of(views, team, survey(views, signs, widest / _CELLS_ACROSS, team))
            if cells.objects >= _SEVERAL and cells.merit > best.merit:
                return cells
        return best

    def _best_of(self, views: list[View], team: Team, guesses: list[tuple[float, int]]) -> _Trial:
        best = _Trial(0, 0, 0)
        for diameter, sign in guesses:
            trial = self._settle(views, team, diameter, sign, best)
            # The round shape may be a colony with no single cell.
            if trial.objects < _SEVERAL and diameter / _COLONY >= SMALLEST_DIAMETER:
                cells = self._settle(views, team, diameter / _COLONY, sign, best)
                if cells.objects >= _SEVERAL and cells.merit > _BETTER * trial.merit:
                    trial = cells
            best = _preferred(best, trial)
        if best.misfit > _LUMPY and best.diameter / 2 >= SMALLEST_DIAMETER:
            best = _preferred(best, self._settle(views, team, best.diameter / 2, best.sign, best))
        return best

    def _settle(
        self, views: list[View], team: Team, guess: float, sign: int, best: _Trial
    ) -> _Trial:
        """Try the diameter that each trial measures. If that runs away, the guess stands.

        A guess that falls short of the `best` so far has no hope of overruling it, and is dropped.
        """
        diameter = guess = max(round(guess, 1), SMALLEST_DIAMETER)
        trials: list[_Trial] = []
        while len(trials) < (_FALLING_ROUNDS if diameter < guess else _ROUNDS):
            trials.append(self._try(views, team, diameter, sign))
            if _alike(trials[-1].diameter, diameter, _SETTLED) or trials[-1].merit < best.merit:
                return trials[-1]
            diameter = trials[-1].diameter
        return trials[-1] if diameter < guess else trials[0]._replace(diameter=guess)

    def _try(self, views: list[View], team: Team, diameter: float, sign: int) -> _Trial:
        view = next(view for view in views if diameter < view.diameters[1])
        # Small objects take the most work, but a part of the frame often holds plenty of them.
        if math.prod(self._finder_in(view, diameter, sign).lattice.shape) > 2 * SAMPLE_PIXELS:
            trial = self._judge(view.sample, team, diameter, sign)
            if trial.objects >= _PLENTY:
                return trial
        return self._judge(view, team, diameter, sign)

    def _finder_in(self, view: View, diameter: float, sign: int) -> Finder:
        return Finder.of(view.narrowed(self._search), diameter / view.scale, sign)

    def _judge(self, view: View, team: Team, diameter: float, sign: int) -> _Trial:
        finder = self._finder_in(view, diameter, sign)
        candidates = finder.look(view.signals[sign], team)
        found, lattice = finder.decide(candidates, Memory()), finder.lattice
        outlined = found.labels * (finder.margins(found, candidates) > 0)
        measures = found.choice.evidence.measures
        moments, _ = region_moments(outlined, len(found.choice.kept))
        present = moments[:, 0] > 0
        moments, glows = moments[present], measures.glows[present]
        factors = np.multiply(lattice.factors, view.factors).tolist()
        block = math.prod(factors[1:]) * self._search.voxel_shape[1]
        widths = _widths(moments, block, lattice.shape[0] > 1)
        real = (widths < _GIANT * self._width) | (glows < _SHARP)
        # What is left of uneven light lies along the frame's edge, and is soft too.
        is_cut = np.isin(
            np.flatnonzero(present), np.append(outlined[:, [0, -1]], outlined[:, :, [0, -1]])
        )
        is_evidence = real & (~is_cut | (glows < _SHARP))
        if not is_evidence.any() or measures.significance[present].max() < _CERTAIN:
            return _Trial(0, diameter, sign)
        misfit, sizes = misfits(moments, lattice.shape[0] > 1), moments[:, 0] * real
        quality = np.exp(-((misfit / _ROUND) ** 2) - np.maximum(glows, 0) / _SHARP)
        merits = quality * (sizes * math.prod(factors)) ** _BULK
        # The background is what most of a frame is, so the other polarity is the likelier one.
        background = min(2 * (1 - np.count_nonzero(outlined) / outlined.size), 1)
        # Every speck of dirt has texture, and they may outnumber the cells.
        typical = weighted_median(widths, sizes) if sign == TEXTURE else np.median(widths[real])
        return _Trial(
            float(merits.sum() * background / view.share),
            max(round(float(typical), 1), SMALLEST_DIAMETER),
            sign,
            float(np.average(misfit, weights=sizes)),
            int(real.sum()),
        )


def _preferred(first: _Trial, rival: _Trial) -> _Trial:
    return rival if rival.merit > _OVERRULE * first.merit else first


def _alike(first: float, second: float, factor: float) -> bool:
    return 1 / factor < first / second < factor


def _widths(moments: np.ndarray, block_area: float, is_volume: bool) -> np.ndarray:
    """Measure ellipsoids across Y and X, in pixels along X."""
    spread = np.linalg.det(ellipsoids(moments)[1][:, 1:, 1:])
    return np.asarray(2 * np.sqrt((5 if is_volume else 4) * np.sqrt(spread) * block_area))
