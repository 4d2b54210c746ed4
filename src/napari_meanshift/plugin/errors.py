"""Exceptions, reworded as one sentence for the widget."""

import logging

from pydantic import BaseModel, ValidationError

_log = logging.getLogger(__name__)


def explain_settings(error: ValidationError, model: type[BaseModel]) -> str:
    """Say what is wrong with the first faulty setting, under its title in the form."""
    fault = error.errors()[0]
    reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
    field = model.model_fields.get(str(fault["loc"][0])) if fault["loc"] else None
    return f"{field.title} {reason}." if field else f"{reason}."


def explain(error: BaseException) -> str:
    """Say why a run failed. The traceback of an unforeseen failure goes to the log."""
    if isinstance(error, ValueError | TypeError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Crop the image, or use fewer frames."
    _log.error("The run failed", exc_info=error)
    return f"The run failed with {type(error).__name__}: {error}"
