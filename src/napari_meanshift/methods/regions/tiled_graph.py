"""The graph of a large frame, which merges just as if it were whole.

Each tile keeps the sums over its own pixels on the shelf, and prices its pairs. Only the choice of
a round's merges is made in one place, from the cheapest pairs. A region that several tiles hold is
shared: its sums are added up there too, and so are the borders between two such regions.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.adjacency import distinct_pairs, sum_rows
from napari_meanshift.methods.regions.graph import RegionGraph
from napari_meanshift.methods.regions.merging import Priced, Round, merge_rounds, next_round
from napari_meanshift.model.shelf import Shelf


class _Part(NamedTuple):
    """Some of a tile's graph, its `lengths`, and the frame's ascending number for each region."""

    graph: RegionGraph
    lengths: np.ndarray
    members: np.ndarray


class Shelved(NamedTuple):
    """The frame's number for each region of a tile, and the part of its graph that is shared."""

    members: np.ndarray
    shared: _Part


class _Totals(NamedTuple):
    """A tile's `members`, which of them are shared, and the whole sums of those."""

    tile: int
    members: np.ndarray
    is_shared: np.ndarray
    regions: np.ndarray
    lengths: np.ndarray


class TiledGraph(NamedTuple):
    """A graph after `step` rounds.

    Attributes
    ----------
    shelf, step
        Where each tile's RegionGraph lies.
    members
        For each tile, the frame's numbers of its regions, ascending from 0.
    areas
        The pixels of each region.
    shared
        The shared regions, whole, and region 0.
    has_borders
        Whether any two leaves touch.
    most_whole
        How few regions are gathered into one graph.

    """

    shelf: Shelf
    step: int
    members: list[np.ndarray]
    areas: np.ndarray
    shared: _Part
    has_borders: bool
    most_whole: int

    @property
    def is_luv(self) -> bool:
        """As for a RegionGraph."""
        return self.shared.graph.is_luv

    @property
    def is_volume(self) -> bool:
        """As for a RegionGraph."""
        return self.shared.graph.is_volume

    def rounds(self, weights: np.ndarray, min_size: int, team: Team) -> Iterator[Round]:
        """Give what `merge_rounds` would. This uses the graph up."""
        graph = self
        while len(graph.areas) > graph.most_whole:
            if not (merged := next_round(graph._priced(weights, team), graph.areas, min_size)):
                return
            yield merged
            graph = graph._contracted(merged, team)
        yield from merge_rounds(graph._gathered(team), weights, min_size, team.check)

    def _priced(self, weights: np.ndarray, team: Team) -> Iterator[Priced]:
        graph, lengths, numbers = self.shared
        yield numbers.take(graph.pairs), graph.costs(weights, lengths)
        is_shared = _marked(numbers, len(self.areas))

        def totals(tile: int, members: np.ndarray) -> _Totals:
            is_own_shared = is_shared.take(members)
            rows = numbers.searchsorted(members[is_own_shared])
            return _Totals(tile, members, is_own_shared, graph.regions[rows], lengths[rows])

        tasks = (totals(*numbered) for numbered in enumerate(self.members))
        work = partial(_price, self.shelf, self.step, weights)
        yield from team.spread(work, tasks, self.shelf, f"price {self.step}")

    def _contracted(self, merged: Round, team: Team) -> "TiledGraph":
        numbers, step = merged.numbers, self.step + 1
        is_shared = _marked(numbers.take(self.shared.members), merged.left)
        renumbered = map(numbers.take, self.members)
        tasks = ((tile, own, is_shared.take(own)) for tile, own in enumerate(renumbered))
        work = partial(_contract, self.shelf, step)
        members, shared = collect(team.spread(work, tasks, self.shelf, _name(step)), is_shared)
        self.shelf.drop(_name(self.step))
        areas = sum_rows(self.areas[:, np.newaxis], numbers, merged.left)[:, 0]
        return self._replace(step=step, members=members, areas=areas, shared=shared)

    def _gathered(self, team: Team) -> RegionGraph:
        work = partial(_whole_part, self.shelf, self.step)
        parts = team.spread(work, enumerate(self.members), self.shelf, "gather")
        graph = _added(parts, np.arange(len(self.areas), dtype=np.uint32)).graph
        self.shelf.drop(_name(self.step))
        return graph


def shelve(
    shelf: Shelf,
    step: int,
    tile: int,
    graph: RegionGraph,
    members: np.ndarray,
    is_shared: np.ndarray,
) -> Shelved:
    """Store a tile's graph, given the frame's number for each region and whether it is shared."""
    shelf.put(_name(step), tile, graph)
    rows, is_between = np.flatnonzero(is_shared), _between(graph, is_shared)
    part = graph._replace(
        pairs=rows.searchsorted(graph.pairs[is_between]),
        borders=graph.borders[is_between],
        regions=graph.regions[rows],
    )
    return Shelved(members, _Part(part, graph.lengths()[rows], members[rows]))


def collect(shelved: Iterable[Shelved], is_shared: np.ndarray) -> tuple[list[np.ndarray], _Part]:
    """Return the `members` and the `shared` of a TiledGraph from what `shelve` gave."""
    members = []

    def parts() -> Iterator[_Part]:
        for tile in shelved:
            members.append(tile.members)
            yield tile.shared

    return members, _added(parts(), np.flatnonzero(is_shared).astype(np.uint32))


def _added(parts: Iterable[_Part], members: np.ndarray) -> _Part:
    """Add up parts, one at a time, whose regions are all among `members`."""
    regions, lengths, pairs, borders = None, np.zeros(len(members)), [], []
    for graph, own_lengths, own_members in parts:
        if regions is None:
            regions = np.zeros((len(members), graph.regions.shape[1]))
        rows = members.searchsorted(own_members).astype(np.uint32)
        regions[rows] += graph.regions
        lengths[rows] += own_lengths
        pairs.append(rows.take(graph.pairs))
        borders.append(graph.borders)
    assert regions is not None
    first, second = np.concatenate(pairs).T.copy()
    distinct, rows = distinct_pairs(first, second, len(members))
    sums = sum_rows(np.concatenate(borders), rows, len(distinct))
    return _Part(graph._replace(pairs=distinct, borders=sums, regions=regions), lengths, members)


def _price(shelf: Shelf, step: int, weights: np.ndarray, totals: _Totals, _: Team) -> Priced:
    tile, members, is_shared, shared_regions, shared_lengths = totals
    graph: RegionGraph = shelf.get(_name(step), tile)
    regions, lengths = graph.regions.copy(), graph.lengths()
    regions[is_shared], lengths[is_shared] = shared_regions, shared_lengths
    costs = graph._replace(regions=regions).costs(weights, lengths)
    rows = np.flatnonzero(~_between(graph, is_shared))
    return members.take(graph.pairs.take(rows, axis=0)), costs.take(rows)


def _contract(
    shelf: Shelf, step: int, task: tuple[int, np.ndarray, np.ndarray], _: Team
) -> Shelved:
    tile, numbers, is_shared = task
    members, firsts, own = np.unique(numbers, return_index=True, return_inverse=True)
    graph = shelf.get(_name(step - 1), tile).contracted(own.astype(np.uint32), len(members))
    return shelve(shelf, step, tile, graph, members, is_shared[firsts])


def _whole_part(shelf: Shelf, step: int, task: tuple[int, np.ndarray], _: Team) -> _Part:
    graph = shelf.get(_name(step), task[0])
    return _Part(graph, graph.lengths(), task[1])


def _between(graph: RegionGraph, marked: np.ndarray) -> np.ndarray:
    """Tell which pairs have both regions `marked`."""
    first, second = marked.take(graph.pairs).T
    return np.asarray(first & second)


def _marked(numbers: np.ndarray, count: int) -> np.ndarray:
    marks = np.zeros(count, bool)
    marks[numbers] = True
    return marks


def _name(step: int) -> str:
    return f"graph {step}"
