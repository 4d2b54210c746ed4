"""Chooses one-to-one links from a sparse list of candidates."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from napari_meanshift.kernels.auction import auction

_COST_STEPS = 10_000  # whole-number costs make ties exact
_MOST_EXACT = 2000  # candidates; the exact solver's time grows with the square of its problem
_LEAST_BID = 0.002  # as a share of the cost of no link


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

    A large problem is solved by auction, to within 0.2% of that cost for each old index.
    """
    if len(candidates.costs) <= _MOST_EXACT:
        return candidates.where(_solve(candidates, unlinked_cost))
    old, new, costs = candidates
    order = np.argsort(old, kind="stable")
    starts, savings = np.append(0, np.cumsum(np.bincount(old))), unlinked_cost - costs[order]
    taken = auction(starts, new[order], savings, new.max() + 1, _LEAST_BID * unlinked_cost)
    return candidates.where(np.sort(order[taken[taken >= 0]]))


def _solve(candidates: Links, unlinked_cost: float) -> np.ndarray:
    # Often no two want the same partner, and the solver takes long to start.
    order = np.lexsort((candidates.costs, candidates.old))
    favorites = order[np.diff(candidates.old[order], prepend=-1) > 0]
    favorites = favorites[candidates.costs[favorites] < unlinked_cost]
    if np.bincount(candidates.new[favorites]).max(initial=0) <= 1:
        return np.bincount(favorites, minlength=len(order)) > 0
    old, new = (np.unique(ends, return_inverse=True)[1] for ends in candidates[:2])
    every = np.arange(old.max() + 1)  # each may go without, in a column of its own
    rows = np.concatenate((old, every)).astype(np.int32)
    columns = np.concatenate((new, new.max() + 1 + every)).astype(np.int32)
    costs = np.concatenate((candidates.costs, np.full(len(every), unlinked_cost)))
    graph = csr_array((1 + np.round(costs * _COST_STEPS), (rows, columns)))
    return np.asarray(min_weight_full_bipartite_matching(graph)[1][old] == new)
