"""Intensities of regions: from the pixels, or from what a saved result remembers of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from napari_meanshift.kernels.intensities import GREATEST, LEAST, SQUARES, TOTAL, summarize_runs
from napari_meanshift.kernels.runs import overlaps
from napari_meanshift.model.axes import arranged, at_time
from napari_meanshift.model.frames import for_kernels
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Runs
from napari_meanshift.model.tiling import Box


class AbsentPixels:
    """Stands in for the input of a loaded result. Every pixel reads as NaN.

    Parameters
    ----------
    shape
        That of the input.
    remembered
        Gives a time point's measured pieces, and their `summarize` from piece 0.

    """

    dtype = np.dtype(np.float32)

    def __init__(
        self, shape: tuple[int, ...], remembered: Callable[[int], tuple[Runs, np.ndarray]]
    ) -> None:
        self.shape, self.ndim, self.remembered = shape, len(shape), remembered

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.broadcast_to(np.array(np.nan, dtype or self.dtype), self.shape)


def summarize(
    runs: Runs, count: int, image: Image, time: int, box: Box | None = None
) -> np.ndarray:
    """Give total, squared deviations, least and greatest value by region from 0 and channel."""
    if isinstance(image.data, AbsentPixels):
        return _from_pieces(*image.data.remembered(time), runs, count)
    values = arranged(*at_time(image.data, image.axes, time, box and box.slices), "ZYXC")
    values = for_kernels(values[..., : len(image.value_names)])
    return summarize_runs(*runs, count, values.reshape(-1, values.shape[-1]))


def _from_pieces(pieces: Runs, known: np.ndarray, runs: Runs, count: int) -> np.ndarray:
    """Add up each region that is made of whole pieces. Any other is NaN."""
    piece, region, pixels = overlaps(*pieces, len(known), *runs, count).astype(np.int64).T
    is_whole = np.bincount(piece)[piece] == 1
    parts = np.where(is_whole[:, np.newaxis, np.newaxis], known[piece], np.nan)
    return pooled(parts, pixels, region, count)


def pooled(parts: np.ndarray, pixels: np.ndarray, region: np.ndarray, count: int) -> np.ndarray:
    """Add up what `summarize` gave for parts, which have so many `pixels` and lie in `region`."""
    sizes = np.maximum(np.bincount(region, pixels, count), 1)[:, np.newaxis]
    weights = pixels[:, np.newaxis]
    sums = np.zeros((count, *parts.shape[1:]))
    sums[..., LEAST], sums[..., GREATEST] = np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        np.add.at(sums[..., TOTAL], region, parts[..., TOTAL])
        offsets = parts[..., TOTAL] / weights - (sums[..., TOTAL] / sizes)[region]
        np.add.at(sums[..., SQUARES], region, parts[..., SQUARES] + weights * offsets**2)
        np.minimum.at(sums[..., LEAST], region, parts[..., LEAST])
        np.maximum.at(sums[..., GREATEST], region, parts[..., GREATEST])
    return sums
