"""Zeiss's CZI, through pylibCZIrw."""

import xml.etree.ElementTree as ET
from pathlib import Path
from typing import Any

import numpy as np
from pylibCZIrw.czi import CziReader

from napari_meanshift.io.lazy import Key, Shared, from_boxes, ranges_of, shape_of
from napari_meanshift.io.series import Level, Series, letters_of
from napari_meanshift.model.calibration import Step, steps_from

_DTYPES = {"Gray8": "u1", "Gray16": "u2", "Gray32Float": "f4"}
_COLOR_DTYPES = {"Bgr24": "u1", "Bgr48": "u2", "Bgr96Float": "f4"}
_DIMENSIONS = "Metadata/Information/Image/Dimensions"


def open_series(path: Path) -> list[Series]:
    """Describe each scene, with its tiles put together."""
    shared = Shared(CziReader(str(path)))
    with shared as file:
        about = ET.fromstring(file.raw_metadata or "<none/>")
        scenes = file.scenes_bounding_rectangle_no_pyramid
        boxes = scenes or {None: file.total_bounding_rectangle_no_pyramid}
        ends = {code: end for code, (_, end) in file.total_bounding_box.items()}
        kinds = set(file.pixel_types.values())
    others = [code for code in ends if code not in "TZCYX"]
    sizes = {code: ends[code] for code in (*others, "T", "Z", "C") if ends[code] > 1}
    rgb = kinds <= set(_COLOR_DTYPES)
    dtype = np.result_type(*((_COLOR_DTYPES | _DTYPES)[kind] for kind in kinds))
    grid, axes = tuple(sizes.values()), letters_of([*sizes, *("YXS" if rgb else "YX")])
    names = [c.get("Name", "") for c in about.iterfind(f"{_DIMENSIONS}/Channels/Channel")]

    def describe(scene: int | None, box: Any) -> Series:
        shape = (box.h, box.w, 3) if rgb else (box.h, box.w)

        def plane(number: int, key: Key) -> Any:
            where = dict(zip(sizes, map(int, np.unravel_index(number, grid)), strict=True))
            rows, columns = ranges_of(key, shape)[:2]
            width, height = (r[-1] + 1 - r[0] for r in (columns, rows))
            with shared as file:
                roi = (box.x + columns[0], box.y + rows[0], width, height)
                pixels = file.read(roi=roi, plane=where, scene=scene)
            pixels = pixels[:: rows.step, :: columns.step, ::-1]
            return pixels[(..., *key[2:])].reshape(shape_of(key, shape))

        level = Level(from_boxes(path, grid, shape, dtype, plane), _steps(about))
        stated = about.find(f"{_DIMENSIONS}/S/Scenes/Scene[@Index='{scene}'][@Name]")
        name = f"scene {scene or 0}" if stated is None else stated.attrib["Name"]
        return Series([level], axes, name, channel_names=names, rgb=rgb)

    return [describe(scene, box) for scene, box in sorted(boxes.items())]


def _steps(about: ET.Element) -> dict[str, Step]:
    distance = "Metadata/Scaling/Items/Distance[@Id='{}']/Value"
    stated: dict[str, tuple[Any, str]] = {
        axis: (float(about.findtext(distance.format(axis)) or 0) * 1e6, "um") for axis in "ZYX"
    }
    stated["T"] = (about.findtext(f"{_DIMENSIONS}/T/Positions/Interval/Increment"), "s")
    return steps_from(stated)
