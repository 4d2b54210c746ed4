"""Measures objects on a background against reference outlines."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from napari_meanshift.metrics.overlap import Overlap


def compare_objects(
    labels: Any, reference: Any, *, sparse: bool = False, iou: float = 0.5, mask: Any = None
) -> dict[str, float]:
    """Measure how well objects were found and outlined. Label 0 is background, never an object.

    Parameters
    ----------
    labels, reference
        2-D or 3-D arrays or Labels layers of one shape.
    sparse
        Whether the reference outlines only some of the objects. An unmatched object is then false
        only if it lies mostly within outlined ones, or takes up most of one.
    iou
        Two objects match above this intersection over union, from 0.5 up to 1.
    mask
        Only pixels where this is not zero count.

    Returns
    -------
    dict
        ``seg`` is the Cell Tracking Challenge's: the mean IoU of each reference object with the
        object that takes up more than half of it, or 0 if none does. ``f1``, ``precision`` and
        ``recall`` follow from the counts ``matched``, ``missed`` and ``spurious``. A ratio with
        nothing to count is NaN.

    Examples
    --------
    >>> labels, reference = np.array([[1, 1, 1, 0, 2]]), np.array([[0, 5, 5, 0, 0]])
    >>> [compare_objects(labels, reference, sparse=s)["precision"] for s in (False, True)]
    [0.5, 1.0]

    """
    if not 0.5 <= iou < 1:
        raise ValueError(
            f"iou is {iou}. Give a number from 0.5 up to 1, where an object has one match at most."
        )
    overlap = Overlap.of(labels, reference, mask)
    ious, pixels = overlap.ious(), overlap.pixels
    of_objects = (overlap.regions != 0) & (overlap.segments != 0)
    takes_most = of_objects & (2 * pixels > overlap.segment_sizes[overlap.segments])
    is_judged = overlap.region_sizes > 0
    if sparse:
        within = np.bincount(overlap.regions, pixels * of_objects, len(is_judged))
        is_judged = 2 * within > overlap.region_sizes
        is_judged[overlap.regions[takes_most]] = True
    matched = int(np.count_nonzero(of_objects & (ious > iou)))
    found = int(np.count_nonzero(is_judged[1:]))
    wanted = int(np.count_nonzero(overlap.segment_sizes[1:]))
    return _scores(ious[takes_most].sum(), matched, wanted - matched, found - matched)


def pool_object_scores(scores: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Combine what `compare_objects` gave for several frames, so that each object counts once."""
    iou_sum = np.nansum([each["seg"] * (each["matched"] + each["missed"]) for each in scores])
    counts = (sum(each[name] for each in scores) for name in ("matched", "missed", "spurious"))
    return _scores(iou_sum, *counts)


def _scores(iou_sum: float, matched: float, missed: float, spurious: float) -> dict[str, float]:
    ratios = {
        "seg": (iou_sum, matched + missed),
        "f1": (2 * matched, 2 * matched + missed + spurious),
        "precision": (matched, matched + spurious),
        "recall": (matched, matched + missed),
    }
    scores = {name: float(a / b) if b else np.nan for name, (a, b) in ratios.items()}
    return scores | {"matched": matched, "missed": missed, "spurious": spurious}
