"""Runs stages so that their states are on a shelf after every frame, for a run to resume from."""

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from itertools import count
from typing import Any

from napari_meanshift.execution.pipeline import Stage, run_stages, stoppable
from napari_meanshift.execution.relay import STATE, Relay
from napari_meanshift.execution.team import Team
from napari_meanshift.model.image import Image
from napari_meanshift.model.shelf import Shelf
from napari_meanshift.model.tiling import for_channels

_BATCH_PIXELS = 1 << 23  # so that a task outlasts the messages about it many times
_BATCHES_PER_THREAD = 4

States = Callable[[int], Shelf]


def finished_times(
    read: Callable[[range], Iterable[Any]],
    times: range,
    image: Image,
    stages: Sequence[Stage],
    states: States,
    team: Team,
) -> Generator[range, None, None]:
    """Take the frames at `times` through the stages, and yield ranges of them as they finish.

    ``states(time)`` is the shelf for what the ordered stages remember just before that frame.
    """
    for number, stage in enumerate(stage for stage in stages if stage.ordered and not times.start):
        states(0).put(STATE, number, stage.state)
    if team.cluster is not None and not team.tiled:
        fair = math.ceil(len(times) / (_BATCHES_PER_THREAD * team.cluster.threads))
        most = for_channels(_BATCH_PIXELS, image.size("C")) // math.prod(image.shape_of("ZYX"))
        length = max(min(most, fair), 1)
        batches = (times[start : start + length] for start in range(0, len(times), length))
        yield from team.cluster.map(Relay.of(read, stages, states, times.start).carry, batches, 1)
        return
    numbers = count()
    noting = [
        _noting(stage, next(numbers), states, times.start) if stage.ordered else stage
        for stage in (stages if team.tiled else stoppable(stages, team))  # tiles go on shelves
    ]
    with closing(run_stages(read(times), noting, team)) as finished:
        for time, _ in enumerate(finished, times.start):
            yield range(time, time + 1)


def _noting(stage: Stage, number: int, states: States, start: int) -> Stage:
    following = count(start + 1)

    def work(state: Any, item: Any) -> Any:
        item = stage.work(state, item)
        states(next(following)).put(STATE, number, state)
        return item

    return Stage(work, states(start).get(STATE, number))
