"""Forms, selects and outlines the objects of a large frame.

Each tile forms objects with a halo, and keeps its own pieces of them. Pieces are joined if their
objects end at the same block or go on across a face, so an object of any size is whole and is there
once. Its moments are the sums of its pieces', and its measures are those seen from the tile with
its largest piece.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.margins import outline_margins
from napari_meanshift.kernels.moments import MOMENTS, moved, region_moments
from napari_meanshift.kernels.runs import paint_runs
from napari_meanshift.methods.objects.finder import Finder, Memory
from napari_meanshift.methods.objects.fragments import Fragments, trace_fragments
from napari_meanshift.methods.objects.noise import Noise
from napari_meanshift.methods.objects.patches import Patch, Patches
from napari_meanshift.methods.objects.selection import Evidence, Measures, Samples
from napari_meanshift.methods.objects.splitting import Cells, find_basins, join_basins
from napari_meanshift.methods.seams import Seams
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.partition import Piece, Runs, TiledRuns
from napari_meanshift.model.tiling import Box, triple

_HALO = (6.0, 2.0)  # diameters, in a plane and in a volume
_NEAR = (1.5, 0.0)  # an object that reaches from so near a tile to the halo's end doubles it
_MOST_BLOCKS = 1 << 23  # in a tile with a widened halo


class ShelvedCells(NamedTuple):
    """A frame's Cells: the arrays "cells" and "inside", and which are "established"."""

    patches: Patches

    def read(self, box: Box) -> Cells:
        """Return what a box holds of them, numbered anew."""
        runs, numbers = Runs.of(self.patches.array("cells").read(box))
        labels = _painted(runs, box)
        moments, _ = region_moments(labels * self.patches.array("inside").read(box), len(numbers))
        return Cells(labels, moments, np.asarray(self.patches.shelf.get("established", 0)[numbers]))

    def carried_to(self, mosaic: Mosaic, team: Team) -> "ShelvedCells":
        """Copy them to the shelf of a frame that has no objects, since their own will not last."""
        target = self.patches._replace(shelf=mosaic.shelves.scratch)
        target.shelf.put("established", 0, np.array(self.patches.shelf.get("established", 0)))
        target.each(partial(self._copy, target), "carried", team)
        return ShelvedCells(target)

    def _copy(self, target: Patches, tile: int, _: Team) -> None:
        for name in ("cells", "inside"):
            target.array(name).put(tile, self.patches.array(name).tile(tile))


def decide(
    finder: Finder, mosaic: Mosaic, noise: Noise, memory: Memory[ShelvedCells], team: Team
) -> int:
    """Do `Finder.decide` and `Finder.margins` on what `shelve_relief` left; count the objects."""
    patches = Patches.of(finder.lattice, mosaic)
    steps = _Steps(finder, patches, Seams("pieces", patches.tiling, patches.shelf, patches.shelf))
    assess = partial(steps.assess, noise, memory.cells)
    parts, lasts = zip(*patches.each(assess, "assess", team), strict=True)
    for name in ("relief", "jumps"):
        patches.array(name).drop()
    # Blocks climb across corners too, so the pieces of an object need not share a face.
    pieces = steps.seams.joined(team, marks=np.concatenate(lasts)).pieces
    evidence = _joined(parts, [piece.numbers for piece in pieces])
    del parts, lasts
    choice = finder.choose(evidence, noise, memory)
    if len(choice.kept) == 1:
        return 0

    numbers = choice.numbers(len(evidence.moments))
    del evidence
    renumbered = (piece._replace(numbers=numbers[piece.numbers]) for piece in pieces)
    tiles = (
        (own, choice.evidence.where(own.numbers), choice.edges[own.numbers]) for own in renumbered
    )
    list(team.spread(steps.keep, tiles, patches.shelf, "keep"))
    patches.shelf.put("established", 0, choice.evidence.established)
    for name in ("heights", "cores"):
        patches.array(name).drop()
    memory.cells = ShelvedCells(patches)
    return len(choice.kept) - 1


def outline(finder: Finder, mosaic: Mosaic, team: Team) -> TiledRuns:
    """Trace the objects that `decide` left, in the frame's own tiles."""
    patches, tiles = Patches.of(finder.lattice, mosaic), mosaic.tiling.tiles
    seams = Seams.of(mosaic, "fragments")
    work = partial(_trace, finder, patches, mosaic, seams)
    parts = list(team.spread(work, tiles, patches.shelf, "outlines"))
    patches.array("margins").drop()
    joined = seams.joined(team, np.concatenate([part.owners[1:] for part in parts]))
    whole = Fragments(np.zeros(joined.highest + 1, np.uint32), np.zeros(joined.highest + 1))
    for piece, part in zip(joined.pieces, parts, strict=True):
        whole.owners[piece.numbers] = part.owners
        np.add.at(whole.sizes, piece.numbers, part.sizes)
    kept = whole.kept()
    pieces = [Piece(patches.shelf, "outlines", p.tile, kept[p.numbers]) for p in joined.pieces]
    return TiledRuns(mosaic.tiling, pieces)


class _Steps(NamedTuple):
    finder: Finder
    patches: Patches
    seams: Seams

    def assess(
        self, noise: Noise, before: ShelvedCells | None, tile: int, _: Team
    ) -> tuple[Evidence, np.ndarray]:
        """Store a tile's pieces; return their own moments, with the measures of their objects.

        Also return, from piece 1, the position in the frame of each object's last block.
        """
        patch, cells, inside, earlier = self._formed(tile, before)
        labels, own = cells.labels, patch.inner(cells.labels)
        is_wanted = np.zeros(len(cells.moments), bool)
        is_wanted[own], is_wanted[0] = True, False
        heights, jumps = (self.patches.array(name).read(patch.box) for name in ("heights", "jumps"))
        samples = Samples.of(is_wanted[labels], heights, inside, jumps)
        evidence = self.finder.assess(cells, samples, noise, earlier)

        moments, _boxes = region_moments(own * patch.inner(inside), len(evidence.moments))
        matters = evidence.possible(patch.lattice) | (moments[:, 0] < evidence.moments[:, 0])
        runs, present = Runs.of(own * matters.take(own))
        self.seams.put(tile, runs, [_links(labels, patch, axis) for axis in range(3)])
        lasts = np.zeros(len(moments), np.int64)
        np.maximum.at(lasts, labels.take(samples.places), samples.places)
        return (
            evidence.where(present)._replace(moments=moved(moments[present], patch.own.low)),
            patch.box.positions(lasts[present[1:]], self.patches.lattice.shape),
        )

    def _formed(
        self, tile: int, before: ShelvedCells | None, widening: int = 1
    ) -> tuple[Patch, Cells, np.ndarray, Cells | None]:
        """Form objects in a tile with a halo. Also return its foreground, and the last frame's."""
        patches, is_volume = self.patches, self.patches.lattice.shape[0] > 1
        patch, wider = (_around(patches, tile, k * widening * _HALO[is_volume]) for k in (1, 2))
        inside, earlier = patches.array("inside").read(patch.box), before and before.read(patch.box)
        basins = find_basins(patches.array("relief").read(patch.box), inside)
        cells, near = (
            join_basins(basins, patch.lattice, earlier),
            patches.around(tile, _NEAR[is_volume]),
        )
        is_widest = math.prod(wider.box.shape) > _MOST_BLOCKS
        if is_widest or not _outgrows(cells.labels, patch.box, near.box, wider.box):
            return patch, cells, inside, earlier
        del cells, basins, inside, earlier
        return self._formed(tile, before, 2 * widening)

    def keep(self, chosen: tuple[Piece, Evidence, np.ndarray], _: Team) -> None:
        piece, evidence, edges = chosen
        tile, array = piece.tile, self.patches.array
        box = self.patches.tiling.box(tile)
        is_kept = (piece.numbers > 0) * np.arange(len(piece.numbers), dtype=np.uint32)
        labels = _painted(piece.own_runs.renumbered(is_kept), box)
        outlines = self.finder.outlines(evidence, edges)
        outlines = outlines._replace(centers=outlines.centers - box.low)
        margins = outline_margins(
            labels, array("heights").read(box), array("cores").read(box), outlines
        )
        array("margins").put(tile, margins)
        array("cells").put(tile, piece.numbers.take(labels))


def _around(patches: Patches, tile: int, reach: float) -> Patch:
    """Begin at even places, so that a centroid between two blocks rounds as in the whole frame."""
    own, (low, high), _ = patches.around(tile, reach)
    box = Box(triple(np.array(low) // 2 * 2), high)
    return Patch(own, box, patches.lattice.within(box))


def _painted(runs: Runs, box: Box) -> np.ndarray:
    labels = np.empty(box.shape, np.int32)
    paint_runs(*runs, np.arange(runs.highest + 1, dtype=np.int32), labels.reshape(-1))
    return labels


def _outgrows(labels: np.ndarray, box: Box, near: Box, wider: Box) -> bool:
    """Tell whether any of a box's objects lies both `near` and on a side that can move out."""
    is_cut = np.zeros(labels.max() + 1, bool)
    for side, axis in np.argwhere(np.not_equal(box, wider)):
        is_cut[labels.take(-side, axis)] = True
    is_cut[0] = False
    return bool(is_cut.take(labels[near.inside(box)]).any())


def _links(labels: np.ndarray, patch: Patch, axis: int) -> np.ndarray | None:
    """Mark where an object goes on across the tile's low face."""
    if not patch.own.low[axis]:
        return None
    inner = patch.own.inside(patch.box)
    here, there = (
        labels[(*inner[:axis], inner[axis].start - back, *inner[axis + 1 :])] for back in (0, 1)
    )
    return np.asarray(here == there)


def _joined(parts: Sequence[Evidence], numbers: list[np.ndarray]) -> Evidence:
    """Combine each tile's pieces, given the object that each belongs to."""
    count = max(int(own.max()) for own in numbers) + 1
    measures = Measures(*(np.ones(count, column.dtype) for column in parts[0].measures))
    whole = Evidence(np.zeros((count, MOMENTS)), np.zeros(count, bool), np.ones(count), measures)
    largest = np.full(count, -1.0)
    for part, own in zip(parts, numbers, strict=True):
        sizes = part.moments[:, 0]
        np.add.at(whole.moments, own, part.moments)
        np.maximum.at(largest, own, sizes)
        leads = sizes == largest[own]
        for column, values in zip(*(_judged(rows) for rows in (whole, part)), strict=True):
            column[own[leads]] = values[leads]
    return whole


def _judged(evidence: Evidence) -> tuple[np.ndarray, ...]:
    return evidence.established, evidence.demands, *evidence.measures


def _trace(
    finder: Finder, patches: Patches, mosaic: Mosaic, seams: Seams, tile: int, _: Team
) -> Fragments:
    """Store the runs of a tile's fragments."""
    lattice, box = finder.lattice, mosaic.tiling.box(tile)
    blocks = lattice.covering(box).grown(1, lattice.shape)
    labels, margins = (patches.array(name).read(blocks) for name in ("cells", "margins"))
    within = Box(*map(triple, np.subtract(box, lattice.covered(blocks, mosaic.shape).low)))
    valid = None if mosaic.valid is None else mosaic.valid.read(box)
    trace = partial(finder.trace, labels, margins, within)
    unmasked, runs, fragments = trace_fragments(trace, box.shape, valid)
    seams.put(tile, unmasked, [np.array(True) if low else None for low in box.low])
    patches.shelf.put("outlines", tile, np.stack(runs))
    return fragments
