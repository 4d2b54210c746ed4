"""Leica's LIF, through liffile."""

from pathlib import Path
from typing import Any

import numpy as np
from liffile import LifFile

from napari_meanshift.io.calibration import steps_from
from napari_meanshift.io.errors import damaged
from napari_meanshift.io.lazy import Shared, from_blocks
from napari_meanshift.io.limits import check_planes
from napari_meanshift.io.series import Level, Series, letters_of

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
    grid = tuple(outer.values())

    def frame(number: int) -> Any:
        where = dict(zip(outer, map(int, np.unravel_index(number, grid)), strict=True))
        with shared:
            return image.frame(**where)

    stated = {
        code: (abs(ticks[1] - ticks[0]) * _SCALES[code][0], _SCALES[code][1])
        for code, ticks in image.coords.items()
        if code in _SCALES and len(ticks) > 1
    }
    data = from_blocks(path, grid, tuple(inner.values()), image.dtype, frame)
    channels = image.xml_element.iterfind("Data/Image/ImageDescription/Channels/*")
    return Series(
        [Level(data, steps_from(stated))],
        letters_of([*outer, *inner]),
        image.path,
        channel_names=[channel.get("LUTName", "") for channel in channels],
        rgb=image.sizes.get("S") == 3,
    )
