"""How far inside its object's outline each block lies."""

import math
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.jit import kernel

f32 = np.float32
_FAR = 0.5
_SAFE = 0.2


class Outlines(NamedTuple):
    """One entry for each object from 0.

    Attributes
    ----------
    edges, plateaus
        The height of its edge and of its body.
    centers, precisions
        Its ellipsoid, which is where ``offset @ precision @ offset`` is below 1.
    pulls
        How strongly the outline is drawn towards that ellipsoid.

    """

    edges: np.ndarray
    plateaus: np.ndarray
    centers: np.ndarray
    precisions: np.ndarray
    pulls: np.ndarray


@kernel
def outline_margins(
    labels: np.ndarray, heights: np.ndarray, is_core: np.ndarray, outlines: Outlines
) -> np.ndarray:
    """Give each block's height above its object's edge, in plateaus. A core is always above."""
    edges, plateaus, centers, precisions, pulls = outlines
    margins = np.full(labels.shape, -_FAR, f32)
    for z in range(labels.shape[0]):
        for y in range(labels.shape[1]):
            for x in range(labels.shape[2]):
                own = labels[z, y, x]
                if own == 0:
                    continue
                offset = z - centers[own, 0], y - centers[own, 1], x - centers[own, 2]
                squared = 0.0
                for i in range(3):
                    for j in range(3):
                        squared += offset[i] * precisions[own, i, j] * offset[j]
                margin = min(max((heights[z, y, x] - edges[own]) / plateaus[own], -_FAR), _FAR)
                margin += pulls[own] * (1 - math.sqrt(squared))
                margins[z, y, x] = max(margin, _SAFE) if is_core[z, y, x] else margin
    return margins
