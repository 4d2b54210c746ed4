"""Writes any content in any format, safely."""

import os
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from napari_meanshift.io.atomic import replacing
from napari_meanshift.io.errors import ReadError, WriteError
from napari_meanshift.io.writers.content import Content
from napari_meanshift.io.writers.formats import output_format
from napari_meanshift.io.writers.guards import Inputs, check_replaceable
from napari_meanshift.model.sources import files_of

# By name, so that a format's library loads on first use.
_WRITERS = {
    "meanshift": "io.writers.result:write_result",
    "ome-tiff": "io.writers.tiff:write_ome",
    "ome-zarr": "io.writers.ome_zarr:write_ome_zarr",
    "tiff": "io.writers.tiff:write_plain",
    "imagej": "io.writers.tiff:write_imagej",
    "ctc": "io.writers.ctc:write_ctc",
    "csv": "api.csv_tables:write_table",
    "tracks": "api.csv_tables:write_tracks",
    "mp4": "io.writers.slides:write_mp4",
    "png": "io.writers.slides:write_png",
}


def write(
    content: Content,
    path: str | os.PathLike[str],
    format: str | None = None,  # noqa: A002
    overwrite: bool = True,
) -> Path:
    """Write a file or folder, or else leave what was there. Return its path."""
    path = Path(path).expanduser().absolute()
    kind = output_format(path, format, content.is_labels)
    writer: Callable[[Path, Content], None] = resolve_name(
        f"napari_meanshift.{_WRITERS[kind.name]}"
    )
    try:
        Inputs(files_of(content.image)).protect(path)
        check_replaceable(path, kind, overwrite)
        with replacing(path) as draft:
            writer(draft, content)
            check_replaceable(path, kind, overwrite)  # another job may have got there meanwhile
    except ReadError:
        raise
    except OSError as error:
        raise WriteError(f"{path} cannot be written: {error.strerror or error}.") from error
    return path
