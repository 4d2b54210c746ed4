"""Exceptions, reworded as one sentence for the widget."""

import logging
import re

from pydantic import BaseModel, ValidationError

_log = logging.getLogger(__name__)

# Messages name Python's arguments, where a widget has fields and layers.
_REWORDINGS = {
    r"^rgb=True needs a C axis of 3 or 4, but axes=(\S+) .*": (
        r"The last axis of a colour layer is its colour, but Axes is \1. End Axes with C."
    ),
    r"\baxes=(?=\")": "Axes ",
    r"\bSet axes\b": "Set Axes",
    r", or pass ms\.Image\(.*rgb=False\)": ", or split it into a layer for each channel",
    r"name its channel axis with ms\.Image\(.*\)": "correct Axes",
    r"pass a spacing such as \{.*\}": "set the layer's scale and units",
}
_SHAPE = re.compile(r"(?<=shape )\((\d+(?:, \d+)+)\)")


def explain_settings(error: ValidationError, model: type[BaseModel]) -> str:
    """Say what is wrong with the first faulty setting, under its title in the form."""
    fault = error.errors()[0]
    reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
    field = model.model_fields.get(str(fault["loc"][0])) if fault["loc"] else None
    return f"{field.title} {reason}." if field else f"{reason}."


def explain(error: BaseException) -> str:
    """Say why a run failed. The traceback of an unforeseen failure goes to the log."""
    if isinstance(error, ValueError | TypeError):
        return _reworded(str(error))
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Crop the image, or use fewer frames."
    _log.error("The run failed", exc_info=error)
    return f"The run failed with {type(error).__name__}: {error}"


def _reworded(message: str) -> str:
    for pattern, replacement in _REWORDINGS.items():
        message = re.sub(pattern, replacement, message)
    return _SHAPE.sub(lambda shape: shape[1].replace(",", " \N{MULTIPLICATION SIGN}"), message)
