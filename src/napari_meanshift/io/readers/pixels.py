"""Rearrangements of pixels that several formats need."""

import numpy as np


def upright(pixels: np.ndarray, transpose: bool, flip_rows: bool, flip_columns: bool) -> np.ndarray:
    """Turn or mirror a picture as its camera asked."""
    turned = pixels.swapaxes(0, 1) if transpose else pixels
    return turned[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]


def gray_alpha_as_rgba(pixels: np.ndarray) -> np.ndarray:
    """Repeat the grey, since only colour images can carry alpha."""
    return pixels[..., [0, 0, 0, 1]]
