"""Physical quantities, as users type them."""

import math
import re
from numbers import Real

DEFAULT_LENGTH_UNIT = "um"
PIXEL_UNITS = ("px", "pixel", "pixels")

_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\W\d_]*)\s*")


def split_quantity(value: object, what: str) -> tuple[float, str | None]:
    """Split 0.5 or "0.5 um" into a positive number and its unit, if it has one."""
    number, unit = math.nan, None
    if isinstance(value, Real):
        number = float(value)
    elif match := _QUANTITY.fullmatch(str(value)):
        number, unit = float(match[1]), match[2] or None
    if not 0 < number < math.inf:
        raise ValueError(
            f'{what} must be a positive number, or one with a unit such as "0.5 um", not {value!r}.'
        )
    return number, unit


def short_unit(unit: str) -> str:
    """Abbreviate a length unit for display."""
    symbols = {"micrometer": "um", "micron": "um", "nanometer": "nm", "millimeter": "mm"}
    return symbols.get(unit, unit).replace("um", "\N{MICRO SIGN}m")


def convert(number: float, unit: str, target: str) -> float:
    """Express `number` of `unit` in `target` units."""
    if unit == target:
        return number
    import pint

    try:
        return float(pint.get_application_registry().Quantity(number, unit).m_as(target))
    except pint.PintError as error:
        raise ValueError(
            f'"{unit}" cannot be converted to "{target}". Use a length unit such as nm, um or mm.'
        ) from error
