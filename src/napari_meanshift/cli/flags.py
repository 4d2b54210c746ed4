"""A command's flags, made from a settings model."""

from collections.abc import Mapping
from inspect import Parameter
from typing import Annotated, Any, Literal, get_origin

import typer
from pydantic.fields import FieldInfo

from napari_meanshift.api.command import flag_of, parse_value
from napari_meanshift.io.documents import validated
from napari_meanshift.model.settings import Settings

_PLAIN = (int, float, int | None, float | None)


def flags_for(kind: type[Settings]) -> list[Parameter]:
    """Describe each setting as a parameter that typer turns into a flag."""
    return [_flag(name, field) for name, field in kind.model_fields.items()]


def settings_from_flags(kind: type[Settings], flags: Mapping[str, Any]) -> Settings:
    """Validate what was given for `flags_for`."""
    values = {name: flags[name] for name in kind.model_fields if flags[name] is not None}
    parsed = {name: parse_value(v) if isinstance(v, list) else v for name, v in values.items()}
    try:
        return validated(kind, parsed)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


def _flag(name: str, field: FieldInfo) -> Parameter:
    kind: Any = field.annotation
    default, metavar, spelling = field.default, None, flag_of(name)
    if kind is bool:
        spelling += f"/{flag_of(f'no_{name}')}"
    elif kind not in _PLAIN and get_origin(kind) is not Literal:
        kind, metavar = list[str] | None, "VALUE"  # a number, several, or one with a unit
    option = typer.Option(spelling, help=field.description, metavar=metavar)
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )
