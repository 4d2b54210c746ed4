"""The sparse contingency table of two label images, and the measures that follow from it."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from napari_meanshift.kernels.runs import overlaps
from napari_meanshift.metrics.inputs import Encoded, encode, label_image, mask_of


class Overlap:
    """How many pixels each region shares with each segment of a reference.

    Only pairs that share pixels are held, so memory follows the pixels and not the labels.

    Parameters
    ----------
    regions, segments, pixels
        For each such pair, once: its region's and segment's small whole numbers, and its pixels.

    Examples
    --------
    >>> halves = Overlap.of([[1, 1, 2, 2]], [[7, 7, 7, 7]])
    >>> halves.vi(), halves.covering()
    (1.0, 0.5)

    """

    def __init__(self, regions: np.ndarray, segments: np.ndarray, pixels: np.ndarray) -> None:
        self.regions, self.segments = regions.astype(np.intp), segments.astype(np.intp)
        self.pixels = pixels.astype(np.float64)
        self.region_sizes = np.bincount(self.regions, self.pixels, 1)
        self.segment_sizes = np.bincount(self.segments, self.pixels, 1)
        self.total = float(self.pixels.sum())

    @classmethod
    def of(cls, labels: Any, reference: Any, mask: Any = None) -> Self:
        """Count over two label images, where `mask` is not zero. Label 0 gets number 0."""
        labels = label_image(labels, "the labels")
        reference = label_image(reference, "the reference", labels.shape)
        valid = mask_of(mask, labels.shape)
        return cls.of_encoded(encode(labels, valid), encode(reference, valid))

    @classmethod
    def of_encoded(cls, labels: Encoded, reference: Encoded) -> Self:
        """Count over two encodings of the same pixels."""
        return cls(*overlaps(*labels, *reference).T)

    @classmethod
    def of_table(cls, table: np.ndarray) -> Self:
        """Take a dense table, with a row for each region and a column for each segment."""
        regions, segments = np.nonzero(table)
        return cls(regions, segments, table[regions, segments])

    def pri(self) -> float:
        """Return the Rand index: the share of pixel pairs that both join or both separate."""
        joined = np.square(self.region_sizes).sum() + np.square(self.segment_sizes).sum()
        disagreeing = joined - 2 * np.square(self.pixels).sum()
        return float(1 - disagreeing / max(self.total * (self.total - 1), 1))

    def vi(self) -> float:
        """Return the variation of information, in bits."""
        regions, segments = self._sizes_by_pair
        bits = np.log2(regions * segments / np.square(self.pixels))
        return float((self.pixels * bits).sum() / self.total)

    def gce(self) -> float:
        """Return the global consistency error, which is 0 if either refines the other."""
        squares = np.square(self.pixels)
        inside = max((squares / sizes).sum() for sizes in self._sizes_by_pair)
        return float(1 - inside / self.total)

    def covering(self) -> float:
        """Return the mean of `best_ious`, weighted by the segments' areas."""
        return float((self.best_ious() * self.segment_sizes).sum() / self.total)

    def ious(self) -> np.ndarray:
        """Give each pair's intersection over union."""
        regions, segments = self._sizes_by_pair
        return np.asarray(self.pixels / (regions + segments - self.pixels))

    def best_ious(self) -> np.ndarray:
        """Give each segment's highest IoU with any region, which is 0 for an unused number."""
        best = np.zeros(len(self.segment_sizes))
        np.maximum.at(best, self.segments, self.ious())
        return best

    @cached_property
    def _sizes_by_pair(self) -> tuple[np.ndarray, np.ndarray]:
        return self.region_sizes.take(self.regions), self.segment_sizes.take(self.segments)
