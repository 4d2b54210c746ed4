"""Finds what is missing from a TIFF, where tifffile would return fewer planes or blank ones."""

import json
import math
import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from tifffile import COMPRESSION, TiffFile

from napari_meanshift.io.errors import damaged
from napari_meanshift.io.limits import check_planes, check_shape

# Other dialects keep their own index of pages.
_CHAINED_KINDS = ("generic", "uniform", "shaped", "imagej", "ome")


def check_header(path: Path, tiff: TiffFile, ome: Sequence[Element]) -> int:
    """Refuse absurd sizes before tifffile lists pages for them. Return the values promised."""
    if not tiff.pages:
        raise damaged(path, "its list of pages is missing")
    page: Any = tiff.pages.first
    if page.dtype is None or not page.size:
        raise damaged(path, "its first page has no size, or an unknown pixel type")
    if not page.description and _number_at(tiff, page.offset, tiff.tiff.tagnoformat) != len(
        page.tags
    ):
        raise damaged(path, "part of its metadata is missing")
    if not page.is_tiled:  # a tiled slide may have levels within the limit
        check_shape(path, page.axes.replace("S", "C"), page.shape)
    for image in ome:
        for pixels in image.iterfind("{*}Pixels"):
            check_planes(path, [int(pixels.get(f"Size{axis}", 1)) for axis in "TZC"])
    if ome:
        return 0
    plane = int(page.imagelength * page.imagewidth)
    if page.is_shaped and page.shaped_description.startswith("{"):
        planes = math.prod(json.loads(page.shaped_description)["shape"]) // plane
    else:
        stated = tiff.imagej_metadata or {}
        sizes = [int(stated.get(key, 1)) for key in ("frames", "slices", "channels")]
        planes = max(math.prod(sizes), int(stated.get("images", 1)))
    check_planes(path, [planes])
    return int(planes * plane)


def check_complete(path: Path, tiff: TiffFile, promised: int) -> None:
    """Refuse a file that ends before its last plane does."""
    first = tiff.series[0]
    if first.kind in _CHAINED_KINDS and not _chain_ends(tiff):
        raise damaged(path, f"its list of pages breaks off after {len(tiff.pages):,}")
    if first.size < promised:
        raise damaged(path, f"it holds {first.size:,} of the {promised:,} values that it announces")
    for series in tiff.series:
        if series.dataoffset is not None and not series.is_multifile:
            if (end := series.dataoffset + series.nbytes) > tiff.filehandle.size:
                raise damaged(path, f"it has {tiff.filehandle.size:,} of at least {end:,} bytes")
        elif series.kind == "ome" and (missing := sum(page is None for page in series)):
            raise damaged(path, f"{missing:,} of its planes, or the files with them, are missing")
        else:
            check_page(path, series[len(series) - 1], len(series) - 1)


def check_page(path: Path, page: Any, index: int) -> None:
    """Refuse a plane whose strips or tiles are not all there."""
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    check_end(path, page.parent.filehandle, max(ends, default=0), index)
    check_layout(path, page, index)


def check_end(path: Path, file: Any, end: int, index: int) -> None:
    """Refuse to read past a file's present end, where tifffile would find a blank tile."""
    if end > (file.size if file.closed else os.fstat(file.fileno()).st_size):
        raise damaged(path, f"plane {index} runs past the end of the file")


def check_layout(path: Path, page: Any, index: int) -> None:
    """Refuse a plane that has too few strips, tiles or bytes for its shape."""
    layout, size = page.keyframe, page.parent.filehandle.size
    is_raw = layout.compression == COMPRESSION.NONE and not layout.is_tiled
    is_short = is_raw and layout.size * layout.bitspersample > 8 * size
    if is_short or len(page.dataoffsets) < math.prod(layout.chunked):
        raise damaged(path, f"plane {index} has too little data for its shape {layout.shape}")


def _chain_ends(tiff: TiffFile) -> bool:
    """Whether the last page that could be reached is marked as the last."""
    position = tiff.pages.next_page_offset
    return position is not None and _number_at(tiff, position, tiff.tiff.offsetformat) == 0


def _number_at(tiff: TiffFile, position: int, layout: str) -> int | None:
    tiff.filehandle.seek(position)
    content = tiff.filehandle.read(size := struct.calcsize(layout))
    return struct.unpack(layout, content)[0] if len(content) == size else None
