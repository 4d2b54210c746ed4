"""A filtered image as layers that look like their sources."""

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
        # napari takes float colour to run from 0 to 1.
        self._rounds = image.is_color and np.dtype(image.data.dtype).kind in "iu"
        self.array = np.zeros(self.shape, image.data.dtype if self._rounds else self.dtype)

    def __setitem__(self, where: Any, values: np.ndarray) -> None:
        self.array[where] = np.rint(values) if self._rounds else values
