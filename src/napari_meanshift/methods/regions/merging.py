"""Merges a graph's regions, cheapest first, into a tree.

Merges go in rounds. Each takes a share of the cheapest pairs and then measures all pairs anew, so
that the work stays linear even where one background touches a million regions.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.adjacency import number_forest, pick_merges
from napari_meanshift.kernels.cues import AREA
from napari_meanshift.methods.regions.graph import RegionGraph

_SHARE_PER_ROUND = 1 / 6
_FEW_REGIONS = 200  # from here on the merges decide the result, so the rounds are halved


class Round(NamedTuple):
    """A graph, its pairs' log costs, the rows that were merged, and each region's next number."""

    graph: RegionGraph
    costs: np.ndarray
    merged: np.ndarray
    numbers: np.ndarray


def merge_rounds(
    graph: RegionGraph,
    weights: np.ndarray,
    min_size: int = 0,
    check: Callable[[], None] = lambda: None,
) -> Iterator[Round]:
    """Merge until nothing touches. Regions under `min_size` go first, at no cost.

    `weights` are a constant and one for each term; of several such rows, the highest cost counts.
    `check` is called before each round.
    """
    weights = np.atleast_2d(weights)
    while len(graph.pairs):
        check()
        costs = (np.einsum("ct,tp->cp", weights[:, 1:], graph.log_terms()) + weights[:, :1]).max(
            axis=0
        )
        areas = graph.regions[:, AREA].astype(np.float32)
        count = len(areas)
        most = max(int(count * _SHARE_PER_ROUND / (1 if count > _FEW_REGIONS else 2)), 1)
        if min_size and (is_due := areas[graph.pairs].min(axis=1) < min_size).any():
            order = _cheapest(
                np.where(is_due, costs, np.inf), min(most * 3 // 2, int(is_due.sum()))
            )
            costs = np.full_like(costs, -np.inf)
        else:
            order, min_size = _cheapest(costs, most * 3 // 2), 0
        merged, numbers = pick_merges(graph.pairs, order, areas, most)
        count = number_forest(numbers) + 1
        yield Round(graph, costs, merged, numbers)
        graph = graph.contracted(numbers, count)


def _cheapest(costs: np.ndarray, count: int) -> np.ndarray:
    """List the rows of the lowest costs in order, with ties by row."""
    count = min(count, len(costs))
    rows = np.flatnonzero(costs <= np.partition(costs, count - 1)[count - 1])
    return rows[np.argsort(costs[rows], kind="stable")]
