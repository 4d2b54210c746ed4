"""Counts the colours of a large frame tile by tile, into the table that the whole would give.

The search for centres reads the image only around its probes, so their 3x3 patches stand for it.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.color_table import Picture
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.methods.palette.counting import Counted, plan_search
from napari_meanshift.methods.palette.features import Coding, feature_table
from napari_meanshift.methods.palette.quantize import DistinctColors, Quantize
from napari_meanshift.model.frames import Frame, for_kernels
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.settings import Palette
from napari_meanshift.model.shelf import by_tile
from napari_meanshift.model.tiling import for_channels

MOST_COLORS = 1 << 21  # beyond this, only the patches are counted
_SIDE = 3
_PATCH = _SIDE * _SIDE


class _Tally(NamedTuple):
    """Rows of channels, and the pixels that each stands for."""

    values: np.ndarray
    pixels: np.ndarray


class _Patches(NamedTuple):
    """The values around some probes, and which of them are valid pixels."""

    values: np.ndarray
    valid: np.ndarray


def count_in_tiles(
    mosaic: Mosaic, settings: Palette, team: Team
) -> tuple[Counted, Coding, np.ndarray]:
    """Count a frame that has valid pixels. Also return the flat positions of its probes."""
    needed, min_size, probes = plan_search(mosaic, settings)
    middles = np.arange(_PATCH // 2, _PATCH * len(probes), _PATCH, dtype=np.uint32)
    survey = _TiledSurvey(mosaic, probes, middles, team)
    distinct, space, coding = feature_table(mosaic, survey, settings)
    picture = Picture(distinct.table, distinct.weights, distinct.colors, _SIDE, middles)
    return Counted(mosaic.time, mosaic.white, picture, space, needed, min_size), coding, probes


class _TiledSurvey(NamedTuple):
    mosaic: Mosaic
    probes: np.ndarray
    places: np.ndarray
    team: Team

    def collect(self, pick: Callable[[Frame], np.ndarray]) -> np.ndarray:
        work = partial(_pick_from, self.mosaic, pick)
        return np.concatenate(list(self.team.spread(work, self.mosaic.tiling.tiles)))

    def distinct(self, quantize: Quantize) -> DistinctColors:
        counter = _Counter(self.mosaic, quantize)
        tally, (values, valid) = self._tally(counter), self._patches()
        if tally is None:
            share = self.mosaic.count_valid / np.count_nonzero(valid)
            return counter.weigh(_Tally(values, valid * share), valid)[0]
        rows = _joined([_Tally(values, np.zeros(len(values))), tally])
        return counter.weigh(rows, np.append(valid, np.ones(len(tally.pixels), bool)))[0]

    def _tally(self, counter: "_Counter") -> _Tally | None:
        """Add up the tiles' colours, unless there are too many."""
        tiles, held = np.flatnonzero(self.mosaic.counts).tolist(), []
        tallies = self.team.spread(counter.of_tile, tiles, self.mosaic.shelves.scratch, "colours")
        for tile, tally in zip(tiles, tallies, strict=True):
            if tally is None:
                return None
            held.append(tally)
            # Waiting until the new rows outnumber the old keeps the merging linear.
            if tile == tiles[-1] or sum(len(own.pixels) for own in held) > 2 * len(held[0].pixels):
                if (merged := counter.merged(held)) is None:
                    return None
                held = [merged]
        return held[0]

    def _patches(self) -> _Patches:
        tiles, within = self.mosaic.tiling.locate(self.probes)
        groups = by_tile(tiles)
        parts = ((tile, within[rows]) for tile, rows in groups)
        found = self.team.spread(partial(_patches_in, self.mosaic), parts)
        values, valid = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
        places = np.empty(len(tiles), np.intp)
        places[np.concatenate([rows for _, rows in groups])] = np.arange(len(tiles))
        rows = values.take(places, axis=0).reshape(-1, values.shape[-1])
        return _Patches(rows, valid.take(places, axis=0).ravel())


class _Counter(NamedTuple):
    mosaic: Mosaic
    quantize: Quantize

    def of_tile(self, tile: int, _: Team) -> _Tally | None:
        frame = self.mosaic.read(self.mosaic.tiling.box(tile))
        distinct = self.quantize(frame, Grid.bare(frame.shape))
        return _one_of_each(frame.values, distinct, distinct.weights)

    def merged(self, tallies: list[_Tally]) -> _Tally | None:
        rows = _joined(tallies)
        return _one_of_each(rows.values, *self.weigh(rows))

    def weigh(
        self, rows: _Tally, valid: np.ndarray | None = None
    ) -> tuple[DistinctColors, np.ndarray]:
        """Count rows as if they were one line of a frame. Also give the exact weights."""
        values = for_kernels(rows.values[np.newaxis, np.newaxis])
        line = Frame(self.mosaic.time, values, valid, self.mosaic.white)
        distinct = self.quantize(line, Grid.bare(line.shape))
        pixels = np.bincount(distinct.colors, rows.pixels, len(distinct.weights))
        return distinct._replace(weights=pixels.astype(np.float32)), pixels


def _one_of_each(values: np.ndarray, distinct: DistinctColors, pixels: np.ndarray) -> _Tally | None:
    """Keep one row of `values` for each colour, unless there are too many."""
    used, channels = pixels > 0, values.shape[-1]
    if np.count_nonzero(used) > for_channels(MOST_COLORS, channels):
        return None
    return _Tally(values.reshape(-1, channels).take(distinct.examples[used], axis=0), pixels[used])


def _joined(tallies: list[_Tally]) -> _Tally:
    return _Tally(*map(np.concatenate, zip(*tallies, strict=True)))


def _pick_from(
    mosaic: Mosaic, pick: Callable[[Frame], np.ndarray], tile: int, _: Team
) -> np.ndarray:
    return pick(mosaic.read(mosaic.tiling.box(tile)))


def _patches_in(mosaic: Mosaic, part: tuple[int, np.ndarray], _: Team) -> _Patches:
    """Look up the patches around flat positions in one tile."""
    tile, within = part
    box = mosaic.tiling.box(tile)
    outer = box.grown((0, 1, 1), mosaic.shape)
    frame, (height, width) = mosaic.read(outer), outer.shape[1:]
    z, y, x = np.unravel_index(within, box.shape) + np.subtract(box.low, outer.low)[:, np.newaxis]
    down, right = np.divmod(np.arange(_PATCH), _SIDE) - np.array(_SIDE // 2)
    y, x = y[:, np.newaxis] + down, x[:, np.newaxis] + right
    inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    positions = ((z[:, np.newaxis] * height + y) * width + x) * inside
    valid = inside & frame.valid_at(positions.ravel()).reshape(inside.shape)
    return _Patches(frame.values_at(positions), valid)
