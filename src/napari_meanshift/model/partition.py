"""What a method finds in one frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from napari_meanshift.model.frames import Frame


class Runs(NamedTuple):
    """A label image as runs along X. They cover it in scan order and end with each row.

    Attributes
    ----------
    ends
        The flat position just past each run.
    regions
        The region of each run: from 1, and 0 where masked.

    """

    ends: np.ndarray
    regions: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> tuple["Runs", np.ndarray]:
        """Encode a ZYX label image. Also return each region's label, ascending from 0."""
        rows = labels.reshape(-1, labels.shape[-1])
        is_last = np.ones(rows.shape, bool)
        np.not_equal(rows[:, 1:], rows[:, :-1], out=is_last[:, :-1])
        last = np.flatnonzero(is_last)
        values, regions = np.unique(np.append(rows.ravel()[last], False), return_inverse=True)
        if values.dtype.kind != "b" and (wrong := values[(values < 0) | (values % 1 != 0)]).size:
            raise ValueError(
                f"Labels are whole numbers, with 0 for background, but one is {wrong[0]}. Pass a "
                "label image; to make one from intensities, use ms.segment."
            )
        return cls((last + 1).astype(np.uint32), regions[:-1].astype(np.uint32)), values

    def value_in_each(self, pixels: np.ndarray, count: int) -> np.ndarray:
        """Look up one pixel of each of `count` regions in a ZYX array."""
        values = np.zeros(count, pixels.dtype)
        values[self.regions] = pixels.ravel()[self.ends - 1]
        return values


class MergeTree(NamedTuple):
    """The finest regions, and pairs of them whose merging, cheapest first, gives coarser ones."""

    leaves: Runs
    merges: np.ndarray
    costs: np.ndarray


class Centers(NamedTuple):
    """The classes of one frame: numbers, and centres in Luv or else in the data's units."""

    numbers: np.ndarray
    values: np.ndarray
    white: float | None


@dataclass(frozen=True, eq=False)
class Partition:
    """The regions of one frame, numbered within that frame.

    Attributes
    ----------
    time
        The frame's index in the sequence.
    runs
        Where the regions are.
    classes
        The class number of each region, from region 0. Methods without classes give all zeros.
    after_cut
        Whether the scene has changed, so that overlap alone says nothing about identity.
    centers
        The centres of the classes, for methods that have them.
    resolved
        What each automatic setting came to.
    counts
        Work done, to be summed over the frames.
    tree
        The hierarchy that the regions were cut from, for methods that have one.

    """

    time: int
    runs: Runs
    classes: np.ndarray
    after_cut: bool = False
    centers: Centers | None = None
    resolved: Mapping[str, Any] = field(default_factory=dict)
    counts: Mapping[str, int] = field(default_factory=dict)
    tree: MergeTree | None = None

    @classmethod
    def empty(cls, frame: Frame) -> "Partition":
        """Describe a frame that is masked throughout."""
        depth, height, width, _ = frame.values.shape
        ends = np.arange(1, depth * height + 1, dtype=np.uint32) * np.uint32(width)
        return cls(frame.time, Runs(ends, np.zeros_like(ends)), np.zeros(1, np.int32))
