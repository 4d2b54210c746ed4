"""Calibration and channel names, from each dialect of TIFF."""

import xml.etree.ElementTree as ET
from collections.abc import Sequence
from typing import Any, NamedTuple

from tifffile import RESUNIT, TiffFile, TiffPageSeries

from napari_meanshift.model.calibration import Step, steps_from

LABELS_SOFTWARE = "napari-meanshift labels"  # the Software tag of the label images written here
_MICROMETRES = {RESUNIT.CENTIMETER: 1e4, RESUNIT.MILLIMETER: 1e3, RESUNIT.MICROMETER: 1.0}
_FINEST_PRINT_PIXEL = 10.0  # micrometres, or 2,540 dots to the inch


class Metadata(NamedTuple):
    """What a file says of one series. `doubts_depth` is set where its Z may well be time."""

    steps: dict[str, Step]
    channel_names: Sequence[str] | None = None
    doubts_depth: bool = False


def ome_images(tiff: TiffFile) -> list[ET.Element]:
    """Return the OME-XML of each image that has pixels."""
    if not tiff.pages or not tiff.ome_metadata:
        return []
    images = ET.fromstring(tiff.ome_metadata).iterfind("{*}Image")
    return [image for image in images if image.find("{*}Pixels/{*}TiffData") is not None]


def describe(tiff: TiffFile, series: TiffPageSeries, ome: list[ET.Element]) -> Metadata:
    """Collect the metadata of one series."""
    if series.kind == "ome" and len(ome) == len(tiff.series):
        return _ome(ome[tiff.series.index(series)].findall("{*}Pixels")[0])
    if series.kind == "imagej":
        return _imagej(tiff.imagej_metadata or {}, series)
    if series.kind == "lsm":
        return _lsm(tiff.lsm_metadata or {})
    return Metadata(_resolution_steps(series.keyframe))


def _ome(pixels: ET.Element) -> Metadata:
    stated: dict[str, tuple[Any, str | None]] = {
        axis: (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "um"))
        for axis in "ZYX"
    }
    stated["T"] = (pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    names = [channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")]
    return Metadata(_interval_of_planes(pixels) | steps_from(stated), names)


def _interval_of_planes(pixels: ET.Element) -> dict[str, Step]:
    """Average the time stamps, which is all that many acquisition programs write."""
    stamps = sorted(
        (int(plane.get("TheT", 0)), float(plane.attrib["DeltaT"]), plane.get("DeltaTUnit", "s"))
        for plane in pixels.iterfind("{*}Plane[@DeltaT]")
        if plane.get("TheZ", "0") == plane.get("TheC", "0") == "0"
    )
    if not stamps or stamps[0][0] == stamps[-1][0]:
        return {}
    (first, start, unit), (last, end, _) = stamps[0], stamps[-1]
    return steps_from({"T": ((end - start) / (last - first), unit)})


def _imagej(stated: dict[str, Any], series: TiffPageSeries) -> Metadata:
    page, unit = series.keyframe, str(stated.get("unit", ""))
    steps = {"T": (stated.get("finterval"), str(stated.get("tunit", "s")))}
    # ImageJ turns the print resolution of whatever it opens into inches.
    if not unit.startswith("inch") and (unit or page.resolutionunit == RESUNIT.NONE):
        width, height = _pixel_size(page)
        steps["Z"] = (stated.get("spacing"), str(stated.get("zunit", unit)))
        steps["Y"] = (height, str(stated.get("yunit", unit)))
        steps["X"] = (width, unit)
    labels = stated.get("Labels", [])
    labels = [labels] if isinstance(labels, str) else list(labels)
    channels = int(stated.get("channels", 1))
    # Slice labels name the channels only if every plane of a channel has the same one.
    names = labels[:channels]
    is_named = channels > 1 and labels == names * (len(labels) // channels)
    # ImageJ calls the planes of any plain stack "slices", those of a time-lapse too.
    is_plain = not {"hyperstack", "spacing", "frames"} & set(stated)
    return Metadata(steps_from(steps), names if is_named else None, doubts_depth=is_plain)


def _lsm(stated: dict[str, Any]) -> Metadata:
    steps = {axis: (stated.get(f"VoxelSize{axis}", 0) * 1e6, "um") for axis in "ZYX"}
    steps["T"] = (stated.get("TimeIntervall"), "s")
    return Metadata(steps_from(steps), stated.get("ChannelColors", {}).get("ColorNames"))


def _resolution_steps(page: Any) -> dict[str, Step]:
    """Believe a plain TIFF's resolution only if it is metric, and too fine for a printer."""
    width, height = (side * _MICROMETRES.get(page.resolutionunit, 0) for side in _pixel_size(page))
    is_print = max(width, height) > _FINEST_PRINT_PIXEL
    return {} if is_print else steps_from({"Y": (height, "um"), "X": (width, "um")})


def _pixel_size(page: Any) -> tuple[float, float]:
    ratios = (page.tags.valueof(name, (0, 1)) for name in ("XResolution", "YResolution"))
    width, height = (length / pixels if pixels else 0.0 for pixels, length in ratios)
    return width, height
