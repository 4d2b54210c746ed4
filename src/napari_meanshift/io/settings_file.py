"""Settings as a small JSON file, which holds data and never code."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from napari_meanshift.io.atomic import replacing
from napari_meanshift.io.documents import (
    check_known,
    describe_settings,
    from_json,
    settings_from,
    to_json,
)
from napari_meanshift.io.errors import MissingFileError, ReadError, blaming
from napari_meanshift.io.result_format import open_archive
from napari_meanshift.model.settings import SETTINGS_BY_NAME, Settings
from napari_meanshift.model.units import split_quantity

VERSION = 1
MAX_BYTES = 1_000_000
_KEYS = ("version", "method", "settings", "axes", "spacing")


class SavedSettings(NamedTuple):
    """A method's settings, and how to understand the input, if the file says.

    Attributes
    ----------
    settings, axes, spacing
        As for `segment`.
    is_from_result
        Whether `axes` and `spacing` only describe an earlier input. They then stand in for what
        another input does not say, and never overrule it.

    """

    settings: Settings
    axes: str | None = None
    spacing: dict[str, float | str] | None = None
    is_from_result: bool = False


def save_settings(
    path: str | os.PathLike[str],
    settings: Settings,
    *,
    axes: str | None = None,
    spacing: Mapping[str, float | str] | None = None,
) -> None:
    """Write a settings file for `load_settings`, the widget and ``napari-meanshift run``."""
    document = {"version": VERSION, **describe_settings(settings)}
    document |= {"axes": axes or None, "spacing": dict(spacing) if spacing else None}
    with replacing(Path(path).expanduser()) as draft:
        draft.write_bytes(to_json(document, indent=2))


def load_settings(path: str | os.PathLike[str]) -> SavedSettings:
    """Read a settings file, or the settings of a ``.meanshift.tif`` or a store.

    Raises
    ------
    ReadError
        If the file is damaged or too new, or a key or value is wrong.

    """
    path = Path(path).expanduser().absolute()
    if not path.exists():
        raise MissingFileError(path, "does not exist.")
    if path.is_dir():
        from napari_meanshift.io.store.folder import read_header  # Zarr is slow to import

        if (header := read_header(path)) is not None:
            return _of_result(path, header)
    if not path.is_file():
        raise ReadError(path, "is no settings file. Name a .json file or a .meanshift.tif.")
    with blaming(path), path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if content.startswith((b"II", b"MM")):
        with open_archive(path) as (_, header):
            return _of_result(path, header)
    if len(content) > MAX_BYTES:
        raise ReadError(path, f"is no settings file, which has at most {MAX_BYTES:,} bytes.")
    if not content.strip():
        raise ReadError(path, "is empty. Save the settings again.")
    document = from_json(path, content, VERSION)
    for key in document:
        if any(key in kind.model_fields for kind in SETTINGS_BY_NAME.values()):
            raise ReadError(path, f'has a misplaced key: {key} belongs within "settings".')
        check_known(path, "key", key, _KEYS)
    return SavedSettings(settings_from(path, document), *_layout(path, document))


def _of_result(path: Path, header: dict[str, Any]) -> SavedSettings:
    """Give the settings as they were asked for, so that automatic ones follow the next input."""
    with blaming(path):
        about = header["input"]
        units = about["units"]
        spacing = {a: f"{s} {units[a]}" if a in units else s for a, s in about["spacing"].items()}
        return SavedSettings(settings_from(path, header), about["axes"], spacing or None, True)


def _layout(path: Path, document: Mapping[str, Any]) -> tuple[str | None, dict[str, Any] | None]:
    axes, spacing = document.get("axes"), document.get("spacing")
    if not isinstance(axes, str | None) or not set((axes or "").strip().upper()) <= set("TZCYX"):
        raise ReadError(path, f'has the axes {axes!r}. Use letters of TZCYX, such as "TYX".')
    if not isinstance(spacing, dict | None):
        raise ReadError(path, 'needs "spacing" to map axes to sizes, as in {"X": "0.5 um"}.')
    for axis, step in (spacing or {}).items():
        check_known(path, "axis", axis.upper(), tuple("TZYX"))
        try:
            split_quantity(step, f"That of {axis}")
        except ValueError as error:
            raise ReadError(path, f"has a wrong spacing. {error}") from error
    return axes or None, spacing or None
