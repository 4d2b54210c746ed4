"""The Objects method as stages. Those that must see the frames in order do little."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.objects.finder import Candidates, Finder, Found, Memory
from napari_meanshift.methods.objects.padding import without_padding
from napari_meanshift.methods.objects.planner import Planner
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Partition
from napari_meanshift.model.settings import Objects


class _Work(NamedTuple):
    """A frame on its way. Without a finder it has no objects."""

    frame: Frame
    finder: Finder | None
    candidates: Candidates | None = None
    found: Found | None = None


def objects_stages(settings: Objects, image: Image, team: Team) -> list[Stage]:
    """Return the stages that turn each Frame of `image` into a Partition."""

    def plan(planner: Planner, frame: Frame) -> _Work:
        is_masked = frame.valid is not None and not frame.valid.any()
        return _Work(frame, None if is_masked else planner.plan(frame, team))

    def look(work: _Work) -> _Work:
        if work.finder is None:
            return work
        return work._replace(candidates=work.finder.look(work.frame, team))

    def decide(memory: Memory, work: _Work) -> _Work:
        if work.finder is None or work.candidates is None:
            return work
        return work._replace(found=work.finder.decide(work.candidates, memory))

    def outline(work: _Work) -> Partition:
        frame, finder, _, found = work
        if finder is None or found is None:
            return Partition.empty(frame)
        used = {
            "diameter": settings.diameter or finder.diameter,
            "polarity": "bright" if finder.sign > 0 else "dark",
            "noise": settings.noise or found.candidates.noise.deviation or None,
        }
        classes = np.zeros(len(found.cells.moments), np.int32)
        return Partition(frame.time, finder.outline(found, frame.valid), classes, resolved=used)

    return [
        Stage(without_padding),
        Stage(plan, Planner(settings, image)),
        Stage(look),
        Stage(decide, Memory()),
        Stage(outline),
    ]
