"""Measures the leaves of a large frame tile by tile, into a TiledGraph."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.cues import CENTER
from napari_meanshift.kernels.runs import paint_runs
from napari_meanshift.methods.regions.colors import DominantColors, color_sums, sample_stride
from napari_meanshift.methods.regions.cues import CueGrid, measure_cues
from napari_meanshift.methods.regions.graph import RegionGraph
from napari_meanshift.methods.regions.grouping import Grouping
from napari_meanshift.methods.regions.tiled_components import owned_pixels
from napari_meanshift.methods.regions.tiled_graph import Shelved, TiledGraph, collect, shelve
from napari_meanshift.methods.smoothing.planes import ValueSpace, load_planes
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.partition import Piece, TiledRuns
from napari_meanshift.model.sets import distinct
from napari_meanshift.model.shelf import Shelf
from napari_meanshift.model.tiling import Box, Tiling

_PIXELS_PER_LEAF = 64  # so a graph is gathered once it is about as small as one tile's was


class _Measured(NamedTuple):
    """A tile's leaves and their areas there, the `color_sums` of the `chosen`, and moments."""

    members: np.ndarray
    areas: np.ndarray
    chosen: np.ndarray
    sums: np.ndarray
    moments: np.ndarray
    has_borders: bool


def measure_tiles(
    mosaic: Mosaic, leaves: TiledRuns, space: ValueSpace, grid: CueGrid, team: Team
) -> tuple[TiledGraph, np.ndarray]:
    """Return the graph of the `leaves`, and the moments of the frame's cues."""
    scratch, tiling, count = mosaic.shelves.scratch, mosaic.tiling, leaves.highest + 1
    stride = sample_stride(count)
    tasks = ((piece, _pieces_before(leaves, piece.tile)) for piece in leaves.pieces)
    work = partial(_measure, mosaic, space, grid, stride)
    tiles = list(team.spread(work, tasks, scratch, "measure", share=0.25))

    areas, is_seen, is_shared = np.zeros(count), np.zeros(count, bool), np.zeros(count, bool)
    chosen = distinct(np.concatenate([tile.chosen for tile in tiles]))
    sums = np.zeros((len(chosen), tiles[0].sums.shape[1]))
    for tile in tiles:
        areas[tile.members] += tile.areas
        is_shared[tile.members], is_seen[tile.members] = is_seen[tile.members], True
        sums[chosen.searchsorted(tile.chosen)] += tile.sums
    is_shared[0] = True

    totals = (
        (
            tile,
            own.members,
            is_shared[own.members],
            own.chosen,
            sums[chosen.searchsorted(own.chosen)],
        )
        for tile, own in enumerate(tiles)
    )
    color = partial(_add_colors, scratch, DominantColors.of(sums[chosen % stride == 0]))
    members, shared = collect(team.spread(color, totals, scratch, "color"), is_shared)
    scratch.drop("leaves")
    has_borders = any(tile.has_borders for tile in tiles)
    most_whole = math.prod(tiling.sides) // _PIXELS_PER_LEAF
    graph = TiledGraph(scratch, 0, members, areas, shared, has_borders, most_whole)
    return graph, np.sum([tile.moments for tile in tiles], axis=0)


def _pieces_before(leaves: TiledRuns, tile: int) -> dict[int, Piece]:
    tiles = {axis: leaves.tiling.before(tile, axis) for axis in range(3)}
    return {axis: leaves.pieces[other] for axis, other in tiles.items() if other is not None}


def _measure(
    mosaic: Mosaic,
    space: ValueSpace,
    grid: CueGrid,
    stride: int,
    pieces: tuple[Piece, dict[int, Piece]],
    team: Team,
) -> _Measured:
    tile = pieces[0].tile
    box = mosaic.tiling.box(tile)
    outer = grid.around(box)
    planes = load_planes(mosaic.read(outer), space, (0, 0, 0), team)
    valid = None if mosaic.valid is None else mosaic.valid.read(outer)
    cues = measure_cues(planes, valid, grid, team, box)
    labels, members = _labels(mosaic.tiling, *pieces, outer)
    grouping = Grouping(labels.ravel(), len(members) - 1, outer.shape)
    graph = RegionGraph.measure(grouping, planes, cues, space.is_luv, owned_pixels(box, outer))
    graph.regions[:, CENTER : CENTER + 3] += np.outer(graph.areas, outer.low)
    mosaic.shelves.scratch.put("leaves", tile, graph)

    # The sample for the dominant colours, and each leaf whose mean another tile may bear on.
    is_chosen, own = members % stride == 0, labels[box.inside(outer)]
    for axis in np.flatnonzero(np.array(mosaic.tiling.grid) > 1):
        is_chosen[own.take((0, -1), axis)] = True
    sums = color_sums(graph.regions[is_chosen])
    areas = graph.areas.astype(np.uint32)
    return _Measured(members, areas, members[is_chosen], sums, cues.moments, graph.has_borders)


def _labels(
    tiling: Tiling, piece: Piece, before: dict[int, Piece], outer: Box
) -> tuple[np.ndarray, np.ndarray]:
    """Paint a tile's leaves, and those just before its low faces, into an `outer` box.

    They count within the tile, so the frame's number for each is also returned.
    """
    faces = {k: _painted(tiling, other, other.numbers).take(-1, k) for k, other in before.items()}
    members = distinct(np.concatenate([piece.numbers, *map(np.ravel, faces.values())]))
    labels, inside = np.zeros(outer.shape, np.uint32), tiling.box(piece.tile).inside(outer)
    labels[inside] = _painted(tiling, piece, members.searchsorted(piece.numbers))
    for axis, face in faces.items():
        layer = np.moveaxis(labels, axis, 0)[inside[axis].start - 1]
        layer[inside[:axis] + inside[axis + 1 :]] = members.searchsorted(face)
    return labels, members


def _painted(tiling: Tiling, piece: Piece, values: np.ndarray) -> np.ndarray:
    pixels = np.empty(tiling.box(piece.tile).shape, np.int32)
    paint_runs(*piece.own_runs, values.astype(np.int32), pixels.reshape(-1))
    return pixels.view(np.uint32)


def _add_colors(
    shelf: Shelf,
    colors: DominantColors,
    task: tuple[int, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    _: Team,
) -> Shelved:
    tile, members, is_shared, chosen, totals = task
    graph: RegionGraph = shelf.get("leaves", tile)
    regions, sums = graph.regions.copy(), color_sums(graph.regions)
    sums[members.searchsorted(chosen)] = totals
    colors.share_out(regions, sums)
    return shelve(shelf, 0, tile, graph._replace(regions=regions), members, is_shared)
