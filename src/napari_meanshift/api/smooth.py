"""Filters a whole array."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from napari_meanshift.api.frame_loop import Progress, finished_frames
from napari_meanshift.api.outputs import Output, Target, is_path
from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.resources import Backend, check_backend
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.smoothing.method import Smoothed, smooth_box, smoothing_stages
from napari_meanshift.methods.smoothing.tiles import TiledFilter, obstacle_to_tiles
from napari_meanshift.model.excerpts import select_frames
from napari_meanshift.model.settings import Smoothing
from napari_meanshift.model.sources import as_image
from napari_meanshift.model.tiling import Box


def smooth(
    data: Any,
    method: Smoothing | None = None,
    *,
    axes: str | None = None,
    spacing: Mapping[str, float | str] | None = None,
    mask: Any = None,
    frames: range | None = None,
    out: Any = None,
    overwrite: bool = False,
    workers: int | None = None,
    backend: Backend = "auto",
    progress: Progress | None = None,
) -> Any:
    """Apply the mean-shift filter to an image, a volume or each frame of a time-lapse.

    Parameters
    ----------
    data, axes, spacing, frames, overwrite, workers, backend, progress
        As for `segment`.
    method
        The filter's settings, by default ``Smoothing()``.
    mask
        As for `segment`. Pixels outside it keep their values and influence nothing.
    out
        A path that ends in ``.ome.zarr``, as for `segment`, or a float array of the data's shape.

    Returns
    -------
    numpy.ndarray
        float32, in the input's shape, units and colour space. Alpha is unchanged. With a path as
        `out`, it is a Dask array that reads the store.

    Raises
    ------
    ValueError
        If the data is empty or complex, or the axes, spacing, mask or settings do not fit it.

    Examples
    --------
    >>> import napari_meanshift as ms
    >>> edge = np.array([[0, 2, 100, 102]])
    >>> settings = ms.Smoothing(spatial_bandwidth=5, range_bandwidth=10, kernel="epanechnikov")
    >>> ms.smooth(edge, settings).round().tolist()
    [[1.0, 1.0, 101.0, 101.0]]

    """
    settings = Smoothing() if method is None else method
    if not isinstance(settings, Smoothing):
        raise TypeError(f"method must be settings such as ms.Smoothing(), not {method!r}.")
    check_backend(backend, settings)
    image, mask = select_frames(as_image(data, axes, spacing), mask, frames)
    if is_path(out):
        from napari_meanshift.api.stored import StoredRun

        first, obstacle = frames.start if frames else 0, obstacle_to_tiles(settings)
        stored = StoredRun(out, overwrite, image, mask, first, settings, False, obstacle).run(
            partial(smoothing_stages, settings),
            lambda pyramid, _, team: writing_stage(pyramid, team, pyramid.shrink),
            workers,
            progress,
            backend,
        )
        return stored.levels()[0]
    if out is None:  # every pixel is written, and zeros would take as long as a card's sweeps
        out = np.empty(image.shape_of(image.axes), np.float32)
    output = Output(image, image.axes, np.float32, out)

    def stages(team: Team) -> list[Stage]:
        return [*smoothing_stages(settings, image, team), writing_stage(output, team)]

    list(finished_frames(image, mask, stages, workers, progress, backend=backend))
    return output.array


def writing_stage(
    output: Target, team: Team, after_tiles: Callable[[int, Team], None] = lambda *_: None
) -> Stage:
    """Return the stage that writes each Smoothed, or filters and writes each TiledFilter."""

    def write(frame: Smoothed | TiledFilter) -> None:
        if isinstance(frame, Smoothed):
            _write(output, frame, None, team)
        else:
            tiles, scratch = frame.mosaic.tiling.tiles, frame.mosaic.shelves.scratch
            list(
                team.spread(
                    partial(_write_tile, output, frame), tiles, scratch, "written", share=0.95
                )
            )
            after_tiles(frame.mosaic.time, team)

    return Stage(write)


def _write_tile(output: Target, frame: TiledFilter, tile: int, team: Team) -> None:
    box = frame.mosaic.tiling.box(tile)
    _write(output, smooth_box(frame, box, team), box, team)


def _write(output: Target, smoothed: Smoothed, box: Box | None, team: Team) -> None:
    with output.frame(smoothed.frame.time, box) as pixels:
        smoothed.unload(pixels, team)
