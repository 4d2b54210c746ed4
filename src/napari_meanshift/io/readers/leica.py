"""Leica's LIF, through liffile."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from liffile import LifFile

from napari_meanshift.io.errors import damaged
from napari_meanshift.io.lazy import Key, Shared, from_blocks, from_boxes
from napari_meanshift.io.limits import check_planes
from napari_meanshift.io.readers.raw import read_raw
from napari_meanshift.io.series import Level, Series, letters_of
from napari_meanshift.model.calibration import steps_from

_CHANNELS = "Data/Image/ImageDescription/Channels/*"
_SCALES = {"T": (1.0, "s"), "Z": (1e6, "um"), "Y": (1e6, "um"), "X": (1e6, "um")}


def open_series(path: Path) -> list[Series]:
    """Describe each image of the project. Each tile of a mosaic becomes a series."""
    shared = Shared(LifFile(path))
    with shared as file:
        images = [image for image in file.images if not image.is_flim]
        return [_series(path, shared, image) for image in images if {"Y", "X"} <= set(image.dims)]


def _series(path: Path, shared: Shared[LifFile], image: Any) -> Series:
    check_planes(path, [size for code, size in image.sizes.items() if code not in "YX"])
    block = image.parent.memory_blocks.get(image.xml_element.find("Memory").get("MemoryBlockID"))
    size = path.stat().st_size
    if block is None or block.size < image.nbytes or block.offset + block.size > size:
        raise damaged(path, f'the pixels of "{image.path}" are missing')
    inner = image.frames.frame_sizes
    outer = {code: size for code, size in image.sizes.items() if code not in inner}
    grid, plane = tuple(outer.values()), tuple(inner.values())

    def frame(number: int) -> Any:
        where = dict(zip(outer, map(int, np.unravel_index(number, grid)), strict=True))
        with shared:
            return image.frame(**where)

    def box(number: int, key: Key) -> Any:
        with shared as file:
            offset = block.offset + number * image.nbytes // math.prod(grid)
            return read_raw(file.filehandle, offset, plane, image.dtype, key)

    stated = {
        code: (abs(ticks[1] - ticks[0]) * _SCALES[code][0], _SCALES[code][1])
        for code, ticks in image.coords.items()
        if code in _SCALES and len(ticks) > 1
    }
    # Only liffile knows how rows are padded, and in which order colours and channels lie.
    starts = [int(c.get("BytesInc", 0)) for c in image.xml_element.iterfind(_CHANNELS)]
    is_plain = block.size == image.nbytes and starts == sorted(starts)
    if is_plain and tuple(image.dims[-2:]) == tuple(inner) == ("Y", "X"):
        data = from_boxes(path, grid, plane, image.dtype, box)
    else:
        data = from_blocks(path, grid, plane, image.dtype, frame)
    channels = image.xml_element.iterfind(_CHANNELS)
    return Series(
        [Level(data, steps_from(stated))],
        letters_of([*outer, *inner]),
        image.path,
        channel_names=[channel.get("LUTName", "") for channel in channels],
        rgb=image.sizes.get("S") == 3,
    )
