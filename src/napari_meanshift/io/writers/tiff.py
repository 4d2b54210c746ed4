"""Plain, ImageJ and OME TIFF, through tifffile."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile

from napari_meanshift.io.readers.tiff_metadata import LABELS_SOFTWARE
from napari_meanshift.io.writers.content import Content, Moment, check_ids, laid_out
from napari_meanshift.io.writers.units import standard_steps
from napari_meanshift.model.units import convert

_STRIP_BYTES = 2**20
_MOST_CLASSIC_BYTES = 2**32 - 2**26  # ImageJ cannot open BigTIFF, so it is used only past this
_PAGE_BYTES = 512
_OME_UNITS = {"um": "\N{MICRO SIGN}m", "hour": "h", "day": "d"}
_NOT_XML = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")


def write_plain(path: Path, content: Content) -> None:
    """Write a compressed TIFF that names its axes, with the pixel size as its resolution."""
    with closing(content.each(strip_encoder(content))) as frames:
        _write_strips(path, content, frames, {}, ome=False)


def write_ome(path: Path, content: Content) -> None:
    """Write a compressed, calibrated OME-TIFF."""
    with closing(content.each(strip_encoder(content))) as frames:
        write_ome_strips(path, content, frames)


def write_imagej(path: Path, content: Content) -> None:
    """Write a calibrated hyperstack. ImageJ's deepest integers have 16 bits."""
    dtype = np.dtype(np.uint16) if content.is_labels else content.dtype

    def pages(moment: Moment) -> np.ndarray:
        if moment.regions is not None:
            check_ids(moment.regions.ids[-1], dtype, "an ImageJ TIFF", "Write an .ome.tif instead.")
        return _pages(moment, content).astype(dtype)

    steps = standard_steps(content.image)
    about: dict[str, Any] = {}
    if "T" in steps:
        about |= {"finterval": steps["T"].size, "tunit": steps["T"].unit}
    if "Z" in steps:
        about |= {"spacing": convert(*steps["Z"], "um")}
    options = _options(content, about | ({"unit": "um"} if set(steps) - {"T"} else {}))
    if resolution := _pixels_per(content, "um"):
        options["resolution"] = resolution
    with closing(content.each(pages)) as frames:
        tifffile.imwrite(path, chain.from_iterable(frames), dtype=dtype, imagej=True, **options)


def strip_encoder(content: Content) -> Callable[[Moment], list[bytes]]:
    """Return what compresses a time point, so that each thread can do its own."""
    # Level 1 is twice as fast as any other deflate on labels, but can make noise larger.
    rows, level = _rows_per_strip(content), 1 if content.is_labels else 2

    def encode(moment: Moment) -> list[bytes]:
        return [
            bytes(imagecodecs.zlibng_encode(page[top : top + rows].tobytes(), level))
            for page in _pages(moment, content)
            for top in range(0, len(page), rows)
        ]

    return encode


def write_ome_strips(path: Path, content: Content, frames: Iterable[list[bytes]]) -> None:
    """Write an OME-TIFF from what `strip_encoder` gave for each time point."""
    image = content.image
    about: dict[str, Any] = {"Name": _as_xml(image.name or "")} if image.name else {}
    for axis, (size, unit) in standard_steps(image).items():
        key = "TimeIncrement" if axis == "T" else f"PhysicalSize{axis}"
        about |= {key: size, f"{key}Unit": _OME_UNITS.get(unit, unit)}
    if image.channel_names and "C" in _axes(content) and not content.is_color:
        about["Channel"] = {"Name": [_as_xml(name) for name in image.channel_names]}
    _write_strips(path, content, frames, about, ome=True)


def _write_strips(
    path: Path, content: Content, frames: Iterable[list[bytes]], about: dict[str, Any], ome: bool
) -> None:
    options = _options(content, about)
    if resolution := _pixels_per(content, "cm"):
        options |= {"resolution": resolution, "resolutionunit": "CENTIMETER"}
    values = math.prod(options["shape"])
    pages = values // math.prod(content.image.shape_of("YX"))
    tifffile.imwrite(
        path,
        chain.from_iterable(frames),
        dtype=content.dtype,
        ome=ome,
        bigtiff=values * content.dtype.itemsize + pages * _PAGE_BYTES > _MOST_CLASSIC_BYTES,
        compression="zlib",
        rowsperstrip=_rows_per_strip(content),
        **options,
    )


def _options(content: Content, about: dict[str, Any]) -> dict[str, Any]:
    axes = _axes(content)
    return {
        "shape": content.image.shape_of(axes),
        "photometric": "rgb" if content.is_color else "minisblack",
        "software": LABELS_SOFTWARE if content.is_labels else "napari-meanshift",
        "metadata": {"axes": axes.replace("C", "S") if content.is_color else axes, **about},
    }


def _axes(content: Content) -> str:
    return content.axes_in("TZYXC" if content.is_color else "TZCYX")


def _pages(moment: Moment, content: Content) -> np.ndarray:
    pixels = laid_out(moment.pixels, _axes(content))
    return pixels.reshape(-1, *pixels.shape[-3 if content.is_color else -2 :])


def _rows_per_strip(content: Content) -> int:
    row = math.prod(content.image.shape_of("XC" if content.is_color else "X"))
    return min(max(_STRIP_BYTES // (row * content.dtype.itemsize), 1), content.image.size("Y"))


def _pixels_per(content: Content, unit: str) -> tuple[float, float] | None:
    steps = standard_steps(content.image)
    sides = [convert(*steps[axis], unit) for axis in "XY" if axis in steps]
    # A TIFF's resolution is a ratio of 32-bit numbers.
    is_storable = sides and all(2**-32 < side < 2**32 for side in sides)
    return (1 / sides[0], 1 / sides[-1]) if is_storable else None


def _as_xml(name: str) -> str:
    """Blank the characters that XML cannot hold. tifffile escapes the rest."""
    return _NOT_XML.sub(" ", name)
