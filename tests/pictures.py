"""Small inputs that several test modules build."""

import numpy as np

from napari_meanshift.execution.mosaics import read_mosaic
from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.color_table import BLOCK, Picture
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.model.frames import FrameSource
from napari_meanshift.model.image import Image
from napari_meanshift.model.mosaic import Shelves

RED, GREEN, BLUE, YELLOW = (200, 30, 30), (30, 180, 40), (30, 40, 200), (230, 220, 40)


def frame_of(data, axes, mask=None, rgb=None):
    image = Image(data, axes, rgb=rgb)
    return FrameSource(image, mask).read(0)


def padded(grid, image, dtype):
    flat = np.zeros(grid.size, dtype)
    grid.interior(flat)[...] = image
    return flat


def picture_of(features, weights=1):
    """Make each pixel of ZYXC `features` a colour of its own, numbered from 1 in scan order."""
    grid, count = Grid.around(features.shape[:3]), features[..., 0].size
    table = np.zeros((features.shape[3], (count // BLOCK + 1) * BLOCK), np.float32)
    table[:, 1 : count + 1] = features.reshape(count, -1).T
    all_weights = np.zeros(table.shape[1], np.float32)
    all_weights[1 : count + 1] = weights
    colors = padded(grid, np.arange(1, count + 1).reshape(features.shape[:3]), np.uint32)
    probes = grid.positions(np.random.default_rng(0).permutation(count)).astype(np.uint32)
    return Picture(table, all_weights, colors, grid.row, probes), grid


def stripes(values, frames=None, noise=0.0, height=40, width=20, seed=0):
    """Paint an upright stripe for each value or colour; also return each pixel's stripe."""
    truth = np.tile(np.repeat(np.arange(len(values)), width), (height, 1))
    if frames is not None:
        truth = np.tile(truth, (frames, 1, 1))
    clean = np.array(values, float)[truth]
    return clean + np.random.default_rng(seed).normal(0, noise, clean.shape), truth


def as_bytes(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def same_partition(first, second):
    pairs = np.unique(np.stack((np.ravel(first), np.ravel(second))), axis=1)
    return pairs.shape[1] == len(np.unique(first)) == len(np.unique(second))


def mosaic_of(data, axes, mask=None, rgb=None):
    """Read a first frame in tiles; also return a team for it. Use the `tiles_of` fixture first."""
    image = Image(data, axes, rgb=rgb)
    team = Team(1, image, 1, tiled=True)
    return read_mosaic(FrameSource(image, mask), 0, Shelves.in_memory(), team), team
