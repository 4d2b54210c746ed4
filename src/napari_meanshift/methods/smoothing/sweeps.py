"""Runs the filter's sweeps over bands of a frame."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.first_sweep import first_sweep, stencil_of
from napari_meanshift.kernels.lanes import WIDTH
from napari_meanshift.kernels.shift import Movers, copy_pixels, later_sweeps
from napari_meanshift.kernels.window import NORMAL_SUPPORT, SLACK, Curve, Window, curve_of
from napari_meanshift.methods.smoothing.blurring import blur
from napari_meanshift.methods.smoothing.planes import Planes, bands
from napari_meanshift.model.settings import Smoothing
from napari_meanshift.model.tiling import for_channels

MAX_WINDOW_PIXELS = 100_000

_COMPARISONS_PER_BAND = 1 << 25  # some tens of milliseconds, after which a run can be stopped
_MOST_BAND_PIXELS = 1 << 20  # so that homes fit 32 bits
_CACHED_PIXELS = 1 << 14
_WORTH_A_THREAD = 1 << 18  # comparisons

_stencil_of = lru_cache(maxsize=8)(stencil_of)


def window_of(settings: Smoothing, bandwidths: tuple[float, ...], shape: tuple[int, ...]) -> Window:
    """Describe the window on a ZYX `shape`, given the bandwidth along each axis in its pixels."""
    z, y, x = (
        min(math.ceil(h - 1e-9), size - 1) for h, size in zip(bandwidths, shape, strict=True)
    )
    support = NORMAL_SUPPORT if settings.kernel == "normal" else 1.0
    hz, hy, hx = np.clip(bandwidths, 1e-3, 1e9).astype(np.float32)
    tolerance = min(settings.tolerance, support + 1)  # no step is that long
    window = Window((hz, hy, hx), (z, y, x), np.float32(support * SLACK), np.float32(tolerance**2))
    if (pixels := window.pixels()) > MAX_WINDOW_PIXELS:
        raise ValueError(
            f"A spatial_bandwidth of {hx:g} pixels makes a window of {pixels:,} pixels, and the "
            f"limit is {MAX_WINDOW_PIXELS:,}. Lower it, or downsample the data."
        )
    return window


def run_filter(planes: Planes, window: Window, settings: Smoothing, team: Team) -> Planes:
    """Return the filtered planes. Those that are passed in are used up."""
    band_pixels, curve = _band_pixels(window, planes), curve_of(settings.kernel)
    if settings.variant == "fhms":
        return blur(planes, window, curve, settings.max_iterations, band_pixels // 8 + 1, team)
    sweeper = _Sweeper(planes, window, curve, settings.max_iterations)
    if settings.variant == "cmms":
        # Pixels do not feel each other move, so a band can finish while it is in the cache.
        lines = bands(planes.layout, min(_CACHED_PIXELS, max(band_pixels // 4, 1)), team.threads)
        team.map(partial(sweeper.finish_alone, band_pixels, team), lines)
    else:
        sweeper.finish_together(bands(planes.layout, band_pixels, team.threads), team)
    return Planes(sweeper.latest, planes.layout)


class Moving(NamedTuple):
    """Pixels between two sweeps: their places in the planes, and rows of ZYX offsets from there."""

    homes: np.ndarray
    offsets: np.ndarray


def first_step(
    planes: Planes, part: tuple[slice, ...], window: Window, settings: Smoothing, team: Team
) -> tuple[Planes, Moving]:
    """Take the first sweep in a ZYX `part` of the planes, and list those of it that move on."""
    layout, (depths, rows, _) = planes.layout, part
    sweeper = _Sweeper(planes, window, curve_of(settings.kernel), 1)
    tops = range(depths.start * layout.height, depths.stop * layout.height, layout.height)
    homes, offsets = _moving(
        team.map(sweeper.begin, [(t + rows.start, t + rows.stop) for t in tops])
    )
    is_own = np.zeros(layout.size, bool)
    layout.interior(is_own)[part] = True
    own = is_own.take(homes)
    return Planes(sweeper.latest, layout), Moving(homes[own], offsets.compress(own, axis=1))


def next_step(
    planes: Planes, moving: Moving, window: Window, settings: Smoothing, team: Team
) -> tuple[Planes, Moving]:
    """Take one more sweep of cms."""
    sweeper = _Sweeper(planes, window, curve_of(settings.kernel), 1)
    size = _band_pixels(window, planes)

    def step(start: int) -> _Band:
        homes, offsets = (rows[..., start : start + size] for rows in moving)
        movers = Movers(0, np.pad(homes, (0, WIDTH)), np.pad(offsets, ((0, 0), (0, WIDTH))))
        sweeper.step(band := _Band(movers, len(homes), np.empty_like(homes)), planes.flat, 1)
        return band

    stepped = team.map(step, range(0, len(moving.homes), size))
    return Planes(sweeper.latest, planes.layout), _moving(stepped)


def _moving(done: "list[_Band]") -> Moving:
    homes = [band.movers.homes[: band.moving] + np.uint32(band.movers.base) for band in done]
    offsets = [band.movers.offsets[:, : band.moving] for band in done]
    return Moving(np.concatenate(homes), np.concatenate(offsets, axis=1))


def _band_pixels(window: Window, planes: Planes) -> int:
    comparisons = for_channels(_COMPARISONS_PER_BAND, len(planes.layout.channel_offsets()))
    return min(max(comparisons // window.pixels(), 1), _MOST_BAND_PIXELS)


@dataclass
class _Band:
    """The first `moving` movers go on. The last sweep ended the first `ended` of `stopped`."""

    movers: Movers
    moving: int
    stopped: np.ndarray
    ended: int = 0


class _Sweeper:
    def __init__(self, planes: Planes, window: Window, curve: Curve, sweeps: int) -> None:
        self.earlier, self.latest = planes.flat, planes.flat.copy()
        self._layout = planes.layout
        self._window_pixels = window.pixels()
        plane_step = planes.layout.plane if planes.layout.depth > 1 else None
        channels = planes.layout.channel_offsets()
        self._geometry = planes.layout, channels, window, curve, plane_step
        self._stencil = _stencil_of(window, planes.layout)
        self._later_sweeps = sweeps - 1

    def finish_alone(self, steps_at_once: int, team: Team, lines: tuple[int, int]) -> None:
        band, left = self.begin(lines), self._later_sweeps
        while left and band.moving:
            team.check()
            sweeps = min(max(steps_at_once // band.moving, 1), left)
            self.step(band, self.latest, sweeps)
            left -= sweeps

    def finish_together(self, lines: list[tuple[int, int]], team: Team) -> None:
        live = team.map(self.begin, lines)
        for sweep in range(self._later_sweeps):
            if not any(band.moving for band in live):
                break
            if sweep == 0:
                np.copyto(self.earlier, self.latest)
            self.earlier, self.latest = self.latest, self.earlier
            live = [band for band in live if band.moving or band.ended]
            if sum(band.moving for band in live) * self._window_pixels > _WORTH_A_THREAD:
                team.map(self._advance, live)
            else:
                for band in live:
                    self._advance(band)

    def begin(self, lines: tuple[int, int]) -> _Band:
        layout = self._layout
        room = (lines[1] - lines[0]) * layout.width + WIDTH
        base = lines[0] // layout.height * layout.plane + lines[0] % layout.height * layout.row
        movers = Movers(base, np.empty(room, np.uint32), np.empty((3, room), np.float32))
        moving = first_sweep(
            self.earlier, self.latest, *self._geometry, self._stencil, lines, movers
        )
        return _Band(movers, moving, np.empty(moving, np.uint32))

    def _advance(self, band: _Band) -> None:
        ended = band.stopped[: band.ended]
        copy_pixels(self.earlier, self.latest, self._layout, band.movers.base, ended)
        self.step(band, self.earlier, 1)

    def step(self, band: _Band, source: np.ndarray, sweeps: int) -> None:
        before = band.moving
        band.moving = later_sweeps(
            self.earlier,
            source,
            self.latest,
            *self._geometry,
            sweeps,
            band.movers,
            before,
            band.stopped,
        )
        band.ended = before - band.moving
