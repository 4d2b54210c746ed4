"""Inputs of any size that no method was tuned to."""

import math
from collections.abc import Callable

import numpy as np
from scipy import ndimage
from skimage import data

import napari_meanshift as ms

TINY_SIDE = 16


def _mirrored(picture: np.ndarray, pixels: int) -> np.ndarray:
    """Fill a square with reflections of one crop, so that all sizes have the same content."""
    side = round(math.sqrt(pixels))
    crop = picture[140:298, 130:288][:side, :side]
    return np.pad(crop, [(0, side - len(crop))] * 2 + [(0, 0)] * (crop.ndim - 2), "symmetric")


def _square(pixels: int) -> tuple[np.ndarray, np.ndarray]:
    side = round(math.sqrt(pixels))
    return np.ogrid[:side, :side]


def grey(pixels: int) -> ms.Image:
    """Coins, in 16 bits."""
    return ms.Image(_mirrored(data.coins(), pixels) * np.uint16(16), "YX")


def color(pixels: int) -> ms.Image:
    """Coffee in a cup."""
    return ms.Image(_mirrored(data.coffee(), pixels), "YXC")


def channels(pixels: int) -> ms.Image:
    """Eight mixtures of the cup's channels, each with its own noise."""
    rng = np.random.default_rng(0)
    mixed = color(pixels).data @ (8 * rng.random((3, 8))).astype(np.float32)
    return ms.Image(mixed.astype(np.uint16) + rng.integers(0, 200, mixed.shape, np.uint16), "YXC")


def volume(pixels: int) -> ms.Image:
    """Blobs with shot noise, in a cube."""
    rng, side = np.random.default_rng(0), round(pixels ** (1 / 3))
    field = ndimage.gaussian_filter(rng.standard_normal((side,) * 3, np.float32), 3, mode="wrap")
    return ms.Image(rng.poisson(np.where(field > field.std(), 200, 40)).astype(np.uint16), "ZYX")


def noise(pixels: int) -> ms.Image:
    """Uniform noise in colour."""
    shape = (*np.broadcast(*_square(pixels)).shape, 3)
    return ms.Image(np.random.default_rng(0).integers(0, 256, shape, np.uint8), "YXC")


def constant(pixels: int) -> ms.Image:
    """One value."""
    return ms.Image(np.full(np.broadcast(*_square(pixels)).shape, 7, np.uint16), "YX")


def checkerboard(pixels: int) -> ms.Image:
    """Squares of one pixel."""
    y, x = _square(pixels)
    return ms.Image(((y + x) % 2 * 200).astype(np.uint16), "YX")


def spiral(pixels: int) -> ms.Image:
    """Two arms, each one pixel wide."""
    y, x = _square(pixels)
    rings = np.minimum(np.minimum(y, y[::-1]), np.minimum(x, x[:, ::-1]))
    turns = (y == x + 1) & (2 * y < len(y))
    return ms.Image((((rings % 2 == 0) != turns) * 200).astype(np.uint16), "YX")


def tiny_frames(pixels: int) -> ms.Image:
    """Pan a small window to and fro over the coins."""
    windows = np.lib.stride_tricks.sliding_window_view(data.coins()[105:], (TINY_SIDE,) * 2)[0]
    there_and_back = np.concatenate((windows, windows[::-1])) * np.uint16(16)
    return ms.Image(np.resize(there_and_back, (pixels // TINY_SIDE**2, *windows.shape[1:])), "TYX")


STILLS: dict[str, Callable[[int], ms.Image]] = {
    "Grey": grey,
    "Colour": color,
    "8 channels": channels,
    "3-D": volume,
    "Noise": noise,
    "Constant": constant,
    "Checkerboard": checkerboard,
    "Spiral": spiral,
}
