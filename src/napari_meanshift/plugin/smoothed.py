"""A filtered image as a layer that looks like its source."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer

from napari_meanshift.model.image import Image
from napari_meanshift.plugin import placement


def add_smoothed(viewer: ViewerModel, image: Image, smoothed: np.ndarray) -> ImageLayer:
    """Show what `smooth` made of a layer's `image`, exactly on top of that layer."""
    source = image.layer
    if source.rgb and np.issubdtype(image.data.dtype, np.integer):
        # napari takes float colour to run from 0 to 1.
        smoothed = np.rint(smoothed, out=smoothed).astype(image.data.dtype)
    appearance = ("rgb", "colormap", "contrast_limits", "gamma", "blending")
    layer = ImageLayer(
        smoothed,
        name=f"{source.name} smoothed",
        **{name: getattr(source, name) for name in appearance},
        **placement.like(source),
    )
    viewer.add_layer(layer)
    return layer
