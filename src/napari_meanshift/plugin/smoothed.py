"""A filtered image as layers that look like their sources."""

from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer

from napari_meanshift.model.image import Image


def appearance_of(source: ImageLayer) -> dict[str, Any]:
    """Return the keywords that make a new layer look like `source`."""
    names = ("rgb", "colormap", "contrast_limits", "gamma", "blending")
    return {name: getattr(source, name) for name in names}


class Displayable:
    """An `out` for `smooth` whose `array` napari shows as it does `image`."""

    dtype = np.dtype(np.float32)

    def __init__(self, image: Image) -> None:
        self.shape = tuple(image.data.shape)
        self._rounds = _is_rounded(image)
        self.array = np.zeros(self.shape, image.data.dtype if self._rounds else self.dtype)

    def __setitem__(self, where: Any, values: np.ndarray) -> None:
        self.array[where] = np.rint(values) if self._rounds else values


def stored_levels(path: Path, image: Image) -> list[Any]:
    """Open the store of a filtered `image` as lazy levels that napari shows as it does that."""
    from napari_meanshift.io.store.result import StoredResult  # Zarr is slow to import

    levels = StoredResult(path, image, image.axes).levels()
    if _is_rounded(image):
        return [level.round().astype(image.data.dtype) for level in levels]
    return levels


def _is_rounded(image: Image) -> bool:
    """Tell integer colour, which stays so because napari takes float colour to run from 0 to 1."""
    return image.is_color and np.dtype(image.data.dtype).kind in "iu"
