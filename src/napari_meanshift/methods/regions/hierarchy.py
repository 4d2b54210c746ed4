"""Builds a frame's merge tree, and cuts it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from napari_meanshift.kernels.adjacency import merged_numbers, record_merges
from napari_meanshift.methods.regions.merging import Round
from napari_meanshift.model.partition import MergeTree, Partition, Runs, TiledRuns
from napari_meanshift.model.settings import Regions

DEFAULT_THRESHOLD = 1.0


def build_tree(runs: Runs | TiledRuns, count: int, rounds: Iterable[Round]) -> MergeTree:
    """Record the rounds that merge `count` regions, counting region 0."""
    members, levels = np.arange(count, dtype=np.uint32), np.full(count, -np.inf, np.float32)
    merges, costs, done = np.empty((count, 2), np.uint32), np.empty(count, np.float32), 0
    for merged in rounds:
        record_merges(*merged, members, levels, merges[done:], costs[done:])
        done += len(merged.pairs)
    order = np.argsort(costs[:done], kind="stable")
    return MergeTree(runs, merges[order], np.exp(costs[order]))


def cut_tree(
    tree: MergeTree, threshold: float | None, n_regions: int | None
) -> tuple[Runs | TiledRuns, int]:
    """Make the merges that cost less than `threshold`, or those that leave `n_regions`.

    Returns the regions and their number.
    """
    leaves = tree.leaves.highest
    merges = leaves - n_regions if n_regions else int(np.searchsorted(tree.costs, threshold or 0))
    required = int(np.count_nonzero(tree.costs == 0))  # for the minimum size
    numbers, count = merged_numbers(tree.merges[: max(merges, required)], leaves + 1)
    return tree.leaves.renumbered(numbers), count


def cut_partition(
    time: int, tree: MergeTree, settings: Regions, resolved: Mapping[str, Any]
) -> Partition:
    """Cut a frame's tree where `settings` say."""
    resolved = {name: value for name, value in resolved.items() if name != "threshold"}
    if settings.threshold is None and settings.n_regions is None:
        resolved["threshold"] = DEFAULT_THRESHOLD
    runs, count = cut_tree(tree, resolved.get("threshold", settings.threshold), settings.n_regions)
    return Partition(time, runs, np.zeros(count + 1, np.int32), resolved=resolved, tree=tree)
