"""Axis letters: where they come from, and whether they fit an array."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

LETTERS = "TZCYX"
SPATIAL = "ZYX"
MAX_WHOLE_PIXELS = 1_000_000_000  # positions within a padded frame are 32-bit

_NAMES = {
    "T": ("t", "time", "frame", "frames", "timepoint"),
    "Z": ("z", "depth", "plane", "slice"),
    "C": ("c", "ch", "channel", "channels", "band", "s", "rgb", "rgba"),
    "Y": ("y", "row", "rows", "height"),
    "X": ("x", "col", "column", "columns", "width"),
}
_LETTER_OF_NAME = {name: letter for letter, names in _NAMES.items() for name in names}
_USUAL = {
    2: ("YX",),
    3: ("TYX", "ZYX", "CYX", "YXC"),
    4: ("TYXC", "TZYX", "TCYX", "ZCYX", "ZYXC"),
    5: ("TZCYX", "TCZYX", "TZYXC"),
}
_LEGEND = "T time, Z depth, C channels, Y rows, X columns"


def axes_from_names(names: Iterable[object]) -> str | None:
    """Turn names such as ("time", "y", "x") into "TYX", or None if one is unknown."""
    letters = [_LETTER_OF_NAME.get(str(name).strip().lower(), "?") for name in names]
    return None if "?" in letters else "".join(letters)


def resolve_axes(
    axes: str | None, shape: tuple[int, ...], dtype: np.dtype[Any], rgb: bool | None
) -> str:
    """Return checked, upper-case axes, inferring them only where there is no doubt."""
    if len(shape) not in _USUAL:
        raise ValueError(
            f"The data has shape {shape}, but 2 to 5 axes are needed, from {LETTERS} "
            f"({_LEGEND}). Reshape it, or pick one index of each extra axis."
        )
    choices = ", ".join(f'"{usual}"' for usual in _USUAL[len(shape)])
    advice = f"Set axes to one letter for each dimension, such as {choices} ({_LEGEND})."
    if axes is None:
        if len(shape) == 2:
            return "YX"
        if len(shape) == 3 and shape[-1] in (3, 4) and (rgb or dtype == np.uint8):
            return "YXC"
        raise ValueError(f"The axes of data with shape {shape} cannot be known. {advice}")
    if not isinstance(axes, str):
        raise TypeError(f"axes must be a string, not {axes!r}. {advice}")

    letters = axes.strip().upper()
    if rgb and "C" not in letters and len(letters) == len(shape) - 1:
        letters += "C"  # napari does not count the colour axis
    if unknown := sorted(set(letters) - set(LETTERS)):
        fault = f"has the unknown letter {unknown[0]!r}"
    elif len(set(letters)) < len(letters):
        fault = "repeats a letter"
    elif len(letters) != len(shape):
        fault = f"has {len(letters)} letters, but the data has shape {shape}"
    elif not {"Y", "X"} <= set(letters):
        fault = "lacks Y or X"
    else:
        return letters
    raise ValueError(f'axes="{axes}" {fault}. {advice}')


def arranged(array: np.ndarray, axes: str, order: str) -> np.ndarray:
    """View `array` with its axes in `order`; those that it lacks get length one."""
    missing = [letter for letter in order if letter not in axes]
    present = [*axes, *missing]
    expanded = array[(..., *[np.newaxis] * len(missing))]
    return expanded.transpose([present.index(letter) for letter in order])


def without(axes: str, letters: str) -> str:
    """Return `axes` less `letters`."""
    return "".join(letter for letter in axes if letter not in letters)


def key_of(axes: str, time: int, box: Sequence[slice] | None = None) -> tuple[int | slice, ...]:
    """Return the index of a time point, or of a ZYX `box` of it, into an array with these axes."""
    parts: dict[str, int | slice] = {"T": time, **dict(zip(SPATIAL, box or (), strict=False))}
    key = [parts.get(axis, slice(None)) for axis in axes]
    return tuple(key if box else key[: axes.find("T") + 1])


def at_time(
    array: Any, axes: str, time: int, box: Sequence[slice] | None = None
) -> tuple[np.ndarray, str]:
    """Load one time point of a possibly lazy array, or a ZYX box of it; also return its axes."""
    if box is None:
        check_whole(
            math.prod(n for n, axis in zip(array.shape, axes, strict=True) if axis in SPATIAL)
        )
    key = key_of(axes, time, box)
    return np.asanyarray(array[key] if key else array), without(axes, "T")


def check_whole(pixels: int) -> None:
    """Refuse a time point that is too large to hold in one piece."""
    if pixels > MAX_WHOLE_PIXELS:
        raise ValueError(
            f"This needs a whole time point at once, but one has {pixels:,} pixels, and the limit "
            f"is {MAX_WHOLE_PIXELS:,}. Crop or downsample the data, or write to an .ome.zarr."
        )
