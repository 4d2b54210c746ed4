"""Merges a graph's regions, cheapest first, into a tree.

Merges go in rounds. Each takes a share of the cheapest pairs and then measures all pairs anew, so
that the work stays linear even where one background touches a million regions.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.adjacency import number_forest, pick_merges
from napari_meanshift.methods.regions.graph import RegionGraph
from napari_meanshift.model.sets import distinct

_SHARE_PER_ROUND = 1 / 6
_FEW_REGIONS = 200  # from here on the merges decide the result, so the rounds are halved
_FEW_PAIRS = 100

Priced = tuple[np.ndarray, np.ndarray]  # pairs of regions, and their log costs


class Round(NamedTuple):
    """The pairs that were merged, their log costs, and each region's next number."""

    pairs: np.ndarray
    costs: np.ndarray
    numbers: np.ndarray

    @property
    def left(self) -> int:
        """The number of regions afterwards, counting region 0."""
        return len(self.numbers) - len(self.pairs)


def merge_rounds(
    graph: RegionGraph,
    weights: np.ndarray,
    min_size: int = 0,
    check: Callable[[], None] = lambda: None,
) -> Iterator[Round]:
    """Merge until nothing touches, calling `check` before each round."""
    while merged := next_round([(graph.pairs, graph.costs(weights))], graph.areas, min_size):
        yield merged
        check()
        graph = graph.contracted(merged.numbers, merged.left)


def next_round(priced: Iterable[Priced], areas: np.ndarray, min_size: int) -> Round | None:
    """Choose among all pairs, if there are any. Those under `min_size` go first, at no cost.

    It makes no difference in what order and batches the pairs come.
    """
    count, areas = len(areas), areas.astype(np.float32)
    most = max(int(count * _SHARE_PER_ROUND / (1 if count > _FEW_REGIONS else 2)), 1)
    due, free = _Cheapest(most * 3 // 2), _Cheapest(most * 3 // 2)
    has_small = min_size > 1 and (areas[1:] < min_size).any()
    for pairs, costs in priced:
        if has_small:
            is_due = areas[pairs].min(axis=1) < min_size
            due.add(pairs[is_due], costs[is_due])
        if not due.size:
            free.add(pairs, costs)
    if not (cheapest := due if due.size else free).size:
        return None
    pairs, costs = cheapest.pruned()
    merged, numbers = pick_merges(pairs, _in_order(pairs, costs), areas, most)
    number_forest(numbers)
    costs = np.full(len(merged), -np.inf, np.float32) if due.size else costs.take(merged)
    return Round(pairs.take(merged, axis=0), costs, numbers)


class _Cheapest:
    """Keeps the `wanted` number of cheapest pairs, and those that tie with the last."""

    def __init__(self, wanted: int) -> None:
        self._wanted, self._room, self._ceiling = wanted, 2 * wanted, np.inf
        self._held: list[Priced] = []
        self.size = 0

    def add(self, pairs: np.ndarray, costs: np.ndarray) -> None:
        if self.size > self._room:
            self.pruned()
        self._held.append(self._affordable(pairs, costs) if self.size else (pairs, costs))
        self.size += len(self._held[-1][1])

    def pruned(self) -> Priced:
        last = min(self._wanted, self.size) - 1
        costs = np.concatenate([costs for _, costs in self._held])
        costs.partition(last)
        self._ceiling = costs[last]
        kept = [self._affordable(*batch) for batch in self._held]
        pairs, costs = kept[0] if len(kept) == 1 else map(np.concatenate, zip(*kept, strict=True))
        self._held, self.size, self._room = [(pairs, costs)], len(costs), 2 * len(costs)
        return pairs, costs

    def _affordable(self, pairs: np.ndarray, costs: np.ndarray) -> Priced:
        (rows,) = (costs <= self._ceiling).nonzero()
        return pairs.take(rows, axis=0), costs.take(rows)


def _in_order(pairs: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Sort rows by cost and then by their regions. Sorting many by three keys is slow."""
    if len(costs) <= _FEW_PAIRS:
        return np.lexsort((pairs[:, 0], pairs[:, 1], costs))
    order = np.argsort(costs)
    ordered = costs.take(order)
    if (repeats := np.flatnonzero(ordered[1:] == ordered[:-1])).size:
        tied = distinct(np.append(repeats, repeats + 1))
        rows = order[tied]
        order[tied] = rows[np.lexsort((*pairs[rows].T, ordered[tied]))]
    return order
