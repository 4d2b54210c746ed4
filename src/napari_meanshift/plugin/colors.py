"""The colour that each class of a Palette result has in the image."""

from collections.abc import Sequence

import numpy as np
from napari.layers import Image as ImageLayer
from napari.utils.colormaps import CyclicLabelColormap

from napari_meanshift.api.segmentation import Segmentation

_TINTS = np.array([(0, 1, 0), (1, 0, 1), (0, 1, 1), (1, 1, 0), (1, 0, 0), (0, 0, 1)])
_MOST_COLORS = 2**16 - 2  # napari's limit


def class_colors(result: Segmentation, layers: Sequence[ImageLayer] = ()) -> np.ndarray:
    """Return RGBA for each class number from 0, as `layers` would show its mean centre."""
    image, centers = result.image, result.centers
    assert centers is not None
    numbers, pixels = centers["class"].to_numpy(), centers["pixels"].to_numpy()
    totals = np.bincount(numbers, pixels, minlength=2)
    sums = [np.bincount(numbers, pixels * row, len(totals)) for row in centers.to_numpy().T[3:]]
    means = np.array(sums) / np.maximum(totals, 1)
    if image.is_color:
        rgb = means.T / _white(result, layers)
    elif len(layers) == len(means) and all(isinstance(layer, ImageLayer) for layer in layers):
        rgb = np.sum([_as_shown(*pair) for pair in zip(means, layers, strict=True)], axis=0)
    else:
        least = means.min(axis=1, where=totals > 0, initial=means.max(), keepdims=True)
        shares = (means - least).clip(0)
        shares /= np.maximum(shares.max(axis=1, where=totals > 0, initial=0, keepdims=True), 1e-30)
        rgb = shares.T @ (np.resize(_TINTS, (len(means), 3)) if len(means) > 1 else np.ones((1, 3)))
    return np.column_stack((rgb.clip(0, 1), np.arange(len(totals)) > 0))


def class_colormap(colors: np.ndarray) -> CyclicLabelColormap:
    """Give class n the nth colour. napari's direct colormap would compile for seconds."""
    return CyclicLabelColormap(colors=colors[:_MOST_COLORS])


def _white(result: Segmentation, layers: Sequence[ImageLayer]) -> float:
    if layers:
        return float(layers[0].contrast_limits[1])
    # Not by the pixels' type, which a loaded result does not know.
    found = (record.centers for record in reversed(result.records))
    return next((centers.white for centers in found if centers and centers.white), 1.0)


def _as_shown(values: np.ndarray, layer: ImageLayer) -> np.ndarray:
    low, high = layer.contrast_limits
    shares = ((values - low) / (high - low)).clip(0, 1) ** layer.gamma
    return np.asarray(layer.colormap.map(shares)[:, :3])
