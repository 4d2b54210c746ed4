"""The layers that a run left, and whether the user has touched them since."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer

from napari_meanshift.model.settings import Settings
from napari_meanshift.plugin.control.source import Source
from napari_meanshift.plugin.job import Job


class Product:
    """What a run made of a source."""

    def __init__(self, layers: Sequence[Layer], source: Source, settings: Settings) -> None:
        self.layers, self.source, self.settings = layers, source, settings
        self.names = [layer.name for layer in layers]
        self.is_edited = False
        self._arrays = arrays = [layer.data for layer in layers]
        # No event tells of an edit from the console.
        self._checksum = Job(lambda progress: _checksum(arrays)).future
        for layer in layers:
            if isinstance(layer, Labels):
                layer.events.paint.connect(self._on_paint)

    def is_intact(self) -> bool:
        """Tell whether the pixels are as the run left them. This reads them all."""
        return not self.is_edited and _checksum(self._arrays) == self._checksum.result()

    def is_claimed(self, viewer: ViewerModel) -> bool:
        """Tell whether the user has edited, renamed, replaced or removed a layer."""
        return self.is_edited or any(
            layer not in viewer.layers or layer.name != name or layer.data is not array
            for layer, name, array in zip(self.layers, self.names, self._arrays, strict=True)
        )

    def _on_paint(self, event: Any) -> None:
        self.is_edited |= bool(event.value)  # Undo may have had nothing to take back


def _checksum(arrays: Sequence[Any]) -> int:
    checksum = 0
    for array in (array for array in arrays if isinstance(array, np.ndarray)):  # not a store's
        for part in [array] if array.flags.c_contiguous else array:
            checksum = zlib.crc32(np.ascontiguousarray(part).data, checksum)
    return checksum
