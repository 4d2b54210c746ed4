"""The Objects method as stages. Those that must see the frames in order do little."""

from functools import partial
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.objects import tiled_cells
from napari_meanshift.methods.objects.finder import Candidates, Finder, Found, Memory
from napari_meanshift.methods.objects.fragments import trace_fragments
from napari_meanshift.methods.objects.noise import Noise
from napari_meanshift.methods.objects.padding import without_padding
from napari_meanshift.methods.objects.planner import Planner
from napari_meanshift.methods.objects.signal import TEXTURE
from napari_meanshift.methods.objects.splitting import Cells
from napari_meanshift.methods.objects.tiled_relief import shelve_relief
from napari_meanshift.methods.seams import empty_partition
from napari_meanshift.model.frames import AnyFrame, Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.partition import Partition, Runs, TiledRuns
from napari_meanshift.model.settings import Objects
from napari_meanshift.model.tiling import Box


class _Work(NamedTuple):
    """A whole frame on its way."""

    frame: Frame
    finder: Finder
    candidates: Candidates
    found: Found | None = None


class _TiledWork(NamedTuple):
    """A large frame on its way. Without a finder it has no objects."""

    mosaic: Mosaic
    finder: Finder | None
    noise: Noise
    objects: int = 0


def objects_stages(settings: Objects, image: Image, team: Team) -> list[Stage]:
    """Return the stages that turn each Frame or Mosaic of `image` into a Partition."""

    def unpad(frame: AnyFrame) -> AnyFrame:
        return without_padding(frame, team)

    def plan(planner: Planner, frame: AnyFrame) -> tuple[AnyFrame, Finder | None]:
        return frame, planner.plan(frame, team) if frame.count_valid else None

    rest = _tiled_stages if team.tiled else _whole_stages
    return [Stage(unpad), Stage(plan, Planner(settings, image)), *rest(settings, team)]


def _whole_stages(settings: Objects, team: Team) -> list[Stage]:
    def look(planned: tuple[Frame, Finder | None]) -> _Work | Partition:
        frame, finder = planned
        if finder is None:
            return Partition.empty(frame)
        signal = finder.search.blend(frame, finder.sign).signal(frame)
        return _Work(frame, finder, finder.look(signal, team))

    def decide(memory: Memory[Cells], work: _Work | Partition) -> _Work | Partition:
        if isinstance(work, Partition):
            return work
        return work._replace(found=work.finder.decide(work.candidates, memory))

    def outline(work: _Work | Partition) -> Partition:
        if isinstance(work, Partition):
            return work
        frame, finder, candidates, found = work
        assert found is not None
        margins = finder.margins(found, candidates)
        trace = partial(finder.trace, found.labels, margins, Box.of(frame.shape))
        _, runs, fragments = trace_fragments(trace, frame.shape, frame.valid)
        runs, count = runs.renumbered(fragments.kept()), len(found.choice.kept) - 1
        return _partition(frame.time, runs, count, settings, finder, candidates.noise)

    return [Stage(look), Stage(decide, Memory()), Stage(outline)]


def _tiled_stages(settings: Objects, team: Team) -> list[Stage]:
    def look(planned: tuple[Mosaic, Finder | None]) -> _TiledWork:
        mosaic, finder = planned
        noise = Noise(0.0) if finder is None else shelve_relief(finder, mosaic, team)
        return _TiledWork(mosaic, finder, noise)

    def decide(memory: Memory[tiled_cells.ShelvedCells], work: _TiledWork) -> _TiledWork:
        mosaic, finder, noise, count = work
        if finder is not None:
            memory.pass_to(finder)
            if noise.deviation:
                count = tiled_cells.decide(finder, mosaic, noise, memory, team)
        if not count and memory.cells is not None:
            memory.cells = memory.cells.carried_to(mosaic, team)
        return work._replace(objects=count)

    def outline(work: _TiledWork) -> Partition:
        mosaic, finder, noise, count = work
        if finder is None:
            return empty_partition(mosaic, team)
        runs = (
            tiled_cells.outline(finder, mosaic, team)
            if count
            else empty_partition(mosaic, team).runs
        )
        return _partition(mosaic.time, runs, count, settings, finder, noise)

    return [Stage(look), Stage(decide, Memory()), Stage(outline)]


def _partition(
    time: int, runs: Runs | TiledRuns, count: int, settings: Objects, finder: Finder, noise: Noise
) -> Partition:
    used = {
        "diameter": settings.diameter or finder.diameter,
        "polarity": {1: "bright", -1: "dark", TEXTURE: "textured"}[finder.sign],
        "noise": settings.noise or noise.deviation / finder.search.scale or None,
    }
    return Partition(time, runs, np.zeros(count + 1, np.int32), resolved=used)
