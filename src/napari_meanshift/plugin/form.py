"""Controls generated from a settings model."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from magicgui.widgets import CheckBox, ComboBox, FloatSlider, LineEdit, SpinBox
from magicgui.widgets.bases import ValueWidget
from pydantic import ValidationError

from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Settings
from napari_meanshift.model.units import short_unit
from napari_meanshift.plugin.errors import explain_settings

AUTOMATIC = "automatic"
_SPIN_BOX_LIMIT = 2**31 - 1

SettingsT = TypeVar("SettingsT", bound=Settings)


class SettingsForm(Generic[SettingsT]):
    """One control for each field of `model`, with its title, tooltip, choices and bounds."""

    def __init__(self, model: type[SettingsT]) -> None:
        self.model = model
        self._fields = model.model_json_schema()["properties"]
        self._written: dict[str, tuple[Any, Any]] = {}
        self.controls = {name: _control(name, schema) for name, schema in self._fields.items()}

    def on_change(self, callback: Callable[[], object]) -> None:
        """Call back whenever the user changes a control."""
        for control in self.controls.values():
            control.changed.connect(callback, max_args=0)

    def read(self) -> SettingsT:
        """Return the settings on show, or raise a ValueError that names the faulty control."""
        try:
            return self.model.model_validate({name: self._value(name) for name in self.controls})
        except ValidationError as error:
            raise ValueError(explain_settings(error, self.model)) from error

    def write(self, **values: Any) -> None:
        """Show values, without calling back. They are read exactly, however they are rounded."""
        for name, value in values.items():
            control = self.controls[name]
            with control.changed.blocked():
                control.value = _text(value) if isinstance(control, LineEdit) else value
            self._written[name] = control.value, value

    def show_automatic(self, values: Mapping[str, Any], image: Image | None) -> None:
        """Say, in each control that is left to the data, what it came to."""
        for name, control in self.controls.items():
            value = values.get(name) if self._value(name) in (None, "auto") else None
            if isinstance(control, ComboBox) and "auto" in control.choices:
                text = AUTOMATIC if value is None else f"auto: {value}"
                control.native.setItemText(control.choices.index("auto"), text)
            elif isinstance(control, LineEdit) and self._fields[name]["default"] is None:
                text = AUTOMATIC if value is None else f"auto: {self._amount(name, value, image)}"
                control.native.setPlaceholderText(text)

    def unit(self, name: str, image: Image | None) -> str:
        """Give the unit of a bare number in a control, if it has one."""
        match self._fields[name].get("unit", ""):
            case "value":
                is_raw = "color_space" in self.controls and self._value("color_space") == "raw"
                return "Luv" if image and image.is_color and not is_raw else "levels"
            case "length" | "pixels":
                return "px"
            case unit:
                return str(unit)

    def _value(self, name: str) -> Any:
        control = self.controls[name]
        if name in self._written and self._written[name][0] == control.value:
            return self._written[name][1]
        return _parse(control.value) if isinstance(control, LineEdit) else control.value

    def _amount(self, name: str, value: Any, image: Image | None) -> str:
        text = _text(value, digits=3)
        is_length = self._fields[name].get("unit") == "length" and not isinstance(value, str)
        if is_length and image and "X" in image.spacing:
            physical = _text(value * image.spacing["X"], digits=2)
            return f"{text} ({physical} {short_unit(image.length_unit('X'))})"
        return text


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
        case {"type": "number", "minimum": _, "maximum": _}:
            return FloatSlider(value=default, step=0.01, **bounds, **options)
    # A field of several types is typed as text, which the model parses.
    text = LineEdit(value=_text(default), **options)
    if {"type": "null"} in schema.get("anyOf", ()):
        text.native.setPlaceholderText(AUTOMATIC)
    return text


def _text(value: Any, digits: int = 5) -> str:
    if isinstance(value, tuple):
        return ", ".join(_text(part, digits) for part in value)
    if isinstance(value, float):
        return f"{float(f'{value:.{digits}g}'):g}"
    return "" if value is None else str(value)


def _parse(text: str) -> str | int | tuple[str | int, ...] | None:
    """Read a blank as None, and a text with commas as one value for each channel."""
    if text.strip().lower() in ("", AUTOMATIC, "auto"):
        return None
    words = [word.strip() for word in text.split(",")]
    parts = tuple(int(word) if word.isdecimal() else word for word in words)
    return parts if len(parts) > 1 else parts[0]
