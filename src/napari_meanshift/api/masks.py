"""Masks from outlines."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def polygon_mask(shape: tuple[int, ...], polygons: Iterable[Any]) -> np.ndarray:
    """Make the mask of one plane that covers some polygons.

    Parameters
    ----------
    shape
        The plane's height and width.
    polygons
        The corners of each, as rows of Y and X. They are rounded to whole pixels.

    Examples
    --------
    >>> polygon_mask((2, 4), [[(0, 0), (0, 1), (1, 1), (1, 0)]]).astype(int).tolist()
    [[1, 1, 0, 0], [1, 1, 0, 0]]

    """
    # scikit-image tests each pixel against each edge, which is too slow for a live preview.
    from PIL import Image, ImageDraw

    height, width = shape
    plane = Image.new("1", (width, height))
    for corners in polygons:
        ImageDraw.Draw(plane).polygon([(round(x), round(y)) for y, x in corners], fill=1)
    return np.array(plane, np.uint8).astype(bool)
