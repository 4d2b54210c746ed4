"""The layout of a .meanshift.tif: an OME-TIFF of the labels, followed by a ZIP of the rest.

Every later release must open what any release wrote. docs/formats.md is the specification. Adding
a key or a member needs no new version; changing or removing one does, and a reader for the old.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from napari_meanshift.io.documents import describe_settings, from_json
from napari_meanshift.io.errors import MissingFileError, ReadError, blaming
from napari_meanshift.io.limits import MAX_PIECE_BYTES
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import NAME_OF_SETTINGS, Settings

VERSION = 1
HEADER = "meanshift.json"
FRAMES = "frames.jsonl"
_MAX_HEADER_BYTES = 1_000_000


def table_dtypes(channels: int) -> dict[str, np.dtype[Any]]:
    """Give the columns of each table. Its member is ``<name>.npy``."""
    each = ("<f8", (channels,))
    columns: dict[str, list[Any]] = {
        "found": [("label", "<i4"), ("class", "<i4"), ("pixels", "<u4")],
        "centers": [("class", "<i4"), ("value", *each)],
        "label_classes": [("class", "<i4")],
        "class_runs": [("length", "<u4"), ("value", "<i4")],
        "leaf_runs": [("length", "<u4"), ("value", "<i4")],
        "merges": [("first", "<u4"), ("second", "<u4"), ("cost", "<f4")],
        "intensities": [(name, *each) for name in ("total", "squares", "min", "max")],
        "lineage": [("daughter", "<i4"), ("mother", "<i4")],
    }
    return {name: np.dtype(fields) for name, fields in columns.items()}


def describe_run(image: Image, settings: Settings, format_version: int) -> dict[str, Any]:
    """Give the entries of a header that name the input and the method."""
    return {
        "version": format_version,
        "written_by": f"napari-meanshift {version('napari-meanshift')}",
        **(describe_settings(settings) if type(settings) in NAME_OF_SETTINGS else {}),
        "input": {
            "name": image.name,
            "axes": image.axes,
            "shape": image.shape_of(image.axes),
            "spacing": image.spacing,
            "units": image.units,
            "channel_names": image.channel_names,
            "rgb": image.is_color,
        },
    }


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[ZipFile, dict[str, Any]]]:
    """Open the ZIP and read its header. A fault within the block is blamed on the file."""
    with blaming(path):
        if not path.exists():
            raise MissingFileError(path, "does not exist.")
        try:
            archive = ZipFile(path)
        except (BadZipFile, IsADirectoryError) as error:
            raise ReadError(
                path,
                "holds no saved result: it is truncated, mislabelled, or was saved again by "
                "another program. ms.read opens any labels that it has.",
            ) from error
        with archive:
            for member in archive.infolist():
                limit = _MAX_HEADER_BYTES if member.filename == HEADER else MAX_PIECE_BYTES
                if member.file_size > limit:
                    raise ReadError(
                        path,
                        f"claims {member.file_size:,} bytes for {member.filename}, and the limit "
                        f"is {limit:,}. ms.read opens its labels.",
                    )
            yield archive, from_json(path, archive.read(HEADER), VERSION)
