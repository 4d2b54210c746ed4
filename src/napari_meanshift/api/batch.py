"""Runs one method from files to files. The command line and the widget both call this."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from napari_meanshift.api.delivery import Delivery
from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.execution.resources import (
    Backend,
    CardFullError,
    check_backend,
    resolve_workers,
)
from napari_meanshift.io.batch_paths import input_files, output_stems
from napari_meanshift.io.errors import ReadError, WriteError
from napari_meanshift.io.read import open_series, read
from napari_meanshift.io.series import UNKNOWN
from napari_meanshift.io.settings_file import SavedSettings
from napari_meanshift.io.writers.formats import output_format
from napari_meanshift.io.writers.guards import Inputs
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Settings, Smoothing
from napari_meanshift.model.sources import as_image, files_of

PathLike = str | os.PathLike[str]
_STEPS_PER_INPUT = 1000
_log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """What became of one input. `message` is one line, which for a failure names the file."""

    source: Path
    output: Path
    status: Literal["done", "skipped", "failed"]
    message: str


def run_batch(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    settings: Settings | SavedSettings,
    *,
    format: str | None = None,  # noqa: A002
    axes: str | None = None,
    spacing: Mapping[str, float | str] | None = None,
    mask: Any = None,
    series: int | str | None = None,
    level: int = 0,
    rgb: bool | None = None,
    workers: int | None = None,
    backend: Backend = "auto",
    overwrite: bool = False,
    skip_done: bool = False,
    output_is_folder: bool = True,
    other_inputs: Sequence[Path] = (),
    progress: Progress | None = None,
    report: Callable[[Outcome], object] | None = None,
    note: Callable[[str], object] = lambda _: None,
) -> list[Outcome]:
    """Segment or smooth each input into a file of its own, in flat memory.

    Parameters
    ----------
    inputs
        One or several of whatever `read` opens. A folder or a glob is one sequence.
        `io.batch_paths.images_in` lists the separate images of a folder.
    output
        The folder for the results, which are named after the inputs. Without `output_is_folder`,
        the result of the only input.
    settings
        A method's settings, or what `load_settings` returned.
    format
        As for `Segmentation.save`. By default "meanshift", or for smoothing "ome-tiff"; but
        "ome-zarr" for what would not fit in memory, and with a dask.distributed client. Such a
        store is resumed if it is unfinished.
    axes, series, level, rgb
        As for `read`, for every input.
    spacing, mask, workers, backend
        As for `segment`. The mask may also be a path.
    overwrite, skip_done
        What to do where an output exists. With neither, that input fails. A ``.meanshift.tif``
        is done only if it has these settings.
    other_inputs
        Further files that are never overwritten, such as the one that gave the settings.
    progress
        Called often as ``progress(done, total)``, over all inputs. Raise in it to stop.
    report
        Called with each Outcome as soon as it is known.
    note
        Called with a sentence when a store is chosen unasked, or is resumed.

    Returns
    -------
    list of Outcome
        One for each input. A failure does not stop the others, and leaves no partial output
        but a store that can be resumed.

    """
    saved = settings if isinstance(settings, SavedSettings) else SavedSettings(settings)
    check_backend(backend, saved.settings)
    listed = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    sources = [Path(source).expanduser() for source in listed]
    output = Path(output).expanduser()
    is_labels = type(saved.settings) is not Smoothing
    kind = output_format(None if output_is_folder else output, format, is_labels)
    if output_is_folder and output.is_file():
        raise WriteError(f"{output} is a file, but these results need a folder.")
    if not output_is_folder and len(sources) != 1:
        raise ValueError(f"One output takes one input, not {len(sources)}.")
    targets = [output / (stem + kind.suffixes[0]) for stem in output_stems(sources)]
    mask = _read_mask(mask) if isinstance(mask, str | os.PathLike) else mask
    protected = Inputs([*files_of(mask), *input_files(sources), *other_inputs])
    opener = _Opener(saved, axes, spacing, series, level, rgb)
    resolve_workers(workers)  # to refuse a wrong number once, and not for each input

    delivery = Delivery(
        saved.settings,
        kind,
        may_choose=output_is_folder and format is None,
        overwrite=overwrite,
        skip_done=skip_done,
        protected=protected,
        options={"mask": mask, "workers": workers, "backend": backend},
        note=note,
    )

    def process(source: Path, target: Path, on_frame: Progress) -> Outcome:
        started = time.perf_counter()
        path, is_new = delivery.deliver(partial(opener.open, source), target, on_frame)
        if not is_new:
            return Outcome(source, path, "skipped", f"Skipped {source}: {path} is done.")
        seconds = time.perf_counter() - started
        return Outcome(source, path, "done", f"Wrote {path} in {seconds:.1f} s.")

    outcomes: list[Outcome] = []
    meter = _Meter(progress, len(sources))
    for source, target in zip(sources, targets if output_is_folder else [output], strict=True):
        meter.start(len(outcomes))
        try:
            outcomes.append(process(source, target, meter.on_frame))
        except Exception as error:
            if meter.has_raised or isinstance(error, CancelledError):
                raise
            outcomes.append(Outcome(source, target, "failed", _explain(source, error)))
        if report:
            report(outcomes[-1])
    meter.start(len(outcomes))
    return outcomes


def summary_of(outcomes: Sequence[Outcome]) -> str:
    """Count the outcomes in a sentence."""
    counts = Counter(outcome.status for outcome in outcomes)
    return f"{counts['done']} done, {counts['skipped']} skipped, {counts['failed']} failed."


class _Meter:
    """Turns each input's frames into progress over all, and knows if the caller said stop."""

    def __init__(self, progress: Progress | None, inputs: int) -> None:
        self._progress, self._inputs, self._finished = progress, inputs, 0
        self.has_raised = False

    def start(self, finished: int) -> None:
        self._finished = finished
        self.on_frame(0, 1)

    def on_frame(self, done: float, frames: int) -> None:
        if self._progress:
            self.has_raised = True
            steps = self._finished * _STEPS_PER_INPUT + int(done * _STEPS_PER_INPUT / frames)
            self._progress(steps, self._inputs * _STEPS_PER_INPUT)
            self.has_raised = False


@dataclass(frozen=True)
class _Opener:
    """Opens inputs. What the caller says comes first, then a settings file, then the input."""

    saved: SavedSettings
    axes: str | None
    spacing: Mapping[str, float | str] | None
    series: int | str | None
    level: int
    rgb: bool | None

    def open(self, source: Path) -> Image:
        axes, spacing = self.saved.axes, self.saved.spacing or {}
        if self.saved.is_from_result and not any(UNKNOWN in s.axes for s in open_series(source)):
            axes = None
        image = read(
            source, axes=self.axes or axes, series=self.series, level=self.level, rgb=self.rgb
        )
        if self.saved.is_from_result:
            unstated = "" if image.spacing else image.axes
            spacing = {axis: step for axis, step in spacing.items() if axis in unstated}
        return as_image(as_image(image, spacing=spacing), spacing=self.spacing)


def _read_mask(path: PathLike) -> Image:
    """Open a mask, whose shape says what its axes are."""
    mask = read(path, axes=open_series(path)[0].guessed_axes())
    if mask.is_color and mask.axes == "YXC":  # as a paint program saves it
        return Image(mask.data[..., :3].any(-1) & mask.data[..., 3:].all(-1), files=mask.files)
    return mask


def _explain(source: Path, error: Exception) -> str:
    if isinstance(error, ReadError):
        return str(error)
    if isinstance(error, CardFullError):
        cause = str(error)
    elif isinstance(error, MemoryError):
        cause = "There is not enough memory. Write to an .ome.zarr, or use fewer workers."
    elif isinstance(error, ValueError | TypeError | OSError):
        cause = str(error)
    else:
        _log.debug("%s failed", source, exc_info=error)
        cause = f"The run failed with {type(error).__name__}: {error}"
    return " ".join(f"{source}: {cause}".splitlines())
