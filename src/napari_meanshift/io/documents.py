"""The JSON that settings files and saved results have in common."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from napari_meanshift.io.errors import ReadError
from napari_meanshift.model.settings import NAME_OF_SETTINGS, SETTINGS_BY_NAME, Settings


def to_json(document: Any, indent: int | None = None) -> bytes:
    """Encode a document that may hold NumPy's numbers."""
    text = json.dumps(document, indent=indent, default=lambda value: value.tolist())
    return f"{text}\n".encode()


def from_json(path: Path, content: bytes, newest_version: int) -> dict[str, Any]:
    """Decode a document, unless a later release wrote it."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if twice := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
            raise ReadError(path, f"gives {twice[0]!r} twice. Remove one.")
        return dict(pairs)

    try:
        document = json.loads(content, object_pairs_hook=unique)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ReadError(path, f"is not valid JSON: {error}.") from error
    if not isinstance(document, dict):
        raise ReadError(path, 'holds no settings, such as {"method": "palette", "settings": {}}.')
    stated = document.get("version", 1)
    if not re.fullmatch(r"[1-9]\d{0,8}(\.0)?", str(stated)):
        raise ReadError(path, f"has the version {stated!r}, which is no whole number from 1.")
    version = int(float(stated))
    if version > newest_version:
        raise ReadError(
            path,
            f"has format version {version}, and this release reads up to {newest_version}. "
            "Upgrade with: pip install --upgrade napari-meanshift",
        )
    return document


def describe_settings(settings: Settings) -> dict[str, Any]:
    """List every setting, so that a later change of a default does not change this run."""
    values = {name: getattr(settings, name) for name in type(settings).model_fields}
    return {"method": NAME_OF_SETTINGS[type(settings)], "settings": values}


def settings_from(path: Path, document: Mapping[str, Any]) -> Settings:
    """Undo `describe_settings`."""
    name, values = document.get("method"), document.get("settings", {})
    if name is None:
        raise ReadError(path, f'names no "method". Add one of {", ".join(SETTINGS_BY_NAME)}.')
    name = str(name).strip().lower()
    check_known(path, "method", name, SETTINGS_BY_NAME)
    if not isinstance(values, dict):
        raise ReadError(path, 'needs "settings" to map names to values, as in {"bits": 6}.')
    try:
        return validated(SETTINGS_BY_NAME[name], values)
    except ValueError as error:
        raise ReadError(path, f"has a wrong setting. {error}") from error


def check_known(path: Path, what: str, word: str, known: Collection[str]) -> None:
    """Refuse an unknown word, and suggest the nearest known one."""
    if word not in known:
        options = " or ".join(difflib.get_close_matches(word.lower(), known, n=1) or known)
        raise ReadError(path, f"has the unknown {what} {word!r}. Did you mean {options}?")


def validated(kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    """Make settings from values that a person wrote, or say in one line what is wrong."""
    for name, field in kind.model_fields.items():
        if isinstance(values.get(name), bool) and field.annotation is not bool:
            raise ValueError(f"{name} cannot be true or false. {field.description}")
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if fault["loc"]:
            name = str(fault["loc"][0])
            reason = f"{name} is {values[name]!r}, but it {reason.removeprefix('it ').rstrip('.')}."
        raise ValueError(reason) from error
