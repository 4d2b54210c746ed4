"""Gives the pixels of a large frame their classes, and dissolves small regions, tile by tile.

A tile is dissolved with a halo whose cut sides are UNKNOWN, and that class spreads to all that the
cuts could change. Where it reaches the tile, the halo is widened. A halo too wide for memory is
narrowed, and its sides are taken for the frame's own: only then may the outcome differ.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.color_table import Picture
from napari_meanshift.kernels.dissolve import UNKNOWN
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.methods.halos import boxes_around
from napari_meanshift.methods.palette.features import Coding
from napari_meanshift.methods.palette.outlines import Dissolved, dissolve
from napari_meanshift.methods.palette.propagation import Classes
from napari_meanshift.methods.seams import Seams
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.partition import Runs, TiledRuns
from napari_meanshift.model.settings import Palette
from napari_meanshift.model.shelf import TiledArray
from napari_meanshift.model.tiling import Box, for_channels

MOST_BOX_PIXELS = 3 << 22
_LARGEST_MIN_SIZE = 100_000
# A cut is usually felt this far: some sides of a region of the minimum size, and some pixels more.
_HALO_PER_SIDE = 3.0
_LEAST_HALO = (16, 4)  # in a plane and in a volume
_NO_PIXELS = np.empty(0, np.uint32)


def palette_obstacle(settings: Palette) -> str | None:
    """Say why Palette needs a whole frame, if it does."""
    if (settings.min_size or 0) > _LARGEST_MIN_SIZE:
        return f"such large regions do not fit a tile. Use a min_size up to {_LARGEST_MIN_SIZE}."
    return None


def carry_forward(previous: TiledArray, pixels: TiledArray, team: Team) -> None:
    """Copy the last classes past an empty frame, since their own shelf does not last."""
    list(team.spread(partial(_copy, previous, pixels), pixels.tiling.tiles, pixels.shelf, "copy"))


def _copy(source: TiledArray, target: TiledArray, tile: int, _: Team) -> None:
    target.put(tile, source.tile(tile))


class _Patch(NamedTuple):
    """A box of the frame with its colours and its classes, padded. Its cuts count if `is_cut`."""

    box: Box
    grid: Grid
    picture: Picture
    pixels: np.ndarray
    is_cut: bool

    def view(self, padded: np.ndarray, box: Box) -> np.ndarray:
        return self.grid.interior(padded)[box.inside(self.box)]

    def part(self, box: Box) -> Grid:
        """Describe a smaller box in the same layout."""
        (depth, height, width), grid = box.shape, self.grid
        start = np.subtract(box.low, self.box.low) @ (grid.plane, grid.row, 1)
        return grid._replace(
            depth=depth, height=height, width=width, margin=grid.margin + int(start)
        )


class TiledClasses(NamedTuple):
    """One frame's classes. Those of its pixels go into `pixels`, for the next one's hysteresis."""

    mosaic: Mosaic
    coding: Coding
    classes: Classes
    min_size: int
    previous: TiledArray | None
    pixels: TiledArray

    def regions(self, team: Team) -> tuple[TiledRuns, np.ndarray]:
        """Return the frame's regions, and their pixel values from region 0."""
        seams, tiles = Seams.of(self.mosaic, "regions"), self.mosaic.tiling.tiles
        found = list(
            team.spread(partial(self._put, seams), tiles, seams.scratch, "regions", share=0.8)
        )
        runs = seams.joined(team, np.concatenate([own[1:] for own in found]))
        rows = np.zeros(runs.highest + 1, np.uint16)
        for piece, own in zip(runs.pieces, found, strict=True):
            rows[piece.numbers] = own
        return runs, rows

    def _put(self, seams: Seams, tile: int, team: Team) -> np.ndarray:
        runs, rows = self._outline(tile, team)
        # All pixels may join across a face; their classes then decide.
        faces = [np.array(True) if start else None for start in seams.tiling.box(tile).low]
        seams.put(tile, runs, faces)
        return rows

    def _outline(self, tile: int, team: Team) -> tuple[Runs, np.ndarray]:
        box, halo = self.mosaic.tiling.box(tile), self._usual_halo()
        patch = self._patch(box, halo)
        self.pixels.put(tile, patch.view(patch.pixels, box))
        dissolved = team.aside(self._dissolve, patch)
        if patch.is_cut and patch.view(dissolved.pixels, box).max() < UNKNOWN:
            return dissolved.outline(patch.part(box))

        grid, picture = Grid.around(box.shape), patch.picture._replace(colors=_NO_PIXELS)
        pixels = _padded(grid, patch.view(dissolved.pixels, box))
        del patch, dissolved
        self._complete(grid.interior(pixels), box, 2 * halo, team)
        return dissolve(picture, self.classes, pixels, grid, min_size=0).outline(grid)

    def _usual_halo(self) -> int:
        depth = self.mosaic.shape[0]
        side = max(math.sqrt(self.min_size / depth), self.min_size ** (1 / 3))
        return math.ceil(_HALO_PER_SIDE * side) + _LEAST_HALO[depth > 1]

    def _complete(self, known: np.ndarray, box: Box, halo: int, team: Team) -> None:
        """Fill in the UNKNOWN pixels of a box."""
        for touched in boxes_around(known == UNKNOWN, box):
            team.check()
            patch, part = self._patch(touched, halo), known[touched.inside(box)]
            np.copyto(
                part,
                patch.view(team.aside(self._dissolve, patch).pixels, touched),
                where=part == UNKNOWN,
            )
            del patch
            self._complete(part, touched, 2 * halo, team)

    def _patch(self, box: Box, halo: int) -> _Patch:
        """Classify a box with a halo, or with as much of it as fits."""
        mosaic, previous = self.mosaic, None
        most, fitting = for_channels(MOST_BOX_PIXELS, len(self.coding.factor)), halo
        while fitting > 1 and math.prod(box.grown(fitting, mosaic.shape).shape) > most:
            fitting = fitting * 15 // 16
        outer = box.grown(fitting, mosaic.shape)
        grid = Grid.around(outer.shape)
        colors, table, weights, _ = self.coding.place(
            self.coding.quantize(mosaic.read(outer), grid)
        )
        if self.previous is not None and self.classes.hysteresis > 0:
            previous = _padded(grid, self.previous.read(outer))
        picture = Picture(table, weights, colors, grid.row, _NO_PIXELS)
        pixels = self.classes.assign(table, colors, previous)
        return _Patch(outer, grid, picture, pixels, is_cut=fitting == halo)

    def _dissolve(self, patch: _Patch) -> Dissolved:
        box, grid, picture, _, is_cut = patch
        pixels = patch.pixels.astype(np.uint16)
        for axis, length in enumerate(self.mosaic.shape if is_cut else ()):
            layers = np.moveaxis(grid.interior(pixels), axis, 0)
            for end, is_inside in ((0, box.low[axis] > 0), (-1, box.high[axis] < length)):
                if is_inside:
                    layers[end][layers[end] != 0] = UNKNOWN
        return dissolve(picture, self.classes, pixels, grid, self.min_size, is_cut=is_cut)


def _padded(grid: Grid, pixels: np.ndarray) -> np.ndarray:
    flat = np.zeros(grid.size, pixels.dtype)
    grid.interior(flat)[...] = pixels
    return flat
