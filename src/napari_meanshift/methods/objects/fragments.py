"""Rids objects of the specks that tracing leaves beside them, so that each is connected."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.fragments import number_fragments
from napari_meanshift.model.partition import Runs
from napari_meanshift.model.tiling import Triple


class Fragments(NamedTuple):
    """The object that each connected fragment belongs to, and its valid pixels, from fragment 0."""

    owners: np.ndarray
    sizes: np.ndarray

    def kept(self) -> np.ndarray:
        """Give the largest fragment of each object its owner, and all others 0."""
        order = np.lexsort((-self.sizes, self.owners))
        objects, largest = np.unique(self.owners[order], return_index=True)
        numbers = np.zeros_like(self.owners)
        numbers[order[largest]] = objects
        return numbers


def trace_fragments(
    trace: Callable[[np.ndarray | None], Runs], shape: Triple, valid: np.ndarray | None
) -> tuple[Runs, Runs, Fragments]:
    """Return the runs of fragments without the mask and with it, and what they are.

    A mask makes no fragments, or a dead column of the camera would cost a cell its other half.
    """
    ends, objects = trace(None)
    unmasked = masked = Runs(ends, number_fragments(ends, objects, shape))
    owners = np.zeros(unmasked.highest + 1, np.uint32)
    owners[unmasked.regions] = objects
    if valid is not None:
        ends, objects = trace(valid)
        masked = Runs(ends, unmasked.regions[np.searchsorted(unmasked.ends, ends)] * (objects > 0))
    sizes = np.bincount(masked.regions, np.diff(ends, prepend=0), len(owners))
    return unmasked, masked, Fragments(owners, sizes)
