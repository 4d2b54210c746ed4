"""The reader hook for .meanshift.tif and for stores."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from napari.components import ViewerModel

from napari_meanshift.api.delivery import is_finished
from napari_meanshift.api.load import load, restored
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.io.readers.result import read_result
from napari_meanshift.io.settings_file import load_settings
from napari_meanshift.model.settings import Smoothing
from napari_meanshift.plugin.layers import add_layers
from napari_meanshift.plugin.placement import starting_at
from napari_meanshift.plugin.readers import Paths, read_images
from napari_meanshift.plugin.sample_data import LayerData


def result_reader(path: Paths) -> Callable[[Paths], list[LayerData]]:
    """Accept every file that the manifest's pattern matches, so that a fault gets its message."""
    return _read_results


def _read_results(paths: Paths) -> list[LayerData]:
    stated = []
    for path in (Path(path).absolute() for path in ([paths] if isinstance(paths, str) else paths)):
        if path.name == "zarr.json":  # a reader that claims any folder is offered for all
            stated += stored_layers(path.parent) or read_images(str(path.parent))
        else:
            saved = read_result(path)
            stated += _layers_of(restored(saved), saved.placement)
    return stated


def stored_layers(path: Path) -> list[LayerData]:
    """Give the layers of the result in a store. There are none if no run put labels there."""
    if is_finished(path) is None or type(load_settings(path).settings) is Smoothing:
        return []
    return _layers_of(load(path), {})


def _layers_of(result: Segmentation, placement: Mapping[str, Any]) -> list[LayerData]:
    """Give the layers that `add_layers` does, where they lay when they were saved."""
    stated, viewer = [], ViewerModel()
    add_layers(viewer, result)
    for layer in viewer.layers:
        data, state, kind = layer.as_layer_data_tuple()
        state |= placement
        if placement and kind == "tracks":  # their rows count the input's frames
            state = starting_at(state, [-result.first_frame, *[0] * (layer.ndim - 1)])
        stated.append((data, state, kind))
    return stated
