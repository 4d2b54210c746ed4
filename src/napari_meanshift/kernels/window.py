"""The mathematics of one mean-shift step, shared by every variant, kernel, traversal and back end.

Values and positions are in bandwidths. A comparison point counts where d2 <= the kernel's support.
"""

import math
from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.jit import inline
from napari_meanshift.kernels.lanes import Lanes, add_squares, where_at_most

f32 = np.float32

ABSENT = f32(1e15)  # the value of padding and of masked pixels: too far to count, yet finite
SLACK = 1 + 2**-20  # so that rounding keeps a point that lies exactly on the edge of the support
NORMAL_SUPPORT = 9.0


def _normal_curve() -> tuple[np.float32, ...]:
    """Fit a monic quartic whose fourth power is a multiple of exp(room / 2), to within 0.02%."""
    room = np.polynomial.chebyshev.chebpts1(64) * NORMAL_SUPPORT / 2 + NORMAL_SUPPORT / 2
    wanted = np.exp(room / 8)
    coefficients = np.polyfit(room, wanted, 4, w=1 / wanted)
    return tuple(f32(coefficient) for coefficient in coefficients[1:] / coefficients[0])


NORMAL_CURVE = _normal_curve()
Curve = tuple[np.float32, ...] | None


def curve_of(kernel: str) -> Curve:
    """Return what `pull` takes for the kernel of that name."""
    return NORMAL_CURVE if kernel == "normal" else None


class Window(NamedTuple):
    """The reach of a step. `bandwidths` and `reach` are in pixels, along Z, Y and X."""

    bandwidths: tuple[np.float32, np.float32, np.float32]
    reach: tuple[int, int, int]
    support: np.float32
    squared_tolerance: np.float32

    def pixels(self) -> int:
        """Count the pixels in reach."""
        return math.prod(2 * reach + 1 for reach in self.reach)


@inline
def add_weighted(sums: Lanes, weights: Lanes, gaps: Lanes) -> Lanes:
    """Add each channel's weighted gaps to its sums."""
    return sums + weights * gaps


@inline
def pull(gaps: Lanes, used: Lanes, room: Lanes, curve: Curve, sums: Lanes) -> tuple[Lanes, Lanes]:
    """Weigh comparison points that lie `gaps` away; return the weights and the updated `sums`.

    The rest of d2 comes in two parts, so that each is computed outside the inner loop: `used`,
    and the support less `room`. `curve` is NORMAL_CURVE, or None for the flat kernel.
    """
    squares = add_squares(used, gaps)
    if curve is None:
        weights = where_at_most(squares, room, 1, 0)
    else:
        left = room - squares
        root = (((left + curve[0]) * left + curve[1]) * left + curve[2]) * left + curve[3]
        weights = where_at_most(0, left, (root * root) * (root * root), 0)
    return weights, add_weighted(sums, weights, gaps)


@inline
def pixel_at(position: np.float32) -> np.float32:
    """Round half up."""
    return np.floor(position + f32(0.5))


@inline
def span(
    position: np.float32, reach: np.float32, extent: np.float32
) -> tuple[np.float32, np.float32]:
    """Return the first and last pixel along an axis that are both in reach and within `extent`."""
    first = max(np.ceil(position - extent), pixel_at(position) - reach)
    return first, min(np.floor(position + extent), pixel_at(position) + reach)
