"""How one input of a batch gets to its output: streamed into a file, or through a store."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_meanshift.api.capacity import (
    check_frames_fit,
    frame_bytes,
    needs_store,
    obstacle_to_store,
)
from napari_meanshift.api.contents import content_of_run
from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.saving import write
from napari_meanshift.api.segment import segment
from napari_meanshift.api.smooth import smooth
from napari_meanshift.execution.cluster import active_client
from napari_meanshift.io.errors import ReadError, WriteError
from napari_meanshift.io.settings_file import load_settings
from napari_meanshift.io.writers.formats import OUTPUT_FORMATS, OutputFormat
from napari_meanshift.io.writers.guards import Inputs, is_written
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Settings, Smoothing

STORE = OUTPUT_FORMATS["ome-zarr"]
_TO_STORE = "Write to an .ome.zarr instead (--format ome-zarr), which goes tile by tile."
_THEN_TABLE = " Then ms.load(output, image=ms.read(input)).save(...) writes the table from that."


def run_into_store(image: Image, settings: Settings, path: Path, **options: Any) -> Any:
    """Smooth or segment, as the settings ask."""
    if type(settings) is Smoothing:
        return smooth(image, settings, out=path, **options)
    return segment(image, settings, out=path, **options)


def is_finished(path: Path) -> bool | None:
    """Tell whether the run of a store has finished. None means that no run made `path`."""
    if not path.is_dir():
        return None
    from napari_meanshift.io.store.folder import read_header  # Zarr is slow to import

    header = read_header(path)
    return None if header is None else bool(header.get("finished"))


@dataclass(frozen=True)
class Delivery:
    """What all inputs of a batch share.

    Attributes
    ----------
    kind, may_choose
        The format, and whether it is only a default, which a store may stand in for.
    options
        The mask, workers and backend.
    settings, overwrite, skip_done, note
        As for `run_batch`.
    protected
        What no output may replace.

    """

    settings: Settings
    kind: OutputFormat
    may_choose: bool
    overwrite: bool
    skip_done: bool
    protected: Inputs
    options: Mapping[str, Any]
    note: Callable[[str], object]

    def deliver(
        self, open_image: Callable[[], Image], target: Path, progress: Progress
    ) -> tuple[Path, bool]:
        """Return the output's path, and whether there was anything left to do."""
        kind, store = self.kind, target
        if self.may_choose:
            store = target.with_name(target.name.removesuffix(kind.suffixes[0]) + STORE.suffixes[0])
            if not target.exists() and is_finished(store) is not None:
                kind, target = STORE, store
        self.protected.protect(target)
        if self.skip_done and self._is_done(target, kind):
            return target, False
        image = open_image()
        if kind is not STORE and self.may_choose and (reason := self._reason_for_store(image)):
            self.protected.protect(store)
            self.note(f"{reason}, so the result goes into the store {store}.")
            kind, target = STORE, store
        obstacle = obstacle_to_store(image, self.settings)
        if kind is STORE and target.suffix.lower() == ".zarr" and not obstacle:
            return target, self._store(image, target, progress)
        advice = _TO_STORE + _THEN_TABLE * (kind.name in ("csv", "tracks"))
        needed = frame_bytes(image, self.settings)
        check_frames_fit(needed, f"Nor can it go in tiles: {obstacle}" if obstacle else advice)
        if obstacle and active_client() is not None:
            self.note(f"This runs here, not on the cluster: {obstacle}")
        content = content_of_run(image, self.settings, progress=progress, **self.options)
        write(content, target, kind.name, self.overwrite)
        return target, True

    def _reason_for_store(self, image: Image) -> str | None:
        if needs_store(image, self.settings):
            return "This would not fit in memory"
        is_shared = active_client() is not None and not obstacle_to_store(image, self.settings)
        return "This runs on a cluster" if is_shared else None

    def _store(self, image: Image, path: Path, progress: Progress) -> bool:
        # With skip_done, overwriting is only for outputs with other settings.
        afresh = self.overwrite and not (self.skip_done and self._has_settings(path))
        finished = None if afresh else is_finished(path)
        if finished is False and self._has_settings(path):
            self.note(f"Resuming {path}.")
        options = {"overwrite": afresh, "progress": progress, **self.options}
        try:
            run_into_store(image, self.settings, path, **options)
        except KeyboardInterrupt:
            if is_finished(path) is False:
                without = ", without --overwrite," * self.overwrite
                self.note(f"{path} is unfinished. Repeat the command{without} to resume it.")
            raise
        return not finished

    def _is_done(self, path: Path, kind: OutputFormat) -> bool:
        finished = is_finished(path)
        if finished is False or not is_written(path):
            return False
        if (kind.name != "meanshift" and not finished) or self._has_settings(path):
            return True
        if not self.overwrite:
            raise WriteError(f"{path} has other settings, or is damaged. Add --overwrite.")
        return False

    def _has_settings(self, path: Path) -> bool:
        try:
            return load_settings(path).settings.model_dump() == self.settings.model_dump()
        except ReadError:
            return False
