"""The reader hooks that the manifest names, one for each kind of content."""

from collections.abc import Callable

from napari_meanshift.io.errors import ReadError
from napari_meanshift.io.read import open_series, title_of
from napari_meanshift.io.series import UNKNOWN
from napari_meanshift.plugin.file_layers import layer_data
from napari_meanshift.plugin.sample_data import LayerData

Paths = str | list[str]
MAX_SERIES = 8
_ADVICE = "Open it with File > IO Utilities > Open with calibration."


def image_reader(path: Paths) -> Callable[[Paths], list[LayerData]]:
    """Accept every file that the manifest's patterns match, so that a fault gets its message."""
    return read_images


def read_images(path: Paths) -> list[LayerData]:
    """Open every series, with all but the first hidden."""
    found = open_series(path)
    if len(found) > MAX_SERIES:
        raise ReadError(found[0].data.path, f"holds {len(found)} series to choose from. {_ADVICE}")
    layers = []
    for series in found:
        if UNKNOWN in series.axes:
            raise ReadError(series.data.path, f"does not say what its axes are. {_ADVICE}")
        for data, options, kind in layer_data(series, title_of(series, len(found) == 1)):
            layers.append((data, options | {"visible": series is found[0]}, kind))
    return layers
