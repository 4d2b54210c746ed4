"""The two kinds of distance that settings hold: between values, and in space."""

import math
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from napari_meanshift.model.units import DEFAULT_LENGTH_UNIT, PIXEL_UNITS, convert, split_quantity

if TYPE_CHECKING:
    import numpy as np


def _positive(distance: float | tuple[float, ...] | None) -> float | tuple[float, ...] | None:
    if distance is None:
        return None
    numbers = distance if isinstance(distance, tuple) else (distance,)
    if not numbers or not all(0 < number < math.inf for number in numbers):
        raise ValueError(
            "must be a number above zero, or one for each channel; leave it unset to have it "
            "chosen from the data"
        )
    return distance


ValueDistance = Annotated[
    float | tuple[float, ...] | None,
    AfterValidator(_positive),
    Field(json_schema_extra={"unit": "value"}),
]


def _length(length: float | str | None) -> float | str | None:
    if length is None:
        return None
    number, unit = split_quantity(length, "it")
    if unit is None or unit in PIXEL_UNITS:
        return number
    convert(number, unit, DEFAULT_LENGTH_UNIT)
    return length


Length = Annotated[
    float | str | None, AfterValidator(_length), Field(json_schema_extra={"unit": "length"})
]


def per_channel(distance: float | tuple[float, ...], channels: int, name: str) -> "np.ndarray":
    """Expand a value distance to one number for each channel."""
    import numpy as np  # the command line's help reads this module, and has to be quick

    if isinstance(distance, tuple) and len(distance) not in (1, channels):
        raise ValueError(
            f"{name} has {len(distance)} numbers, but the data has {channels} channel(s). "
            "Give one number, or one for each channel."
        )
    return np.full(channels, distance, dtype=np.float64)


def as_value_distance(distances: "np.ndarray") -> float | tuple[float, ...]:
    """Give per-channel distances the form that a user would type."""
    numbers = tuple(distances.tolist())
    return numbers[0] if len(set(numbers)) == 1 else numbers
