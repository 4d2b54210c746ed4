"""Checks label images, and brings them into the forms that the measures work on."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Runs
from napari_meanshift.model.sources import pixels_of

Spacing = Mapping[str, float | str] | None

_SPARE_LABELS = 1 << 16


class Encoded(NamedTuple):
    """A flat uint32 image of numbers below `end`. Label 0 has number 0, and some may be unused."""

    numbers: np.ndarray
    end: int


def label_image(source: Any, name: str, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Load an array, layer or Image that holds one 2-D or 3-D image, of `shape` if given."""
    if hasattr(source, "labels"):
        raise TypeError(f"{name} is a whole result. Pass its .labels, or use ms.evaluate.")
    pixels = pixels_of(source)
    found = tuple(pixels.shape)
    if shape is not None and found != shape:
        raise ValueError(f"The shape of {name} is {found}, not {shape}. Give all the same shape.")
    if len(found) not in (2, 3):
        raise ValueError(
            f"The shape of {name} is {found}. Pass one 2-D or 3-D label image; for a time-lapse, "
            "use ms.evaluate."
        )
    return np.asarray(Image(pixels, "ZYX"[-len(found) :]).data)


def mask_of(mask: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """Say which pixels count, or None for all."""
    if mask is None:
        return None
    pixels = label_image(mask, "the mask", shape)
    if not (valid := (pixels != 0) & ~np.isnan(pixels)).any():
        raise ValueError("The mask leaves no pixel to measure. Make it non-zero where they count.")
    return np.asarray(valid)


def pixel_sides(labels: np.ndarray, spacing: Spacing) -> tuple[float, ...]:
    """Give a pixel's side along each axis of `labels`, in pixels along X."""
    return Image(labels, "ZYX"[-labels.ndim :], spacing).voxel_shape[-labels.ndim :]


def encode(labels: np.ndarray, valid: np.ndarray | None = None) -> Encoded:
    """Give the valid pixels small numbers, in scan order."""
    flat = labels.ravel() if valid is None else labels[valid]
    if flat.dtype.kind in "biu":
        unsigned = flat.view(flat.dtype.str.replace("i", "u"))  # which makes a negative label huge
        highest = int(unsigned.max())
        # Labels that can index a table need no sorting.
        if highest < len(flat) + _SPARE_LABELS and (flat.itemsize > 2 or flat.min() >= 0):
            return Encoded(np.require(unsigned, np.uint32, ("C", "W")), highest + 1)
    return renumber(flat)


def renumber(labels: np.ndarray) -> Encoded:
    """Give the labels that occur consecutive numbers, and refuse any that is no whole number."""
    runs, values = Runs.of(labels.reshape(1, -1))
    return Encoded(np.repeat(runs.regions, np.diff(runs.ends, prepend=0)), len(values))
