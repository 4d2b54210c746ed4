"""Histograms of a few dominant colours, which tell regions of like mean apart."""

import numpy as np

from napari_meanshift.kernels.clusters import cluster_colors
from napari_meanshift.kernels.color_table import BLOCK
from napari_meanshift.kernels.cues import AREA, COLOR_BINS, COLORS, VALUES

_SAMPLE = 4096
_NARROWEST = 0.5  # bandwidths
_CHUNK = 1 << 14


def add_color_histograms(regions: np.ndarray) -> None:
    """Share each region's area among the dominant colours that are close to its mean."""
    if len(regions) == 1:
        return
    channels = (regions.shape[1] - VALUES) // 2
    regions[0] = 0
    areas = regions[:, AREA, np.newaxis]
    means = (regions[:, VALUES : VALUES + channels] / np.maximum(areas, 1)).astype(np.float32)

    # Region 0 has no weight, as colour 0 of a table must.
    stride = -(-len(means) // _SAMPLE)
    padding = (0, -len(means[::stride]) % BLOCK)
    table = np.ascontiguousarray(np.pad(means[::stride].T, ((0, 0), padding)))
    centers = np.empty((COLOR_BINS, channels), np.float32)
    variance = cluster_colors(
        table, np.pad(areas[::stride, 0].astype(np.float32), padding), centers
    )
    sharpness = np.float32(0.5 / max(variance, _NARROWEST**2))

    for start in range(0, len(means), _CHUNK):
        part = slice(start, start + _CHUNK)
        squared = sum(
            np.square(c[:, None] - m) for c, m in zip(centers.T, means[part].T, strict=True)
        )
        shares = np.exp(np.maximum(sharpness * (np.min(squared, axis=0) - squared), -30))
        regions[part, COLORS:VALUES] = (shares / shares.sum(axis=0)).T * areas[part]
