"""The reader hook for .meanshift.tif."""

from collections.abc import Callable
from pathlib import Path

from napari.components import ViewerModel

from napari_meanshift.api.load import restored
from napari_meanshift.io.readers.result import read_result
from napari_meanshift.plugin.layers import add_layers
from napari_meanshift.plugin.readers import Paths
from napari_meanshift.plugin.sample_data import LayerData


def result_reader(path: Paths) -> Callable[[Paths], list[LayerData]]:
    """Accept every file that the manifest's pattern matches, so that a fault gets its message."""
    return _read_results


def _read_results(paths: Paths) -> list[LayerData]:
    """Give the layers that `add_layers` does, where they lay when they were saved."""
    stated = []
    for path in [paths] if isinstance(paths, str) else paths:
        saved, viewer = read_result(Path(path).absolute()), ViewerModel()
        labels, *_ = add_layers(viewer, restored(saved))
        for layer in viewer.layers:
            data, state, kind = layer.as_layer_data_tuple()
            state |= saved.placement
            if saved.placement:  # tracks may count time from another frame than the labels
                state["translate"] = state["translate"] + layer.translate - labels.translate
            stated.append((data, state, kind))
    return stated
