"""An array together with what its axes and values mean."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from napari_meanshift.model.axes import SPATIAL, resolve_axes, without
from napari_meanshift.model.units import DEFAULT_LENGTH_UNIT, convert, split_quantity

MAX_CHANNELS = 256
MAX_FRAME_PIXELS = 100_000_000_000
_THINNEST_SIDE, _THICKEST_SIDE = 1e-3, 1e6  # of a voxel, in pixels along X


@dataclass(frozen=True, init=False, eq=False)
class Image:
    """Pixels with their axes and calibration.

    Parameters
    ----------
    data
        A NumPy, Dask or Zarr array of any integer, float or bool type. It is never modified,
        and a lazy one is read a time point at a time.
    axes
        One letter of ``TZCYX`` for each dimension. Optional for ``YX`` and 8-bit ``YXC``.
    spacing
        Step along each axis, such as ``{"Z": 2, "Y": 0.5, "X": 0.5}`` or ``{"T": "5 min"}``.
    units
        Unit of each step. A length without one is taken to be in micrometres.
    channel_names
        One name for each channel.
    rgb
        True for sRGB colour, with or without alpha; False for measurement channels. By default,
        only 8-bit data that ends in three channels, or in four with an opaque fourth, is colour.
    name
        What to call layers made from it.
    layer
        The napari layer that the data came from.
    files
        The files that it came from, which saving a result never overwrites.

    Examples
    --------
    >>> Image(np.zeros((9, 4, 4)), axes="TYX", spacing={"Y": "0.5 um", "X": "0.5 um"}).spacing
    {'Y': 0.5, 'X': 0.5}

    """

    data: Any = field(repr=False)
    axes: str
    spacing: dict[str, float]
    units: dict[str, str]
    channel_names: tuple[str, ...] | None
    rgb: bool | None
    name: str | None
    layer: Any = field(repr=False)
    files: tuple[Path, ...] = field(repr=False)

    def __init__(
        self,
        data: Any,
        axes: str | None = None,
        spacing: Mapping[str, float | str] | None = None,
        units: Mapping[str, str] | None = None,
        channel_names: Sequence[str] | None = None,
        rgb: bool | None = None,
        name: str | None = None,
        layer: Any = None,
        files: Sequence[Path] = (),
    ) -> None:
        data = _numeric_array(data)
        axes = resolve_axes(axes, tuple(data.shape), np.dtype(data.dtype), rgb)
        steps, step_units = _calibration(axes, {} if spacing is None else spacing, units or {})
        vars(self).update(
            data=data,
            axes=axes,
            spacing=steps,
            units=step_units,
            channel_names=None if channel_names is None else tuple(channel_names),
            rgb=rgb,
            name=name,
            layer=layer,
            files=tuple(files),
        )
        self._check_sizes()

    def size(self, axis: str) -> int:
        """Return the length of an axis, which is 1 if the image lacks it."""
        return int(self.data.shape[self.axes.index(axis)]) if axis in self.axes else 1

    def shape_of(self, axes: str) -> tuple[int, ...]:
        """Return the lengths of several axes."""
        return tuple(self.size(axis) for axis in axes)

    @property
    def label_axes(self) -> str:
        """The axes of a label image of this one."""
        return without(self.axes, "C")

    @property
    def is_color(self) -> bool:
        """Whether the channels are red, green, blue and perhaps alpha."""
        if self.rgb is not None:
            return bool(self.rgb)
        is_bytes = np.dtype(self.data.dtype) == np.uint8
        return bool(is_bytes and self.axes[-1] == "C" and self.size("C") in (3, 4))

    @property
    def value_names(self) -> tuple[str, ...]:
        """A distinct name for each channel that is segmented, so none for alpha."""
        if self.is_color:
            return ("red", "green", "blue")
        if (names := self.channel_names) is not None:
            return tuple(n if names.count(n) == 1 else f"{n}_{c}" for c, n in enumerate(names))
        count = self.size("C")
        return ("intensity",) if count == 1 else tuple(f"channel_{c}" for c in range(count))

    @property
    def voxel_shape(self) -> tuple[float, float, float]:
        """A voxel's Z, Y and X sides, in pixels along X. Unknown sides count as equal to X."""
        reference = next((axis for axis in "XY" if axis in self.spacing), None)
        unit = self.length_unit(reference or "Z")
        width = self.spacing[reference] if reference else 1.0
        z, y, x = (
            self._side(axis, convert(self.spacing[axis], self.length_unit(axis), unit) / width)
            if axis in self.spacing
            else 1.0
            for axis in SPATIAL
        )
        return z, y, x

    def in_pixels(self, length: float | str) -> float:
        """Express a length in pixels along X. A bare number already is."""
        number, unit = split_quantity(length, "A length")
        if unit is None:
            return number
        axis = next((axis for axis in "XY" if axis in self.spacing), None)
        if axis is None:
            raise ValueError(
                f'"{length}" is a physical length, but the pixel size is unknown. Give the length '
                'in pixels, or pass a spacing such as {"Y": "0.5 um", "X": "0.5 um"}.'
            )
        # Rounded, or 1.5 um at 0.3 um a pixel would reach one pixel farther than 5 does.
        return round(convert(number, unit, self.length_unit(axis)) / self.spacing[axis], 9)

    def length_unit(self, axis: str) -> str:
        """Return the unit of the spacing along a spatial axis."""
        return self.units.get(axis, DEFAULT_LENGTH_UNIT)

    def _side(self, axis: str, ratio: float) -> float:
        side = min(max(ratio, _THINNEST_SIDE), _THICKEST_SIDE)
        if side != ratio and self.size(axis) > 1:
            raise ValueError(
                f"The spacing of {axis} is {ratio:g} times that of X, and the limits are "
                f"{_THINNEST_SIDE:g} and {_THICKEST_SIDE:,.0f}. Check its units, or pass a spacing."
            )
        return side

    def _check_sizes(self) -> None:
        channels = self.size("C")
        if self.rgb and channels not in (3, 4):
            raise ValueError(
                f'rgb=True needs a C axis of 3 or 4, but axes="{self.axes}" gives {channels} '
                "channel(s). Correct the axes, or set rgb=False."
            )
        if channels > MAX_CHANNELS:
            raise ValueError(
                f'axes="{self.axes}" gives {channels} channels, and the limit is {MAX_CHANNELS}. '
                "Check which axis is C, or select fewer channels."
            )
        if self.channel_names is not None and len(self.channel_names) != channels:
            raise ValueError(
                f"There are {len(self.channel_names)} channel_names for {channels} channel(s). "
                "Give one name for each."
            )
        if (pixels := math.prod(self.shape_of(SPATIAL))) > MAX_FRAME_PIXELS:
            raise ValueError(
                f"One time point has {pixels:,} pixels, and the limit is {MAX_FRAME_PIXELS:,}. "
                "Crop or downsample the data."
            )


def _numeric_array(data: Any) -> Any:
    if not (hasattr(data, "shape") and hasattr(data, "dtype")):
        if not isinstance(data, list | tuple):
            raise TypeError(
                f"The data is a {type(data).__name__}, not an image. Pass an array, an xarray, "
                "a napari Image layer or an ms.Image. For a file, use ms.read; for a stream, "
                "ms.segment_frames."
            )
        data = np.asarray(data)
    dtype = np.dtype(data.dtype)
    if dtype.kind == "c":
        raise ValueError("The data is complex. Pass np.abs(data) or data.real instead.")
    if dtype.kind not in "biuf":
        raise ValueError(f"The data has dtype {dtype}. Convert it to integers, floats or booleans.")
    if any(map(math.isnan, data.shape)):
        raise ValueError("The Dask array's shape is unknown. Call its compute_chunk_sizes() first.")
    if 0 in data.shape:
        raise ValueError(
            f"The data is empty: its shape is {tuple(data.shape)}. Check the crop or selection "
            "that made it."
        )
    return data


def _calibration(
    axes: str, spacing: Mapping[str, float | str], units: Mapping[str, str]
) -> tuple[dict[str, float], dict[str, str]]:
    """Separate the steps from their units, both keyed by upper-case axis letter."""
    if not isinstance(spacing, Mapping):
        raise TypeError(
            f'spacing must map axes to sizes, as in {{"Y": 0.5, "X": 0.5}}, not {spacing!r}.'
        )
    steps = {}
    step_units = {axis.upper(): unit for axis, unit in units.items()}
    for key, value in spacing.items():
        axis = str(key).upper()
        if axis not in set(without(axes, "C")):
            raise ValueError(
                f'spacing names "{key}", but the axes are "{axes}". '
                f"Use only {', '.join(without(axes, 'C'))}."
            )
        steps[axis], unit = split_quantity(value, f"The spacing of {axis}")
        if unit:
            step_units[axis] = unit
    return steps, step_units
