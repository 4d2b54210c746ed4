"""Finds the components of a large frame, and absorbs the small ones, just as if it were whole.

Components are too many to gather, so each tile keeps its own and all tiles take each round of
absorbing together. A tile also sees the layer of pixels before its low faces. Its regions at a face
are its rim; only those are gathered, to be summed, and to choose among all their neighbours.
"""

from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.adjacency import closest_neighbors, merged_numbers, sum_rows
from napari_meanshift.kernels.numbering import first_pixels, ranked
from napari_meanshift.methods.regions.absorbing import Specks, renumbered
from napari_meanshift.methods.regions.grouping import Grouping, components
from napari_meanshift.methods.seams import Seams
from napari_meanshift.methods.smoothing.planes import planes_of
from napari_meanshift.methods.smoothing.tiles import TiledFilter
from napari_meanshift.model.partition import TiledRuns
from napari_meanshift.model.sets import distinct, distinct_couples
from napari_meanshift.model.tiling import Box, Tiling, triple

u32 = np.uint32


class _Rim(NamedTuple):
    """The sums of some regions, and the position in the frame of each one's first pixel."""

    sums: np.ndarray
    firsts: np.ndarray


class _Faces(NamedTuple):
    """By axis, the row of a tile's rim at each valid pixel before it, and at its high face."""

    before: dict[int, np.ndarray]
    high: dict[int, np.ndarray]


class _Wishes(NamedTuple):
    """The closest neighbour that one tile knows for each small region of its rim.

    `rows` are in the rim before the round, and `partners` in the one after it.
    """

    rows: np.ndarray
    partners: np.ndarray
    gaps: np.ndarray
    partner_firsts: np.ndarray


class _Outcome(NamedTuple):
    """A tile's rim after a round, and the row there of each that it had before."""

    rim: _Rim
    moved: np.ndarray
    wishes: _Wishes
    is_settled: bool


class _Gathered(NamedTuple):
    """All rims in a row: where each starts, each entry's region, and the totals of those."""

    starts: np.ndarray
    regions: np.ndarray
    totals: _Rim

    @classmethod
    def of(cls, rims: list[_Rim], joins: np.ndarray) -> "_Gathered":
        """Take the entries that are paired in `joins` for one region."""
        starts = _starts(rims)
        regions, highest = merged_numbers(joins.astype(u32) + u32(1), starts[-1] + 1)
        regions = regions[1:] - u32(1)
        sums, own_firsts = map(np.concatenate, zip(*rims, strict=True))
        firsts = _least(own_firsts, regions, highest)
        return cls(starts, regions, _Rim(sum_rows(sums, regions, highest), firsts))

    def totals_of(self, tile: int) -> _Rim:
        """Describe the whole of each region in a tile's rim."""
        regions = self.regions[self.starts[tile] : self.starts[tile + 1]]
        return _Rim(self.totals.sums[regions], self.totals.firsts[regions])

    def after(self, outcomes: list[_Outcome]) -> "_Gathered":
        """Grant each region the best of its wishes."""
        rims = [outcome.rim for outcome in outcomes]
        starts = _starts(rims)
        moved = np.concatenate([each.moved + starts[tile] for tile, each in enumerate(outcomes)])
        entry_of = _least(moved, self.regions, len(self.totals.sums))
        wishes = (
            own._replace(rows=own.rows + self.starts[tile], partners=own.partners + starts[tile])
            for tile, own in enumerate(outcome.wishes for outcome in outcomes)
        )
        rows, partners, gaps, partner_firsts = map(np.concatenate, zip(*wishes, strict=True))
        order = np.lexsort((partner_firsts, gaps))
        wishers, best = np.unique(self.regions[rows[order]], return_index=True)
        joins = (moved, entry_of[self.regions]), (entry_of[wishers], partners[order[best]])
        return _Gathered.of(rims, np.concatenate([np.column_stack(pairs) for pairs in joins]))


class _Tiles(NamedTuple):
    """The steps that each tile takes."""

    filtered: TiledFilter
    seams: Seams
    threshold: float
    min_size: int
    by_plane: bool

    def start(self, tile: int, team: Team) -> _Rim:
        """Find a tile's components."""
        tiling = self.seams.tiling
        box, outer = self._boxes(tile)
        planes = planes_of(self.filtered.features(outer, team))
        grouping = components(planes, self.threshold, team, by_plane=self.by_plane)
        owned = owned_pixels(box, outer)
        specks = Specks.of(grouping, planes, self.min_size, by_plane=self.by_plane, owned=owned)

        labels = grouping.labels.reshape(outer.shape)
        own = labels[box.inside(outer)]
        axes = [axis for axis in range(self.by_plane, 3) if box.high[axis] < tiling.shape[axis]]
        sides = _layers_before(labels, box, outer), {axis: own.take(-1, axis) for axis in axes}
        faces = [{axis: face[face > 0] for axis, face in side.items()} for side in sides]
        rim = distinct(np.concatenate([np.empty(0, u32), *faces[0].values(), *faces[1].values()]))
        firsts = _first_pixels(grouping, outer, tiling)
        self.seams.scratch.put("components", tile, labels)
        self.seams.scratch.put("specks 0", tile, (specks, firsts, rim))
        rows = ({k: rim.searchsorted(face).astype(u32) for k, face in f.items()} for f in faces)
        self.seams.scratch.put("rim faces", tile, _Faces(*rows))
        return _Rim(specks.sums[rim], firsts[rim])

    def across(self, tile: int, _: Team) -> dict[int, np.ndarray]:
        """Pair a tile's rim with that of each tile before it, where they hold the same pixel."""
        scratch, pairs = self.seams.scratch, {}
        for axis, rows in scratch.get("rim faces", tile).before.items():
            other = self.seams.tiling.before(tile, axis) or 0
            facing = scratch.get("rim faces", other).high[axis]
            pairs[other] = distinct_couples(rows, facing).astype(u32)
        return pairs

    def absorb(self, step: int, task: tuple[int, _Rim], _: Team) -> _Outcome:
        """Take a round, knowing the totals of the rim."""
        (tile, totals), scratch = task, self.seams.scratch
        specks, firsts, rim = scratch.get(f"specks {step}", tile)
        firsts, ranks = _in_scan_order(firsts, rim, totals.firsts)
        specks, rim = specks.contracted(ranks, len(firsts) - 1), ranks[rim]

        own_sums, specks.sums[rim] = specks.sums[rim], totals.sums
        pairs, gaps = closest_neighbors(*specks)
        specks.sums[rim] = own_sums
        row_of = np.full(len(firsts), -1, np.int32)
        row_of[rim] = np.arange(len(rim))
        (at_rim,) = (row_of[pairs[:, 0]] >= 0).nonzero()
        wishers, partners = pairs[at_rim].T
        pairs[at_rim, 1] = wishers  # they wait for what the other tiles know
        numbers, highest = merged_numbers(pairs, len(firsts))

        new_rim, rows = np.unique(numbers[np.append(rim, partners)], return_inverse=True)
        specks, new_firsts = (
            specks.contracted(numbers, highest),
            _least(firsts, numbers, highest + 1),
        )
        scratch.put(f"specks {step + 1}", tile, (specks, new_firsts, new_rim))
        scratch.put(f"absorbed {step}", tile, renumbered(ranks, [numbers]))
        wishes = _Wishes(row_of[wishers], rows[len(rim) :], gaps[at_rim], firsts[partners])
        own = _Rim(specks.sums[new_rim], new_firsts[new_rim])
        return _Outcome(own, rows[: len(rim)], wishes, not len(pairs))

    def finish(self, steps: int, tile: int, _: Team) -> None:
        """Hand what became of a tile's pixels to the seams."""
        (box, outer), scratch = self._boxes(tile), self.seams.scratch
        rounds = [scratch.get(f"absorbed {step}", tile) for step in range(steps)]
        labels = renumbered(scratch.get("components", tile), rounds)
        own, before = labels[box.inside(outer)], _layers_before(labels, box, outer)
        links = [before[k] == own.take(0, k) if k in before else None for k in range(3)]
        has_pixels = scratch.get(f"specks {steps}", tile)[0].sums[1:, 0] > 0
        numbers = np.append(0, has_pixels).cumsum(dtype=u32)
        runs = Grouping(own.ravel(), len(has_pixels), box.shape).runs()
        self.seams.put(tile, runs.renumbered(numbers), links)

    def _boxes(self, tile: int) -> tuple[Box, Box]:
        box = self.seams.tiling.box(tile)
        low = np.maximum(np.subtract(box.low, (not self.by_plane, 1, 1)), 0)
        return box, Box(triple(low), box.high)


def tiled_components(
    tiled: TiledFilter,
    threshold: float,
    min_size: int,
    team: Team,
    *,
    by_plane: bool = False,
    kept: bool = False,
) -> TiledRuns:
    """Do what `components` and `without_small` do. Runs that are `kept` last with the result."""
    seams = Seams.of(tiled.mosaic, "regions", kept=kept)
    scratch, tiles = seams.scratch, seams.tiling.tiles
    work = _Tiles(tiled.prepared(team), seams, threshold, min_size, by_plane)
    gathered = _first_rims(work, team)
    if work.filtered.finished is not None:
        work.filtered.finished.drop()

    for step in count():
        tasks = zip(tiles, map(gathered.totals_of, tiles), strict=True)
        outcomes = list(team.spread(partial(work.absorb, step), tasks, scratch, f"absorb {step}"))
        scratch.drop(f"specks {step}")
        if all(outcome.is_settled for outcome in outcomes):
            break
        gathered = gathered.after(outcomes)

    list(team.spread(partial(work.finish, step + 1), tiles, scratch, "finish"))
    for name in ("components", f"specks {step + 1}", *(f"absorbed {k}" for k in range(step + 1))):
        scratch.drop(name)
    return seams.joined(team)


def owned_pixels(box: Box, outer: Box) -> np.ndarray:
    """Mark, among the flat pixels of `outer`, those of `box`."""
    owned = np.zeros(outer.shape, bool)
    owned[box.inside(outer)] = True
    return owned.ravel()


def _first_rims(work: _Tiles, team: Team) -> _Gathered:
    """Find all components, and join the entries that two tiles have for the same one."""
    scratch, tiles = work.seams.scratch, work.seams.tiling.tiles
    rims = list(team.spread(work.start, tiles, scratch, "start", share=0.5))
    starts, joins = _starts(rims).astype(u32), [np.empty((0, 2), u32)]
    for tile, across in enumerate(team.spread(work.across, tiles, scratch, "across")):
        joins += (pairs + starts[[tile, other]] for other, pairs in across.items())
    scratch.drop("rim faces")
    return _Gathered.of(rims, np.concatenate(joins))


def _layers_before(labels: np.ndarray, box: Box, outer: Box) -> dict[int, np.ndarray]:
    """Take, by axis, the labels of `outer` that lie just before the low faces of `box`."""
    inside = box.inside(outer)
    return {
        axis: labels.take(0, axis)[inside[:axis] + inside[axis + 1 :]]
        for axis in range(3)
        if outer.low[axis] < box.low[axis]
    }


def _first_pixels(grouping: Grouping, box: Box, tiling: Tiling) -> np.ndarray:
    """Find where in the frame each region of a box begins. Region 0 comes before all."""
    z, y = np.ogrid[box.slices[:2]]
    starts = np.ravel_multi_index((z, y, box.low[2]), tiling.shape).ravel()
    return first_pixels(grouping.labels.reshape(len(starts), -1), starts, grouping.highest)


def _in_scan_order(
    firsts: np.ndarray, rim: np.ndarray, rim_firsts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Order a tile's regions by where they begin in the frame; return those places and ranks.

    That joins the regions which are joined elsewhere, and breaks ties as in a whole frame.
    """
    firsts = firsts.copy()
    firsts[rim] = rim_firsts
    # The stable sort is quick on what is nearly in order.
    return ranked(firsts, np.argsort(firsts, kind="stable"))


def _least(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    # `at` is 15 times as slow unless the dtypes are one object, which pickle and Numba undo.
    least = np.full(count, np.iinfo(values.dtype).max, values.dtype)
    np.minimum.at(least, groups, values)
    return least


def _starts(rims: list[_Rim]) -> np.ndarray:
    return np.cumsum([0, *(len(rim.sums) for rim in rims)])
