"""Steps along axes, from the many ways in which files spell them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

_SPELLINGS = {
    "nm": ("nanometer", "nanometre"),
    "um": ("micron", "micrometer", "micrometre", "\u00b5m", "\u03bcm", "\\u00b5m", "\\u03bcm"),
    "mm": ("millimeter", "millimetre"),
    "cm": ("centimeter", "centimetre"),
    "m": ("meter", "metre"),
    "angstrom": ("\u00e5", "\\u00c5", "\\u212b"),
    "us": ("microsecond", "usec", "\u00b5s", "\u03bcs", "\\u00b5s"),
    "ms": ("millisecond", "msec"),
    "s": ("second", "sec"),
    "min": ("minute",),
    "hour": ("h", "hr"),
    "day": ("d",),
    "": ("pixel", "px", "frame", "reference frame", "none"),
}
_UNIT_OF = {name: unit for unit, names in _SPELLINGS.items() for name in (unit, *names)}


class Step(NamedTuple):
    """The distance between neighbours along an axis. The unit is empty if it is unknown."""

    size: float
    unit: str


def steps_from(stated: Mapping[str, tuple[Any, str | None]]) -> dict[str, Step]:
    """Keep the steps that mean something, out of a size and a unit for each axis letter."""
    steps = {
        axis: Step(size, _unit(unit or ""))
        for axis, (value, unit) in stated.items()
        if 0 < (size := _number(value)) < math.inf
    }
    # Ones without a unit are what programs write when they do not know.
    is_scaled = any(step.size != 1 for axis, step in steps.items() if axis != "T")
    return {
        axis: step
        for axis, step in steps.items()
        if step.unit or step.size != 1 or (is_scaled and axis != "T")
    }


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def _unit(spelling: str) -> str:
    name = spelling.strip().lower()
    singular = name.removesuffix("s") if len(name) > 3 else name
    return _UNIT_OF.get(name, _UNIT_OF.get(singular, spelling.strip()))
