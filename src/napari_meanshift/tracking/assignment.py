"""Chooses one-to-one links from a sparse list of candidates."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

_COST_STEPS = 10_000  # whole-number costs make ties exact
_BATCH = 2000  # candidates; the solver's time grows with the square of its problem
_CLEAR_LEAD = 0.15  # as a share of the cost of no link


class Links(NamedTuple):
    """Pairs of an old and a new index, and what each costs."""

    old: np.ndarray
    new: np.ndarray
    costs: np.ndarray

    def where(self, chosen: np.ndarray) -> "Links":
        """Select some of the links."""
        return Links(*(column[chosen] for column in self))


def assign(candidates: Links, unlinked_cost: float) -> Links:
    """Minimise the cost, where an old index without a link costs `unlinked_cost`.

    In a large problem, links that are clearly the best for both their ends are taken as given.
    """
    if len(candidates.costs) <= _BATCH:
        return candidates.where(_solve(candidates, unlinked_cost))
    old, new, costs = candidates
    lead = _CLEAR_LEAD * unlinked_cost
    chosen = _leads(old, costs, lead) & _leads(new, costs, lead)
    rest = np.flatnonzero(~np.isin(old, old[chosen]) & ~np.isin(new, new[chosen]))

    nodes = old.max() + new.max() + 2
    graph = csr_array((np.ones(len(rest)), (old[rest], nodes - 1 - new[rest])), (nodes, nodes))
    groups = connected_components(graph, directed=False)[1][old[rest]]
    batches = (np.cumsum(np.bincount(groups)) // _BATCH)[groups]
    order = np.argsort(batches, kind="stable")
    for batch in np.split(rest[order], np.flatnonzero(np.diff(batches[order])) + 1):
        chosen[batch] = _solve(candidates.where(batch), unlinked_cost)
    return candidates.where(chosen)


def _leads(ends: np.ndarray, costs: np.ndarray, lead: float) -> np.ndarray:
    """Mark the links that are cheaper by `lead` than all others with the same end."""
    least = np.full(ends.max() + 1, np.inf)
    np.minimum.at(least, ends, costs)
    is_close = costs < least[ends] + lead
    return np.asarray(is_close & (np.bincount(ends, is_close)[ends] == 1))


def _solve(candidates: Links, unlinked_cost: float) -> np.ndarray:
    if not len(candidates.costs):
        return np.zeros(0, bool)
    old, new = (np.unique(ends, return_inverse=True)[1] for ends in candidates[:2])
    every = np.arange(old.max() + 1)  # each may go without, in a column of its own
    rows = np.concatenate((old, every)).astype(np.int32)
    columns = np.concatenate((new, new.max() + 1 + every)).astype(np.int32)
    costs = np.concatenate((candidates.costs, np.full(len(every), unlinked_cost)))
    graph = csr_array((1 + np.round(costs * _COST_STEPS), (rows, columns)))
    return np.asarray(min_weight_full_bipartite_matching(graph)[1][old] == new)
