"""How well regions agree with references."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from napari_meanshift.metrics import Overlap


class Scores(NamedTuple):
    """Means over the references. `found` is the share of their segments with an IoU above 0.5."""

    pri: float
    vi: float
    covering: float
    found: float
    regions: float


def _mean_scores(overlaps: Iterable[Overlap]) -> Scores:
    scores = []
    for overlap in overlaps:
        found = np.mean(overlap.best_ious()[overlap.segment_sizes > 0] > 0.5)
        regions = np.count_nonzero(overlap.region_sizes)
        scores.append((overlap.pri(), overlap.vi(), overlap.covering(), found, regions))
    return Scores(*np.mean(scores, axis=0))


def score_tables(tables: list[np.ndarray]) -> Scores:
    """Score from each reference's table of pixels by region (a row) and segment."""
    return _mean_scores(map(Overlap.of_table, tables))


def score(labels: np.ndarray, references: list[np.ndarray]) -> Scores:
    """Score a label image."""
    return _mean_scores(Overlap.of(labels, reference) for reference in references)
