"""The entries under File > Open Sample."""

from typing import Any

from napari_meanshift import samples
from napari_meanshift.model.image import Image
from napari_meanshift.plugin import placement

LayerData = tuple[Any, dict[str, Any], str]


def dividing_cells() -> list[LayerData]:
    """Open the synthetic 16-bit time-lapse."""
    return _layer_data(samples.dividing_cells())


def astronaut_pan() -> list[LayerData]:
    """Open the colour video."""
    return _layer_data(samples.astronaut_pan())


def stained_tissue() -> list[LayerData]:
    """Open the colour micrograph."""
    return _layer_data(samples.stained_tissue())


def _layer_data(image: Image) -> list[LayerData]:
    options = {"name": image.name, "rgb": image.is_color, **placement.from_calibration(image)}
    return [(image.data, options, "image")]
