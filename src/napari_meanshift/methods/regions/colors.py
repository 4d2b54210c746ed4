"""Histograms of a few dominant colours, which tell regions of like mean apart."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.clusters import cluster_colors
from napari_meanshift.kernels.color_table import BLOCK
from napari_meanshift.kernels.cues import AREA, COLOR_BINS, COLORS, VALUES

_SAMPLE = 4096
_NARROWEST = 0.5  # bandwidths
_CHUNK = 1 << 14


class DominantColors(NamedTuple):
    """Their values, and how fast a colour's share falls with the squared distance."""

    centers: np.ndarray
    sharpness: np.float32

    @classmethod
    def of(cls, sample: np.ndarray) -> "DominantColors":
        """Cluster the `color_sums` of some regions, of which the first is region 0."""
        # Region 0 has no weight, as colour 0 of a table must.
        count = len(sample)
        table = np.zeros((sample.shape[1] - 1, count + -count % BLOCK), np.float32)
        weights = np.zeros(table.shape[1], np.float32)
        table[:, :count], weights[:count] = _means(sample).T, sample[:, 0]
        centers = np.empty((COLOR_BINS, len(table)), np.float32)
        variance = cluster_colors(table, weights, centers)
        return cls(centers, np.float32(0.5 / max(variance, _NARROWEST**2)))

    def share_out(self, regions: np.ndarray, sums: np.ndarray) -> None:
        """Share each region's area among the colours that are close to the mean of its `sums`."""
        means = _means(sums)
        for start in range(0, len(means), _CHUNK):
            part = slice(start, start + _CHUNK)
            channels = zip(self.centers.T, means[part].T, strict=True)
            squared = sum(np.square(centers[:, None] - own) for centers, own in channels)
            shares = np.exp(np.maximum(self.sharpness * (np.min(squared, axis=0) - squared), -30))
            # NumPy's own sum would round differently for a single region.
            regions[part, COLORS:VALUES] = (shares / sum(shares)).T * regions[part, AREA, None]


def color_sums(regions: np.ndarray) -> np.ndarray:
    """Return each region's area and then its summed values."""
    channels = (regions.shape[1] - VALUES) // 2
    return regions.take([AREA, *range(VALUES, VALUES + channels)], axis=1)


def sample_stride(count: int) -> int:
    """Say how far apart, among `count` regions, those are that choose the dominant colours."""
    return -(-count // _SAMPLE)


def add_color_histograms(regions: np.ndarray) -> None:
    """Fill in the COLORS of a whole frame's regions."""
    sums = color_sums(regions)
    DominantColors.of(sums[:: sample_stride(len(sums))]).share_out(regions, sums)


def _means(sums: np.ndarray) -> np.ndarray:
    return np.asarray(sums[:, 1:] / np.maximum(sums[:, :1], 1), np.float32)
