"""Nikon's ND2, through nd2."""

from pathlib import Path
from typing import Any

import nd2

from napari_meanshift.io.errors import damaged
from napari_meanshift.io.lazy import Key, Shared, from_blocks, from_boxes
from napari_meanshift.io.series import Level, Series, letters_of
from napari_meanshift.model.calibration import Step, steps_from


def open_series(path: Path) -> list[Series]:
    """Describe the experiment. Each stage position becomes a series."""
    shared = Shared(nd2.ND2File(path))
    with shared as file:
        codes, shape, rgb = list(file.sizes), file.shape, file.is_rgb
        loops = sum(code not in "CYXS" for code in codes)
        channels = getattr(file.metadata, "channels", None) or []
        steps = _steps(file, channels)
        dtype, recorded = file.dtype, file.attributes.sequenceCount
        is_compressed = file.attributes.compressionType == "lossless"

    def frame(number: int, key: Key = ()) -> Any:
        if number >= recorded:  # nd2 would make up a black frame
            raise damaged(path, f"only {recorded:,} of its frames were recorded")
        with shared as file:
            # The copy outlives the file's memory map. Colour is stored blue first.
            pixels = file.read_frame(number).reshape(shape[loops:])
            return (pixels[..., ::-1] if rgb else pixels)[key].copy()

    data = (from_blocks if is_compressed else from_boxes)(
        path, shape[:loops], shape[loops:], dtype, frame
    )
    names = [channel.channel.name for channel in channels]
    axes = letters_of(codes, unknown="U")
    return [Series([Level(data, steps)], axes, channel_names=names, rgb=rgb)]


def _steps(file: nd2.ND2File, channels: list[Any]) -> dict[str, Step]:
    stated: dict[str, tuple[Any, str]] = {}
    if channels:
        volume = channels[0].volume
        sides = zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True)
        stated = {axis: (size, "um") for axis, size, is_calibrated in sides if is_calibrated}
    for loop in file.experiment:
        if loop.type in ("TimeLoop", "NETimeLoop"):
            phases: Any = getattr(loop.parameters, "periods", [loop.parameters])
            # The measured period counts: a slow acquisition overruns the one asked for.
            periods = [phase.periodDiff.avg or phase.periodMs for phase in phases]
            if periods and max(periods) <= 1.01 * min(periods):
                stated["T"] = (periods[0] / 1000, "s")
    return steps_from(stated)
