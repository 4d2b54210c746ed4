"""Flattens, filters and thresholds a large frame, in passes between its global figures."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.objects.background import (
    LEVEL_REACH,
    Background,
    background_lattice,
)
from napari_meanshift.methods.objects.finder import Finder
from napari_meanshift.methods.objects.foreground import (
    PLATEAU_REACH,
    Foreground,
    Summits,
    detail_cap,
    largest_hole,
    plateau_lattice,
    tidied,
)
from napari_meanshift.methods.objects.noise import Noise
from napari_meanshift.methods.objects.patches import (
    Patch,
    Patches,
    Shrinking,
    first_pixel,
    signal_in,
)
from napari_meanshift.methods.objects.selection import jumps_of
from napari_meanshift.methods.objects.signal import Signal, filled
from napari_meanshift.methods.objects.splitting import RELIEF_REACH, relief_of
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.shelf import TiledArray, by_tile
from napari_meanshift.model.tiling import Box, Triple

_FILL_REACH = 1.5  # diameters; masked blocks farther from valid ones bear on no plateau
_LARGEST_BLOCK = 1 << 24  # pixels, which are read at once


def shelve_relief(finder: Finder, mosaic: Mosaic, team: Team) -> Noise:
    """Do `Finder.look` up to the climbing, and return the noise of the frame's pixels.

    It leaves the arrays "heights", "jumps", "relief", "inside" and "cores" on the frame's Patches.
    """
    if math.prod(finder.lattice.factors) > _LARGEST_BLOCK:
        raise ValueError(
            f"A diameter of {finder.diameter:,.0f} pixels is too large to be sought in tiles. "
            "Check its unit, or segment a coarser level of the image."
        )
    lattice, blend = finder.lattice, finder.search.blend(mosaic, finder.sign)
    first, coarse = first_pixel(mosaic, blend), background_lattice(lattice)
    blocks = Shrinking(mosaic, lattice, blend, first.offset, finder.sign).shelved("blocks", team)
    means = Shrinking(blocks, coarse).shelved("coarse blocks", team)
    fine, wide = Patches.of(lattice, mosaic), Patches.of(coarse, mosaic)
    blocks = _filled(blocks, fine, _FILL_REACH, team)
    means = _filled(means, wide, _FILL_REACH + LEVEL_REACH, team)
    steps = _Steps(finder, blocks, means, fine, wide)

    contrast = max(wide.each(steps.floor, "floor", team))
    limits = finder.noise_limits(first.quantum)
    noise = limits.measure(blocks, partial(steps.above_floor, team), lattice, contrast)
    if noise.deviation:
        wide.each(partial(steps.level, noise.deviation), "level", team)
        fine.each(partial(steps.heights, noise.deviation), "heights", team)
        blocks.values.drop()
        cap = detail_cap(fine.each(steps.summits, "summits", team))
        fine.each(partial(steps.threshold, cap, noise.glowing), "threshold", team)
        fine.each(steps.relief, "relief", team)
        for name in ("plateaus", "above"):
            fine.array(name).drop()
    return noise._replace(deviation=noise.deviation / finder.gain)


def _filled(blocks: Mosaic, patches: Patches, reach: float, team: Team) -> Mosaic:
    """Do `filled` for the blocks within so many diameters of a valid one, along every axis."""
    if blocks.valid is None:
        return blocks
    values = patches.array(f"{blocks.values.name} filled")
    # The nearest is chosen by counting blocks, whatever their sides.
    halo = math.ceil(math.hypot(*np.ceil(reach / np.array(patches.lattice.steps))))
    patches.each(partial(_fill, blocks, values, halo), values.name, team)
    blocks.values.drop()
    return replace(blocks, values=values)


def _fill(blocks: Mosaic, values: TiledArray, halo: int, tile: int, _: Team) -> None:
    box = values.tiling.box(tile)
    wider = box if signal_in(blocks, box).valid is None else box.grown(halo, blocks.shape)
    values.put(tile, filled(signal_in(blocks, wider)).values[box.inside(wider)][..., np.newaxis])


class _Steps(NamedTuple):
    """The work on one tile, of the background's `wide` lattice or of the `fine` one."""

    finder: Finder
    blocks: Mosaic
    means: Mosaic
    fine: Patches
    wide: Patches

    def floor(self, tile: int, _: Team) -> float:
        patch, background = self._background(tile)
        self.wide.array("floor").put(tile, patch.inner(background.floor))
        counted = True if self.means.valid is None else self.means.valid.read(patch.own)
        return float((patch.inner(background.contrasts) * counted).max())

    def above_floor(self, team: Team, positions: np.ndarray) -> np.ndarray:
        tiles, within = self.fine.tiling.locate(positions)
        groups, heights = by_tile(tiles), np.empty(len(positions), np.float32)
        samples = ((tile, within[rows]) for tile, rows in groups)
        found = team.spread(self._sample, samples, self.fine.shelf, "noise")
        for (_, rows), own in zip(groups, found, strict=True):
            heights[rows] = own
        return heights

    def _sample(self, sample: tuple[int, np.ndarray], _: Team) -> np.ndarray:
        tile, within = sample
        box = self.fine.tiling.box(tile)
        return np.asarray(
            (self.blocks.values.read(box)[..., 0] - self._enlarged("floor", box)).take(within)
        )

    def level(self, deviation: float, tile: int, _: Team) -> None:
        patch, background = self._background(tile)
        self.wide.array("level").put(tile, patch.inner(background.level(deviation)))

    def heights(self, deviation: float, tile: int, team: Team) -> None:
        patch = self.fine.around(tile, self.finder.filter_reach)
        values = self.blocks.values.read(patch.box)[..., 0]
        unfiltered = (values - self._enlarged("level", patch.box)) / deviation
        self.fine.array("jumps").put(tile, patch.inner(jumps_of(unfiltered)))
        self.fine.array("heights").put(tile, patch.inner(self.finder.filtered(unfiltered, team)))

    def summits(self, tile: int, _: Team) -> list[Summits]:
        patch, heights, coarse = self._for_plateaus(tile)
        # A coarse block is counted by the tile that holds its last corner.
        own = Box(*(_floor_to(corner, coarse, self.fine.lattice.shape) for corner in patch.own))
        counted = np.zeros(patch.box.shape, bool)
        counted[own.inside(patch.box)] = True
        if self.blocks.valid is not None:
            counted &= self.blocks.valid.read(patch.box)
        return self.finder._replace(lattice=patch.lattice).bodies(heights).summits(counted)

    def threshold(self, cap: float, glowing: float, tile: int, _: Team) -> None:
        patch, heights, _coarse = self._for_plateaus(tile)
        bodies = self.finder._replace(lattice=patch.lattice).bodies(heights)
        for name, blocks in zip(
            ("above", "plateaus"), bodies.threshold(heights, cap, glowing), strict=True
        ):
            self.fine.array(name).put(tile, patch.inner(blocks))

    def relief(self, tile: int, _: Team) -> None:
        fine, patch = self.fine, self.fine.around(tile, RELIEF_REACH)
        longest = math.ceil(largest_hole(fine.lattice))
        wider = patch.box.grown((0, longest, longest), fine.lattice.shape)
        valid = None if self.blocks.valid is None else self.blocks.valid.read(wider)
        inside = tidied(fine.array("above").read(wider), valid, fine.lattice)
        heights, plateaus = (fine.array(name).read(patch.box) for name in ("heights", "plateaus"))
        foreground = Foreground(inside[patch.box.inside(wider)], plateaus)
        relief = relief_of(heights, foreground, patch.lattice)
        for name, blocks in zip(("relief", "inside", "cores"), relief, strict=True):
            fine.array(name).put(tile, patch.inner(blocks))

    def _background(self, tile: int) -> tuple[Patch, Background]:
        # Even the floor needs more than its own reach, for the slope that a thin tile continues.
        patch = self.wide.around(tile, LEVEL_REACH)
        means = Signal(self.means.values.read(patch.box)[..., 0], None, 0.0)
        return patch, Background.of(means, patch.lattice)

    def _for_plateaus(self, tile: int) -> tuple[Patch, np.ndarray, Lattice]:
        coarse = plateau_lattice(self.fine.lattice)
        patch = self.fine.around(tile, PLATEAU_REACH, coarse)
        return patch, self.fine.array("heights").read(patch.box), coarse

    def _enlarged(self, name: str, box: Box) -> np.ndarray:
        coarse = self.wide.lattice
        around = coarse.covering(box).grown(1, coarse.shape)
        covered = coarse.covered(around, self.fine.lattice.shape)
        return coarse.enlarge(self.wide.array(name).read(around), covered.shape)[
            box.inside(covered)
        ]


def _floor_to(corner: Triple, coarse: Lattice, shape: Triple) -> Triple:
    z, y, x = (
        place if place == length else place - place % factor
        for place, factor, length in zip(corner, coarse.factors, shape, strict=True)
    )
    return z, y, x
