"""Controls generated from a settings model."""

from typing import Any, Generic, TypeVar

from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox, LineEdit, SpinBox
from magicgui.widgets.bases import ValueWidget
from pydantic import ValidationError

from napari_meanshift.model.settings import Settings
from napari_meanshift.plugin.errors import explain_settings

AUTOMATIC = "automatic"
_SPIN_BOX_LIMIT = 2**31 - 1

SettingsT = TypeVar("SettingsT", bound=Settings)


class SettingsForm(Generic[SettingsT]):
    """One control for each field of `model`, with its title, tooltip, choices and bounds."""

    def __init__(self, model: type[SettingsT]) -> None:
        self._model = model
        fields = model.model_json_schema()["properties"]
        self.controls = {name: _control(name, schema) for name, schema in fields.items()}

    def read(self) -> SettingsT:
        """Return the settings on show, or raise a ValueError that names the faulty control."""
        values = {
            name: _parse(control.value) if isinstance(control, LineEdit) else control.value
            for name, control in self.controls.items()
        }
        try:
            return self._model.model_validate(values)
        except ValidationError as error:
            raise ValueError(explain_settings(error, self._model)) from error


def _control(name: str, schema: dict[str, Any]) -> ValueWidget[Any]:
    default = schema["default"]
    options = {"name": name, "label": schema["title"], "tooltip": schema.get("description")}
    bounds = {
        "min": schema.get("minimum", schema.get("exclusiveMinimum", -_SPIN_BOX_LIMIT)),
        "max": schema.get("maximum", schema.get("exclusiveMaximum", _SPIN_BOX_LIMIT)),
    }
    match schema:
        case {"enum": choices}:
            return ComboBox(value=default, choices=choices, **options)
        case {"type": "boolean"}:
            return CheckBox(value=default, **options)
        case {"type": "integer"}:
            return SpinBox(value=default, **bounds, **options)
        case {"type": "number"}:
            return FloatSpinBox(value=default, step=0.05, **bounds, **options)
    # A field of several types is typed as text, which the model parses.
    text = LineEdit(value="" if default is None else str(default), **options)
    if {"type": "null"} in schema.get("anyOf", ()):
        text.native.setPlaceholderText(AUTOMATIC)
    return text


def _parse(text: str) -> str | tuple[str, ...] | None:
    """Read a blank as None, and a text with commas as one value for each channel."""
    parts = tuple(part.strip() for part in text.split(","))
    if len(parts) > 1:
        return parts
    return None if parts[0].lower() in ("", AUTOMATIC) else parts[0]
