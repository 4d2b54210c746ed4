"""Time points in the one layout that every method works on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from napari_meanshift.model.axes import SPATIAL, arranged, at_time, without
from napari_meanshift.model.image import Image
from napari_meanshift.model.sources import pixels_of
from napari_meanshift.model.tiling import Box, Triple, triple
from napari_meanshift.model.views import chunk_shape

if TYPE_CHECKING:
    from napari_meanshift.model.mosaic import Mosaic

AnyFrame = TypeVar("AnyFrame", "Frame", "Mosaic")

_KERNEL_DTYPES = frozenset(map(np.dtype, ("u1", "u2", "i2", "f4", "f8")))
_MOST_SLAB_BYTES = 1 << 28
_LARGEST_FLOAT_COLOR = 2.0  # resampling overshoots 1 a little; 0-255 data overshoots it a lot


@dataclass(frozen=True, eq=False)
class Frame:
    """One time point.

    Attributes
    ----------
    time
        Its index in the sequence.
    values
        Contiguous ZYXC array in native byte order, without alpha. 2-D data has depth one.
    valid
        Contiguous ZYX array that is False at pixels to ignore, or None if there are none.
    white
        The value of full intensity for colour, and None for measurement channels.
    alpha
        The ZYX alpha of colour that has one.

    """

    time: int
    values: np.ndarray
    valid: np.ndarray | None
    white: float | None
    alpha: np.ndarray | None = None

    @property
    def shape(self) -> Triple:
        """The lengths of Z, Y and X."""
        return triple(self.values.shape[:3])

    @property
    def count_valid(self) -> int:
        """The number of pixels that are not masked."""
        if self.valid is None:
            return int(self.values.size // self.values.shape[-1])
        return int(np.count_nonzero(self.valid))

    @property
    def extremes(self) -> np.ndarray:
        """The least and the greatest valid value of each channel; infinite if there is none."""
        rows = self.values.reshape(-1, self.values.shape[-1])
        counted = rows if self.valid is None else rows[self.valid.ravel()]
        ranges = [(row.min(), row.max()) if len(row) else (np.inf, -np.inf) for row in counted.T]
        return np.array(ranges, np.float64).T

    def values_at(self, positions: np.ndarray) -> np.ndarray:
        """Return a row of channels for each flat position."""
        return self.values.reshape(-1, self.values.shape[-1]).take(positions, axis=0)

    def valid_at(self, positions: np.ndarray) -> np.ndarray:
        """Tell whether each flat position is valid."""
        return np.ones(len(positions), bool) if self.valid is None else self.valid.take(positions)

    def positions_of(self, ranks: np.ndarray) -> np.ndarray:
        """Find valid pixels by their ranks in scan order."""
        return ranks if self.valid is None else np.flatnonzero(self.valid)[ranks]


class FrameSource:
    """Reads any time point of an image, or a box of one, and applies its mask."""

    def __init__(self, image: Image, mask: Any = None) -> None:
        self.image = image
        self._mask = None if mask is None else pixels_of(mask)
        self._mask_axes = "" if self._mask is None else mask_axes(image, tuple(self._mask.shape))

    def frames(self, times: range) -> Iterator[Frame]:
        """Read consecutive time points. A chunk that spans several is decoded once for all."""
        data, axis = self.image.data, self.image.axes.find("T")
        frame_bytes = math.prod(self.image.shape_of("ZYXC")) * np.dtype(data.dtype).itemsize
        depth = 1 if axis < 0 else chunk_shape(data)[axis]
        if depth == 1 or (most := _MOST_SLAB_BYTES // frame_bytes) < 2:
            yield from map(self.read, times)
            return
        for _, in_slab in groupby(times, lambda time: (time // depth, time % depth // most)):
            some = list(in_slab)
            slab = np.asanyarray(data[(*[slice(None)] * axis, slice(some[0], some[-1] + 1))])
            for place, time in enumerate(some):
                yield self._frame(time, None, slab.take(place, axis), without(self.image.axes, "T"))
            del slab  # before the next is read

    def read(self, time: int, box: Box | None = None) -> Frame:
        """Read a time point; a still image is the same at all times."""
        slices = None if box is None else box.slices
        return self._frame(time, slices, *at_time(self.image.data, self.image.axes, time, slices))

    def _frame(
        self, time: int, slices: tuple[slice, ...] | None, pixels: np.ndarray, axes: str
    ) -> Frame:
        image, values = self.image, arranged(pixels, axes, "ZYXC")
        conditions, alpha = [], None
        if self._mask is not None:
            mask = arranged(*at_time(self._mask, self._mask_axes, time, slices), SPATIAL)
            conditions.append(np.ma.filled((mask != 0) & ~np.isnan(mask), fill_value=False))
        if isinstance(values, np.ma.MaskedArray):
            conditions.append(np.asarray(~np.ma.getmaskarray(values).any(axis=-1)))
        if image.is_color and image.size("C") == 4:
            values, alpha = values[..., :3], values[..., 3]
            conditions.append(_opaque(alpha, image))
        values = for_kernels(values)
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            conditions.append(np.asarray(finite.all(axis=-1)))

        valid = _all_of(conditions, values.shape[:3])
        white = _white(values, valid, np.dtype(image.data.dtype)) if image.is_color else None
        return Frame(time, values, valid, white, alpha)


class WhiteLevel:
    """Remembers the bits in use of deep colour, so that a dark frame stays dark."""

    def __init__(self) -> None:
        self._white = 0.0

    def settle(self, frame: AnyFrame) -> AnyFrame:
        """Take the next Frame or Mosaic."""
        self._white = max(self._white, frame.white or 0.0)
        return frame if frame.white in (None, self._white) else replace(frame, white=self._white)


def _white(values: np.ndarray, valid: np.ndarray | None, dtype: np.dtype[Any]) -> float:
    if dtype == np.uint8:
        return 255.0
    brightest = values.max(initial=0, where=True if valid is None else valid[..., np.newaxis])
    if dtype.kind in "iu":
        return 2.0 ** max(int(brightest).bit_length(), 8) - 1
    if brightest > _LARGEST_FLOAT_COLOR:
        raise ValueError(
            f"Float colour runs from 0 to 1, but this data reaches {brightest:g}. Divide it by "
            "the value of white, or pass ms.Image(data, axes=..., rgb=False)."
        )
    return 1.0


def for_kernels(values: np.ndarray) -> np.ndarray:
    """Keep the number of array types small, since each one compiles its own kernels."""
    dtype = values.dtype.newbyteorder("=")
    if dtype not in _KERNEL_DTYPES:
        dtype = np.dtype(np.float32 if dtype.itemsize <= 2 else np.float64)
    frozen = np.ascontiguousarray(values, dtype).view()
    frozen.flags.writeable = False
    return frozen


def _opaque(alpha: np.ndarray, image: Image) -> np.ndarray:
    if image.rgb is None and (alpha != 255).any():
        raise ValueError(
            "Four 8-bit channels could be RGBA colour or four stains. Say which, with "
            f'ms.Image(data, axes="{image.axes}", rgb=True) or rgb=False.'
        )
    return np.asarray(alpha > 0)


def _all_of(conditions: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray | None:
    if not conditions:
        return None
    valid = np.ones(shape, dtype=bool)
    for condition in conditions:
        valid &= condition
    return None if valid.all() else valid


def mask_axes(image: Image, shape: tuple[int, ...]) -> str:
    """Find whether a mask covers everything, one time point or one plane."""
    candidates = {
        image.shape_of(axes): axes
        for axes in (without(image.axes, dropped) for dropped in ("C", "CT", "CTZ"))
    }
    if shape not in candidates:
        allowed = " or ".join(f"{fitting} for {axes}" for fitting, axes in candidates.items())
        raise ValueError(
            f"The mask has shape {shape}, which does not fit the data. Give it shape {allowed}."
        )
    return candidates[shape]
