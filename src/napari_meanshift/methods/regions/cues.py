"""Gradients of a frame at two scales, which the merge cost reads along borders."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.cues import add_gradient, texture_bins
from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.smoothing.planes import Planes, ValueSpace
from napari_meanshift.model.tiling import Box, Triple, triple

TRAITS = ("broad share of variance", "lightness", "pinkness")

# All in pixels along X.
_FINE_BLUR = 0.9
_BLOCK = 4
_SURROUND_BLUR = 6.0
_BROAD_BLUR = 7.0
_TEXTURE_BLUR = 4.0
_BLUR_REACH = 2.5  # deviations


class CueGrid(NamedTuple):
    """A frame's shape, the sides of its voxels, and the blocks that have the coarse cues."""

    shape: Triple
    sides: tuple[float, float, float]
    blocks: Lattice

    @classmethod
    def of(cls, shape: tuple[int, ...], sides: tuple[float, float, float]) -> "CueGrid":
        """Lay blocks over a frame."""
        return cls(triple(shape), sides, Lattice.over(shape, sides, 1 / _BLOCK))

    def around(self, box: Box) -> Box:
        """Return the whole blocks that the cues of a box depend on."""
        factors = np.array(self.blocks.factors)
        fine = _reach(_FINE_BLUR, self.sides) + 1
        surround, texture, broad = (
            _reach(blur, self.blocks.steps) for blur in (_SURROUND_BLUR, _TEXTURE_BLUR, _BROAD_BLUR)
        )
        halo = np.maximum(broad + 1, np.maximum(surround, texture + 1) - (-fine // factors))
        low, high = box.low // factors - halo, halo - (-np.array(box.high) // factors)
        return Box(triple(low * factors), triple(high * factors)).overlap(Box.of(self.shape))


class Cues(NamedTuple):
    """Each pixel's fine gradient and texture bin, both flat; and the cues of each block.

    `moments` are sums over blocks, for `scene_traits`. Those of all tiles add up to the frame's.
    """

    fine: np.ndarray
    bins: np.ndarray
    coarse: np.ndarray
    grid: CueGrid
    moments: np.ndarray


def measure_cues(
    planes: Planes, valid: np.ndarray | None, grid: CueGrid, team: Team, box: Box | None = None
) -> Cues:
    """Measure the unfiltered planes of a frame, or those `around` a box of it."""
    shape, blocks = planes.layout[:3], grid.blocks
    weights = None if valid is None else valid.astype(np.float32)
    shares = None if weights is None else blocks.means(weights)
    fine_blur = _Blur.of(Lattice((1, 1, 1), shape, grid.sides), _FINE_BLUR, weights)
    broad_blur = _Blur.of(blocks, _BROAD_BLUR, shares)
    tensor = np.zeros((3, *shape), np.float32)
    broad = np.zeros((3, *-(-np.array(shape) // blocks.factors)), np.float32)
    moments, counted = [], _blocks_begun(box or Box.of(shape), grid)
    for channel in np.moveaxis(planes.pixels, -1, 0):
        team.check()
        values = channel.copy() if valid is None else np.where(valid, channel, 0)
        means = blocks.means(values)
        blurred = broad_blur.apply(means)
        moments.append(_moments(means, blurred, shares, counted))
        add_gradient(blurred, np.array(blocks.steps), broad)
        add_gradient(fine_blur.apply(values), np.array(grid.sides), tensor)

    bins = np.empty(tensor[0].size, np.uint8)
    texture_bins(tensor.reshape(3, -1), bins)
    fine = np.sqrt(tensor[0])
    activity = blocks.means(fine if weights is None else fine * weights)
    surround, texture = (
        _Blur.of(blocks, blur, shares).apply(activity) for blur in (_SURROUND_BLUR, _TEXTURE_BLUR)
    )
    change = np.zeros_like(broad)
    add_gradient(np.log(texture + 0.1), np.array(blocks.steps), change)
    coarse = np.stack((surround, np.sqrt(broad[0]), np.sqrt(change[0])), axis=-1)
    return Cues(fine.ravel(), bins, coarse, grid, np.array(moments))


def scene_traits(moments: np.ndarray, space: ValueSpace) -> np.ndarray:
    """Return the TRAITS. Stained tissue is bright, pinkish, and much the same throughout."""
    if not space.is_luv:
        return np.zeros(len(TRAITS))
    mean, square, broad_mean, broad_square = moments.T[1:] / np.maximum(moments.T[0], 1)
    lightness, u, v = mean * space.bandwidths
    variance, broad = (square - mean**2).sum() + 1e-9, (broad_square - broad_mean**2).sum() + 1e-9
    pinkness = min(u, -v) / (lightness + 10)
    return np.array((broad / variance, lightness / 100, pinkness))


class _Blur(NamedTuple):
    """A Gaussian mean of the valid pixels alone, so that a mask's edge is no gradient."""

    lattice: Lattice
    sigma: float
    cover: np.ndarray | None

    @classmethod
    def of(cls, lattice: Lattice, sigma: float, weights: np.ndarray | None) -> "_Blur":
        if weights is None:
            return cls(lattice, sigma, None)
        cover = lattice.blur(weights, sigma)
        return cls(lattice, sigma, np.where(cover > 0, cover, np.nan))

    def apply(self, weighted: np.ndarray) -> np.ndarray:
        """Give NaN where nothing valid is near."""
        blurred = self.lattice.blur(weighted, self.sigma)
        return blurred if self.cover is None else blurred / self.cover


def _reach(sigma: float, steps: tuple[float, ...]) -> np.ndarray:
    return np.asarray(np.ceil(_BLUR_REACH * sigma / np.array(steps)), np.int64)


def _blocks_begun(box: Box, grid: CueGrid) -> tuple[slice, ...]:
    """Index, among the blocks `around` a box, those whose first pixel lies in it."""
    before = np.subtract(grid.around(box).low, box)
    return Box(*map(triple, -(before // grid.blocks.factors))).slices


def _moments(
    means: np.ndarray, blurred: np.ndarray, shares: np.ndarray | None, counted: tuple[slice, ...]
) -> tuple[float, ...]:
    means, blurred = means[counted].astype(np.float64), blurred[counted].astype(np.float64)
    if shares is not None:
        is_used = shares[counted] > 0
        means, blurred = means[is_used] / shares[counted][is_used], blurred[is_used]
    return means.size, means.sum(), np.square(means).sum(), blurred.sum(), np.square(blurred).sum()
