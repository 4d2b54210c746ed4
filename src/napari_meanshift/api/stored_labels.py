"""Segmentations that lie in a store."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.labelling import Canvas, Linked, labelling_stages
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.api.stored import StoredRun
from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.resources import Backend
from napari_meanshift.execution.team import Team
from napari_meanshift.io.store.folder import Draft
from napari_meanshift.io.store.guards import writing_alone
from napari_meanshift.io.store.pyramid import Pyramid
from napari_meanshift.io.store.records import write_record
from napari_meanshift.io.store.result import StoredResult
from napari_meanshift.methods.registry import method_for
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import TiledRuns
from napari_meanshift.model.settings import FOLLOW_CELLS, Settings


def segment_into_store(
    image: Image,
    settings: Settings,
    mask: Any,
    first_frame: int,
    out: str | os.PathLike[str],
    overwrite: bool,
    workers: int | None,
    progress: Progress | None,
    backend: Backend,
) -> Segmentation:
    """Label all frames of `image`, or those that an interrupted run has left."""
    obstacle = method_for(settings).obstacle(settings)
    run = StoredRun(out, overwrite, image, mask, first_frame, settings, True, obstacle)
    stored = run.run(
        lambda described, team: labelling_stages(described, settings, team),
        lambda pyramid, draft, team: _writing_stage(pyramid, draft, first_frame, team),
        workers,
        progress,
        backend,
    )
    return stored_segmentation(stored, settings)


def store_linked(frames: Iterable[Linked], run: StoredRun, team: Team) -> Segmentation:
    """Write frames that are quick to make again, so with no means to resume."""
    with writing_alone(run.path):
        draft = run.begin(header := run.described())
        write = _writing_stage(run.pyramid(draft), draft, run.first_frame, team)
        for linked in frames:
            write.apply(linked)
        run.publish(draft, header, None)
    return stored_segmentation(run.result, run.settings)


def stored_segmentation(stored: StoredResult, settings: Settings) -> Segmentation:
    """Open a finished store of labels. Its pixels and records are read when they are asked for."""
    levels, records = stored.levels(), stored.records()
    classes = stored.classes_of(levels[0]) if method_for(settings).has_classes else None
    lineage: dict[int, int] = {}
    for record in records if isinstance(settings, FOLLOW_CELLS) else ():
        lineage.update(record.parents)
    # Among the inputs, the store is safe from being replaced by what is still read from it.
    image = replace(stored.image, files=(*stored.image.files, stored.path))
    result = Segmentation(levels[0], classes, image, settings, records, lineage)
    result.coarser_levels, result.store = levels[1:], stored.path
    return result


def _writing_stage(pyramid: Pyramid, draft: Draft, first_frame: int, team: Team) -> Stage:
    def write(linked: Linked) -> None:
        record = Canvas(pyramid, None).paint(linked, team)
        if isinstance(linked.partition.runs, TiledRuns):
            pyramid.shrink(record.time, team)
        write_record(draft.kept(record.time), record._replace(time=first_frame + record.time))

    return Stage(write)
