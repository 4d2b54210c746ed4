"""What is kept of each frame, beside its pixels."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from napari_meanshift.model.partition import Centers, MergeTree


class FrameRecord(NamedTuple):
    """One frame's regions (without the masked one), their mothers, and how they were found."""

    time: int
    ids: np.ndarray
    classes: np.ndarray
    sizes: np.ndarray
    parents: Mapping[int, int]
    centers: Centers | None
    resolved: Mapping[str, Any]
    counts: Mapping[str, int]
    tree: MergeTree | None = None
    centroids: np.ndarray | None = None
