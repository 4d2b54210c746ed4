"""From each frame's Partition to lasting ids, and from those to label arrays."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from napari_meanshift.api.outputs import Output, Target
from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.runs import paint_runs
from napari_meanshift.methods.registry import method_for
from napari_meanshift.model.axes import SPATIAL
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Partition, Piece, Runs
from napari_meanshift.model.record import FrameRecord
from napari_meanshift.model.settings import FOLLOW_CELLS, Settings
from napari_meanshift.model.tiling import Box, Tiling
from napari_meanshift.tracking.linker import RegionLinker

if TYPE_CHECKING:
    from napari_meanshift.tracking.cells import CellLinker


class Linked(NamedTuple):
    """A partition, the id of each of its regions from 0, and what is kept of it."""

    partition: Partition
    ids: np.ndarray
    record: FrameRecord


def _linker_for(image: Image, method: Settings) -> "CellLinker | RegionLinker":
    grid = image.shape_of(SPATIAL), image.voxel_shape
    if not isinstance(method, FOLLOW_CELLS):
        return RegionLinker(*grid)
    from napari_meanshift.tracking.cells import CellLinker

    reach = None if method.max_distance is None else image.in_pixels(method.max_distance)
    return CellLinker(*grid, method.max_gap, reach, method.divisions)


def linking_stage(image: Image, method: Settings, team: Team) -> Stage:
    """Return the stage that turns each Partition into a Linked."""

    def link(linker: "CellLinker | RegionLinker", partition: Partition) -> Linked:
        ids, shapes = linker.link(partition, team)
        parents = {} if isinstance(linker, RegionLinker) else linker.parents
        record = FrameRecord(
            partition.time,
            ids[1:],
            shapes.classes[1:],
            shapes.sizes[1:],
            {id_: parents[id_] for id_ in ids.tolist() if id_ in parents} if parents else {},
            partition.centers,
            partition.resolved,
            partition.counts,
            partition.tree,
            shapes.centroids[1:],
        )
        return Linked(partition, ids, record)

    return Stage(link, _linker_for(image, method))


def labelling_stages(image: Image, method: Settings, team: Team) -> list[Stage]:
    """Return the stages that turn each Frame or Mosaic into a Linked."""
    return [*method_for(method).stages(method, image, team), linking_stage(image, method, team)]


def blank_outputs(image: Image, method: Settings, out: Any = None) -> tuple[Output, Output | None]:
    """Make the labels, or use `out` for them, and the classes if `method` has any."""
    axes = image.label_axes
    classes = Output(image, axes, np.int32) if method_for(method).has_classes else None
    return Output(image, axes, np.int32, out), classes


class Canvas(NamedTuple):
    """The arrays that a run fills."""

    labels: Target
    classes: Target | None

    def paint(self, linked: Linked, team: Team) -> FrameRecord:
        """Write one frame, and pass on its record."""
        partition, ids, record = linked
        runs, values = partition.runs, (ids, partition.classes)
        if isinstance(runs, Runs):
            self._paint(partition.time, None, runs, values)
        else:
            tiles = ((piece, [row[piece.numbers] for row in values]) for piece in runs.pieces)
            list(team.spread(partial(self._paint_piece, partition.time, runs.tiling), tiles))
        return record

    def _paint_piece(
        self, time: int, tiling: Tiling, tile: tuple[Piece, Sequence[np.ndarray]], _: Team
    ) -> None:
        piece, values = tile
        self._paint(time, tiling.box(piece.tile), piece.own_runs, values)

    def _paint(self, time: int, box: Box | None, runs: Runs, values: Sequence[np.ndarray]) -> None:
        for output, row in zip(self, values, strict=True):
            if output is not None:
                with output.frame(time, box) as pixels:
                    paint_runs(*runs, row, pixels.reshape(-1))
