"""How well regions agree with references."""

from typing import NamedTuple

import numpy as np
from scipy.stats import entropy
from skimage.metrics import contingency_table


class Scores(NamedTuple):
    """Means over the references. `found` is the share of their segments with an IoU above 0.5."""

    pri: float
    vi: float
    covering: float
    found: float
    regions: float


def score_tables(tables: list[np.ndarray]) -> Scores:
    """Score from each reference's table of pixels by region (a row) and segment."""
    scores = []
    for table in tables:
        regions, segments, total = table.sum(axis=1), table.sum(axis=0), table.sum()
        disagreeing = regions @ regions + segments @ segments - 2 * np.square(table).sum()
        vi = (
            2 * entropy(table.ravel(), base=2)
            - entropy(regions, base=2)
            - entropy(segments, base=2)
        )
        best = (table / np.maximum(regions[:, None] + segments - table, 1)).max(axis=0)
        found = np.mean(best[segments > 0] > 0.5)
        pri = 1 - disagreeing / (total * (total - 1))
        scores.append((pri, vi, best @ segments / total, found, np.count_nonzero(regions)))
    return Scores(*np.mean(scores, axis=0))


def score(labels: np.ndarray, references: list[np.ndarray]) -> Scores:
    """Score a label image."""
    return score_tables(
        [contingency_table(labels, reference).toarray() for reference in references]
    )
