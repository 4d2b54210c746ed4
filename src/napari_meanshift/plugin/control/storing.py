"""Runs whose result is too large for memory. They go into a store, and show once it is finished."""

import os
import re
import threading
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from napari.layers import Layer

from napari_meanshift.api.capacity import needs_store
from napari_meanshift.api.delivery import is_finished, run_into_store
from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.io.errors import OccupiedError
from napari_meanshift.io.writers.guards import is_written
from napari_meanshift.model.excerpts import select_frames
from napari_meanshift.model.settings import NAME_OF_SETTINGS, Regions, Settings
from napari_meanshift.model.sources import files_of
from napari_meanshift.plugin.control.kernels import await_label_colors
from napari_meanshift.plugin.control.runs import Run
from napari_meanshift.plugin.control.source import Source
from napari_meanshift.plugin.layers import attach, labels_layer
from napari_meanshift.plugin.smoothed import stored_levels

RESULTS_FOLDER = "meanshift-results"
_LONGEST_NAME = 60
_WAIT_SECONDS = 0.05
_writing = threading.Lock()  # a cancelled run takes a moment to let go of its store


def goes_to_store(source: Source, settings: Settings) -> bool:
    """Tell whether a run's result would not fit in memory."""
    return needs_store(select_frames(source.image, None, source.frames)[0], settings)


def default_folder(source: Source) -> Path:
    """Choose a folder beside the input's file, or else in the user's home."""
    homes = [path.absolute().parent for path in files_of(source.image)[-1:]]
    # Not inside a store, nor where nothing can be written.
    homes = [h for h in homes if ".zarr" not in str(h).lower() and os.access(h, os.W_OK)]
    return (homes[0] if homes else Path.home()) / RESULTS_FOLDER


def store_stem(source: Source, settings: Settings) -> str:
    """Name a store after the layer and the method, in letters that any file system takes."""
    name = re.sub(r"[^\w-]+", "_", source.layers[0].name)[:_LONGEST_NAME].strip("_-") or "image"
    return f"{name}_{NAME_OF_SETTINGS[type(settings)]}"


class Storing(Run):
    """Fills the first store in `folder` that is free, or holds this very run.

    An `earlier` result that differs only in where its hierarchy is cut is cut again.
    """

    def __init__(
        self,
        viewer: ViewerModel,
        source: Source,
        settings: Settings,
        folder: Path,
        earlier: Segmentation | None,
    ) -> None:
        self._stem = folder / store_stem(source, settings)
        self._earlier = earlier
        self._path: Path | None = None
        self._outcome: Any = None
        super().__init__(viewer, source, settings)

    def show_progress(self) -> None:
        """Add the layers, if the store is finished."""
        if self._outcome is not None and not self.layers:
            self.layers = [self._viewer.add_layer(layer) for layer in self._new_layers()]

    def describe(self, kept: int) -> str:
        """Say where the work is."""
        if kept:
            return f"The result is in {self._path}."
        if self._path is None or is_finished(self._path) is not False:
            return ""
        return f"The work so far is in {self._path}, and Run resumes it."

    def _compute(self, mask: Any, progress: Progress) -> None:
        source, settings = self.source, self.settings
        write: Callable[[Path], Any] = partial(
            run_into_store,
            source.image,
            settings,
            mask=mask,
            frames=source.frames,
            progress=progress,
        )
        await_label_colors()
        while not _writing.acquire(timeout=_WAIT_SECONDS):
            progress(0, 0)
        try:
            for number in count(1):
                path = Path(f"{self._stem}{f'_{number}' * (number > 1)}.ome.zarr")
                if is_written(path) and (self._earlier or is_finished(path) is None):
                    continue
                self._path = path
                try:
                    self._outcome = self._cut(path, progress) if self._earlier else write(path)
                except OccupiedError:
                    self._path = None
                else:
                    return
        finally:
            _writing.release()

    def _cut(self, path: Path, progress: Progress) -> Segmentation:
        settings = self.settings
        assert self._earlier is not None
        assert isinstance(settings, Regions)
        return self._earlier.cut(
            settings.n_regions, threshold=settings.threshold, out=path, progress=progress
        )

    def _new_layers(self) -> list[Layer]:
        if isinstance(result := self._outcome, Segmentation):
            layer = labels_layer(self._viewer, result, result.labels)
            attach(layer, result)
            return [layer]
        assert self._path is not None
        image, _ = select_frames(self.source.image, None, self.source.frames)
        levels, sources = stored_levels(self._path, image), self.source.layers
        if len(sources) == 1:
            return self._smoothed_layers([levels])
        return self._smoothed_layers([[level[c] for level in levels] for c in range(len(sources))])

    def _keep(self) -> int:
        return self.total
