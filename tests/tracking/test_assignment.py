import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from napari_meanshift.tracking.assignment import Links, assign


@pytest.mark.parametrize(("count", "slack"), [(0, 0), (40, 1e-3), (1500, 1e-3)])
def test_the_links_are_one_to_one_and_as_cheap_as_a_dense_solver_finds(count, slack):
    rng = np.random.default_rng(0)
    before = rng.random((count, 2)) * count**0.5
    after = (before + rng.normal(0, 0.15, before.shape))[count // 10 :]
    costs = np.linalg.norm(before[:, None] - after, axis=-1)
    links = assign(Links(*np.nonzero(costs < 1), costs[costs < 1]), 1.0)
    assert len(set(links.old)) == len(set(links.new)) == len(links.costs)
    savings = np.minimum(costs - 1, 0)
    best = savings[linear_sum_assignment(savings)].sum()
    assert (links.costs - 1).sum() == pytest.approx(best, rel=slack)


def test_one_huge_group_of_ties_is_fully_linked():
    cells = np.arange(300 * 300).reshape(300, 300)
    neighbours = [np.roll(cells, shift, (0, 1)).ravel() for shift in np.ndindex(2, 2)]
    old, new = np.tile(cells.ravel(), 4), np.concatenate(neighbours)
    links = assign(Links(old, new, np.full(len(old), 0.5)), 1.0)
    assert len(set(links.old)) == len(set(links.new)) == len(links.costs) == cells.size
