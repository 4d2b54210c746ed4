"""Builds a frame's merge tree, and cuts it."""

from collections.abc import Iterable

import numpy as np

from napari_meanshift.kernels.adjacency import merged_numbers
from napari_meanshift.methods.regions.merging import Round
from napari_meanshift.model.partition import MergeTree, Runs

DEFAULT_THRESHOLD = 1.0


def build_tree(runs: Runs, count: int, rounds: Iterable[Round]) -> MergeTree:
    """Record the rounds that merge `count` regions, counting region 0."""
    members, levels = np.arange(count, dtype=np.uint32), np.full(count, -np.inf, np.float32)
    merges, costs = [np.empty((0, 2), np.uint32)], [levels[:0]]
    for graph, pair_costs, merged, numbers in rounds:
        pairs = graph.pairs[merged]
        # No merge is cheaper than those that made its two parts, so any cut is a valid one.
        costs.append(np.maximum(pair_costs[merged], levels[pairs].max(axis=1)))
        merges.append(members[pairs])
        count -= len(merged)
        old_members, old_levels = members, levels
        members, levels = np.empty(count, np.uint32), np.empty(count, np.float32)
        members[numbers], levels[numbers] = old_members, old_levels
        np.maximum.at(levels, numbers[pairs[:, 0]], costs[-1])
    order = np.argsort(np.concatenate(costs), kind="stable")
    return MergeTree(runs, np.concatenate(merges)[order], np.exp(np.concatenate(costs)[order]))


def cut_tree(tree: MergeTree, threshold: float | None, n_regions: int | None) -> tuple[Runs, int]:
    """Make the merges that cost less than `threshold`, or those that leave `n_regions`.

    Returns the regions and their number.
    """
    leaves = int(tree.leaves.regions.max())
    if n_regions is None:
        merges = int(
            np.searchsorted(tree.costs, DEFAULT_THRESHOLD if threshold is None else threshold)
        )
    else:
        merges = leaves - n_regions
    required = int(np.count_nonzero(tree.costs == 0))  # for the minimum size
    numbers, count = merged_numbers(tree.merges[: max(merges, required)], leaves + 1)
    return Runs(tree.leaves.ends, numbers.take(tree.leaves.regions)), count
