"""Settings as the words of a command, and back. This needs neither Qt nor typer."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from napari_meanshift.model.settings import NAME_OF_SETTINGS, Settings

PROGRAM = "napari-meanshift"

_NUMBER = r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*"
_STEP = re.compile(r"\s*([TZYXtzyx]+)\s*[=:]\s*([^,;=:]+)")


def command_arguments(
    settings: Settings,
    inputs: Iterable[str | os.PathLike[str]] = (),
    output: str | os.PathLike[str] | None = None,
    *,
    axes: str | None = None,
    spacing: Mapping[str, float | str] | None = None,
    **options: Any,
) -> list[str]:
    """List the words of the command that runs `settings`, from the program's name on.

    `options` are further flags, such as ``mask``, ``series``, ``format`` or ``overwrite``.

    Examples
    --------
    >>> from napari_meanshift import Palette
    >>> " ".join(command_arguments(Palette(bits=5), ["a.tif"], "a.csv", axes="TYX"))
    'napari-meanshift palette a.tif -o a.csv --axes TYX --bits 5'

    """
    words = [PROGRAM, NAME_OF_SETTINGS[type(settings)], *map(_path_word, inputs)]
    words += [] if output is None else ["-o", _path_word(output)]
    steps = ",".join(f"{axis}={step}" for axis, step in (spacing or {}).items())
    for name, value in ({"axes": axes or None, "spacing": steps or None} | options).items():
        words += _flag_words(name, value if isinstance(value, bool | None) else str(value))
    for name, field in type(settings).model_fields.items():
        if (value := getattr(settings, name)) != field.default:
            for part in value if isinstance(value, tuple) else [value]:
                needs_quotes = isinstance(part, str) and parse_value([part]) != part
                words += _flag_words(name, f'"{part}"' if needs_quotes else part)
    return words


def command_line(words: Sequence[str]) -> str:
    """Join words as this system's shell reads them."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def flag_of(name: str) -> str:
    """Spell a setting's name as a flag."""
    return f"--{name.replace('_', '-')}"


def parse_value(words: Sequence[str]) -> Any:
    """Read each use of a flag as a number, numbers between commas, or text. Quotes force text."""
    values: list[Any] = []
    for word in words:
        if re.fullmatch(f"{_NUMBER}(,{_NUMBER})*", word):
            values += [int(n) if n.strip().isdecimal() else float(n) for n in word.split(",")]
        else:
            values.append(word[1:-1] if re.fullmatch('(?s)".*"', word) else word)
    return values[0] if len(values) == 1 else tuple(values)


def parse_spacing(text: str) -> dict[str, float | str]:
    """Read "Z=2um,YX=0.5um" as a step for each axis."""
    spacing: dict[str, float | str] = {}
    for part in re.split("[,;]", text):
        if not (match := _STEP.fullmatch(part)):
            raise ValueError(
                f"{text!r} is no spacing. Write axis=size between "
                'commas, with decimal points, as in "T=5min,Z=2um,YX=0.5um".'
            )
        spacing |= dict.fromkeys(match[1].upper(), match[2].strip())
    return spacing


def _flag_words(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [flag_of(name if value else f"no_{name}")]
    return [] if value is None else [flag_of(name), str(value)]


def _path_word(path: str | os.PathLike[str]) -> str:
    word = os.fspath(path)
    return f"./{word}" if word.startswith("-") else word
