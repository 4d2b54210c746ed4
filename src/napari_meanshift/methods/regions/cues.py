"""Gradients of a frame at two scales, which the merge cost reads along borders."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.cues import add_gradient, fill_masked, texture_bins
from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.smoothing.planes import Planes, ValueSpace

TRAITS = ("broad share of variance", "lightness", "pinkness")

# All in pixels along X.
_FINE_BLUR = 0.9
_BLOCK = 4
_SURROUND_BLUR = 6.0
_BROAD_BLUR = 7.0
_TEXTURE_BLUR = 4.0


class Cues(NamedTuple):
    """Each pixel's fine gradient and texture bin, both flat; coarse cues; and the TRAITS."""

    fine: np.ndarray
    bins: np.ndarray
    coarse: np.ndarray
    factors: tuple[int, int, int]
    traits: np.ndarray


def measure_cues(
    planes: Planes,
    space: ValueSpace,
    valid: np.ndarray | None,
    sides: tuple[float, float, float],
    team: Team,
) -> Cues:
    """Measure unfiltered planes whose voxels have the given `sides`."""
    shape = planes.layout[:3]
    pixels, blocks = Lattice((1, 1, 1), shape, sides), Lattice.over(shape, sides, 1 / _BLOCK)
    tensor, broad = np.zeros((3, *shape), np.float32), np.zeros((3, *blocks.shape), np.float32)
    moments = []
    for channel in np.moveaxis(planes.pixels, -1, 0):
        team.check()
        values = channel.copy()
        if valid is not None:
            _fill(values, valid.copy())
        means = blocks.means(values)
        blurred = blocks.blur(means, _BROAD_BLUR)
        moments.append((means.mean(), means.var(), blurred.var()))
        add_gradient(blurred, np.array(blocks.steps), broad)
        add_gradient(pixels.blur(values, _FINE_BLUR), np.array(sides), tensor)

    bins = np.empty(tensor[0].size, np.uint8)
    texture_bins(tensor.reshape(3, -1), bins)
    fine = np.sqrt(tensor[0])
    activity, change = blocks.means(fine), np.zeros_like(broad)
    add_gradient(np.log(blocks.blur(activity, _TEXTURE_BLUR) + 0.1), np.array(blocks.steps), change)
    coarse = blocks.blur(activity, _SURROUND_BLUR), np.sqrt(broad[0]), np.sqrt(change[0])
    traits = _traits(np.array(moments), space) if space.is_luv else np.zeros(len(TRAITS))
    return Cues(fine.ravel(), bins, np.stack(coarse, axis=-1), blocks.factors, traits)


def _traits(moments: np.ndarray, space: ValueSpace) -> np.ndarray:
    """Stained tissue is bright, pinkish, and much the same throughout."""
    lightness, u, v = moments[:, 0] * space.bandwidths
    _, variance, broad_variance = moments.sum(axis=0) + 1e-9
    pinkness = min(u, -v) / (lightness + 10)
    return np.array((broad_variance / variance, lightness / 100, pinkness))


def _fill(values: np.ndarray, valid: np.ndarray) -> None:
    """Extend the valid pixels over the masked ones, so that the mask's edge is no gradient."""
    depth, height, width = values.shape
    for shape in ((-1, width, 1), (depth, height, width), (1, depth, -1)):
        fill_masked(values.reshape(shape), valid.reshape(shape))
