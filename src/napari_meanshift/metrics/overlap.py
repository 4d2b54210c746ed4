"""The sparse contingency table of two label images, and the measures that follow from it."""

from typing import Any, Self

import numpy as np

from napari_meanshift.kernels.tally import merge_tallies, summarize_pairs, tally_pairs
from napari_meanshift.metrics.inputs import Encoded, encode, label_image, mask_of


class Overlap:
    """How many pixels each region shares with each segment of a reference.

    Only pairs that share pixels are held, so memory follows the pixels and not the labels.

    Parameters
    ----------
    pairs
        A uint32 row for each such pair: its region's number, its segment's, and its pixels.
    shape
        Bounds on the numbers of the regions and of the segments.

    Attributes
    ----------
    regions, segments, pixels
        The columns of `pairs`.
    region_sizes, segment_sizes
        The pixels that have each number.

    Examples
    --------
    >>> halves = Overlap.of([[1, 1, 2, 2]], [[7, 7, 7, 7]])
    >>> halves.vi(), halves.covering()
    (1.0, 0.5)

    """

    def __init__(self, pairs: np.ndarray, shape: tuple[int, ...]) -> None:
        self.regions, self.segments, self.pixels = pairs.T
        self.region_sizes, self.segment_sizes = np.zeros(shape[0]), np.zeros(shape[1])
        self._best_ious = np.zeros(shape[1])
        self._squares, self._bits, self._inside = summarize_pairs(
            pairs, self.region_sizes, self.segment_sizes, self._best_ious
        )
        self._total = float(self.segment_sizes.sum())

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
        rows = tally_pairs(labels.numbers, reference.numbers)
        pairs = np.empty_like(rows)
        count = merge_tallies(rows, labels.end, reference.end, pairs)
        return cls(pairs[:count], (labels.end, reference.end))

    @classmethod
    def of_table(cls, table: np.ndarray) -> Self:
        """Take a dense table, with a row for each region and a column for each segment."""
        regions, segments = np.nonzero(table)
        return cls(
            np.column_stack((regions, segments, table[regions, segments])).astype(np.uint32),
            table.shape,
        )

    def pri(self) -> float:
        """Return the Rand index: the share of pixel pairs that both join or both separate."""
        joined = np.square(self.region_sizes).sum() + np.square(self.segment_sizes).sum()
        return float(1 - (joined - 2 * self._squares) / max(self._total * (self._total - 1), 1))

    def vi(self) -> float:
        """Return the variation of information, in bits."""
        return self._bits / self._total

    def gce(self) -> float:
        """Return the global consistency error, which is 0 if either refines the other."""
        return 1 - self._inside / self._total

    def covering(self) -> float:
        """Return the mean of `best_ious`, weighted by the segments' areas."""
        return float((self._best_ious * self.segment_sizes).sum() / self._total)

    def ious(self) -> np.ndarray:
        """Give each pair's intersection over union."""
        both = self.region_sizes.take(self.regions) + self.segment_sizes.take(self.segments)
        return np.asarray(self.pixels / (both - self.pixels))

    def best_ious(self) -> np.ndarray:
        """Give each segment's highest IoU with any region, which is 0 for an unused number."""
        return self._best_ious.copy()
