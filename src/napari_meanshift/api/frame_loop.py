"""Takes each time point of an image through stages, reporting progress."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from napari_meanshift.execution.pipeline import Stage, run_stages
from napari_meanshift.execution.team import Team
from napari_meanshift.model.frames import FrameReader
from napari_meanshift.model.image import Image

Progress = Callable[[int, int], object]


def process_frames(
    image: Image,
    mask: Any,
    stages_for: Callable[[Team], list[Stage]],
    workers: int | None,
    progress: Progress | None,
    results: list[Any],
) -> None:
    """Append to `results` what the last stage gives for each frame, as soon as it is finished."""
    for result in finished_frames(image, mask, stages_for, workers, progress):
        results.append(result)


def finished_frames(
    image: Image,
    mask: Any,
    stages_for: Callable[[Team], list[Stage]],
    workers: int | None,
    progress: Progress | None,
) -> Generator[Any, None, None]:
    """Yield what the last stage gives for each frame."""
    reader, done, total = FrameReader(image, mask), 0, image.size("T")

    def report() -> None:
        if progress:
            progress(done, total)

    frames = (reader.read(image) for _ in range(total))
    with (
        Team(workers, image, total, report) as team,
        closing(run_stages(frames, stages_for(team), team)) as finished,
    ):
        report()
        for result in finished:
            yield result
            done += 1
            report()
