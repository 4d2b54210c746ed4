"""Takes each time point of an image through stages, reporting progress."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from napari_meanshift.execution.mosaics import read_mosaic
from napari_meanshift.execution.pipeline import Stage, run_stages, stoppable
from napari_meanshift.execution.resources import Backend
from napari_meanshift.execution.team import Team
from napari_meanshift.model.frames import FrameSource, WhiteLevel
from napari_meanshift.model.image import Image
from napari_meanshift.model.mosaic import Shelves

Progress = Callable[[float, int], object]


def finished_frames(
    image: Image,
    mask: Any,
    stages_for: Callable[[Team], list[Stage]],
    workers: int | None,
    progress: Progress | None,
    *,
    backend: Backend = "auto",
    tiled: bool = False,
) -> Generator[Any, None, None]:
    """Yield what the last stage gives for each frame. `tiled` frames come as Mosaics."""
    source, done, total = FrameSource(image, mask), 0, image.size("T")

    def report() -> None:
        if progress:
            progress(done, total)

    with Team(workers, image, total, report, backend=backend, tiled=tiled) as team:
        times = range(total)
        read: Any = (
            (read_frame(source, time, team) for time in times) if tiled else source.frames(times)
        )
        frames = map(WhiteLevel().settle, read)
        with closing(run_stages(frames, stoppable(stages_for(team), team), team)) as finished:
            report()
            for result in finished:
                yield result
                done += 1
                report()


def read_frame(source: FrameSource, time: int, team: Team) -> Any:
    """Read a time point as the Frame or Mosaic that a team works on in memory."""
    return read_mosaic(source, time, Shelves.in_memory(), team) if team.tiled else source.read(time)
