"""The result that `segment` returns."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.labelling import Canvas, Linked, blank_outputs, linking_stage
from napari_meanshift.api.measurements import measure_tracks, recorded_tracks
from napari_meanshift.api.outputs import is_path
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.regions.hierarchy import cut_partition
from napari_meanshift.model.excerpts import image_part, part_of
from napari_meanshift.model.image import Image
from napari_meanshift.model.record import FrameRecord
from napari_meanshift.model.settings import FOLLOW_CELLS, Regions, Settings, Tracking

if TYPE_CHECKING:
    import pandas as pd


class Segmentation:
    """Labels, with what is known about them.

    Attributes
    ----------
    labels
        32-bit ids from 1, in the input's shape without its channel axis. 0 is masked or background.
        A region keeps its id for as long as it lasts, and no other gets it.
    classes
        Each pixel's class number, shaped like `labels`. None for methods without classes.
    image
        The input, with its axes and calibration.
    lineage
        The mother's id for each daughter's id, which is also the graph of a napari Tracks layer.
    has_intensities
        False where `image` holds only the labels that were tracked.
    coarser_levels
        For a result in a store, the labels halved along Y and X again and again.
    store
        The path of that store, whose labels are read-only. Otherwise None.

    """

    def __init__(
        self,
        labels: Any,
        classes: Any,
        image: Image,
        settings: Settings,
        records: Sequence[FrameRecord] = (),
        lineage: Mapping[int, int] | None = None,
    ) -> None:
        self.labels = labels
        self.classes = classes
        self.image = image
        self.lineage = dict(lineage or {})
        self.has_intensities = not isinstance(settings, Tracking)
        self.coarser_levels: list[Any] = []
        self.store: Path | None = None
        self._given = settings
        self._records = records

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,  # noqa: A002
        overwrite: bool = True,
        progress: Progress | None = None,
    ) -> Path:
        """Write the result as it is now, with any edits to `labels`, and return the path.

        Parameters
        ----------
        path
            Its ending chooses the format. ``.meanshift.tif`` keeps everything, for `load`. The
            others are ``.ome.tif``, ``.ome.zarr``, ``.tif``, ``.imagej.tif``, ``.csv``,
            ``.tracks.csv``, ``.mp4`` and ``.png``.
        format
            Or its name, such as "ctc" for a folder of the Cell Tracking Challenge.
        overwrite
            Whether to replace what is at `path`. The input is never replaced.
        progress
            As for `segment`.

        Raises
        ------
        WriteError
            If an id does not fit the format, or the path cannot be written. Whatever was at
            `path` is then still there, as it is after any other failure.

        """
        from napari_meanshift.api.contents import content_of_result
        from napari_meanshift.api.saving import write

        return write(content_of_result(self, progress), path, format, overwrite)

    def __repr__(self) -> str:
        """Summarise the result without its pixels."""
        return f"<Segmentation {self.axes} {tuple(self.labels.shape)} by {self.settings!r}>"

    @property
    def axes(self) -> str:
        """The axes of `labels`."""
        return self.image.label_axes

    @property
    def pyramid(self) -> list[Any]:
        """The labels and then their `coarser_levels`, as a multiscale layer takes them."""
        return [self.labels, *self.coarser_levels]

    @property
    def given(self) -> Settings:
        """The settings as they were asked for, with automatic ones unset."""
        return self._given

    @property
    def records(self) -> Sequence[FrameRecord]:
        """What the run found in each frame. Editing `labels` does not change it."""
        return self._records

    @cached_property
    def settings(self) -> Settings:
        """Settings that repeat the run. Automatic ones that never varied are filled in."""
        seen = {name: set(values) - {None} for name, values in self._resolved.items()}
        constant = {name: values.pop() for name, values in seen.items() if len(values) == 1}
        return self._given.model_copy(update=constant)

    @cached_property
    def stats(self) -> Mapping[str, Any]:
        """What each automatic setting came to in each frame, and the work done."""
        counts: Counter[str] = Counter()
        for record in self._records:
            counts.update(record.counts)
        stats: dict[str, Any] = dict(self._resolved)
        if self.classes is not None:
            stats["iterations_per_center"] = counts["iterations"] / max(counts["centers"], 1)
        return stats

    @cached_property
    def centers(self) -> "pd.DataFrame | None":
        """One row for each frame and class, with its pixels and its centre in the input's units."""
        from napari_meanshift.api.tables import centers_table

        return None if self.classes is None else centers_table(self._records, self.image)

    @cached_property
    def table(self) -> "pd.DataFrame":
        """One row for each frame and label, measured from `labels` when first asked for."""
        from napari_meanshift.api.tables import regions_table

        return regions_table(
            self.labels,
            self.image,
            classes=self.classes,
            lineage=self.lineage if isinstance(self._given, FOLLOW_CELLS) else None,
            intensities=self.has_intensities,
            first_frame=self.first_frame,
        )

    @cached_property
    def tracks(self) -> np.ndarray:
        """Rows of id, frame and centroid in pixels, as a napari Tracks layer takes them."""
        if self.store is not None:
            return recorded_tracks(self._records, self.image)
        return measure_tracks(self.labels, self.image, self.first_frame)

    def forget_measurements(self) -> None:
        """Have `table` and `tracks` measured anew. Call it after changing `labels` in place."""
        for name in ("table", "tracks"):
            vars(self).pop(name, None)

    def part(self, start: int, stop: int) -> "Segmentation":
        """Give the frames ``labels[start:stop]`` as a result that shares their pixels."""
        box = {"T": slice(start, stop)}
        labels, classes = (
            None if array is None else part_of(array, self.axes, box)
            for array in (self.labels, self.classes)
        )
        records = self._records[start:stop]
        part = Segmentation(
            labels, classes, image_part(self.image, box), self._given, records, self.lineage
        )
        part.has_intensities, part.store = self.has_intensities, self.store
        return part

    def cut(
        self,
        n_regions: int | None = None,
        *,
        threshold: float | None = None,
        out: Any = None,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> "Segmentation":
        """Give another level of a Regions hierarchy, without filtering again.

        Parameters
        ----------
        n_regions
            How many regions each frame has. There are never more than the finest level has, and
            parts that a mask separates stay apart.
        threshold
            Or the merge cost to cut at. The default cut is at 1, and higher gives fewer regions.
        out, overwrite, progress
            As for `segment`.

        Returns
        -------
        Segmentation
            The same as a new run with that setting would give.

        """
        records = self._records
        if not (records and records[0].tree and isinstance(self._given, Regions)):
            raise ValueError(
                'Only a result of ms.Regions(grouping="hierarchy") can be cut, and not one that '
                "was edited and then saved."
            )
        given = self._given.model_dump() | {"n_regions": n_regions, "threshold": threshold}
        image, settings = self.image, Regions.model_validate(given)

        def linked(team: Team) -> Iterator[Linked]:
            link = linking_stage(image, settings, team)
            for index, record in enumerate(records):
                if progress:
                    progress(index, len(records))
                assert record.tree is not None
                yield link.apply(cut_partition(index, record.tree, settings, record.resolved))

        first = self.first_frame
        with Team(None, image, frames=1) as team:
            if is_path(out):
                from napari_meanshift.api.stored import StoredRun
                from napari_meanshift.api.stored_labels import store_linked

                run = StoredRun(out, overwrite, image, None, first, settings, True, None)
                return store_linked(linked(team), run, team)
            labels, _ = blank_outputs(image, settings, out)
            painted = (Canvas(labels, None).paint(frame, team) for frame in linked(team))
            cut = [record._replace(time=first + record.time) for record in painted]
        return Segmentation(labels.array, None, image, settings, cut)

    @property
    def first_frame(self) -> int:
        """The number, in the input, of the first frame of `labels`."""
        return self._records[0].time if self._records else 0

    @cached_property
    def _resolved(self) -> dict[str, list[Any]]:
        each = [record.resolved for record in self._records]
        names = dict.fromkeys(name for resolved in each for name in resolved)
        return {name: [resolved.get(name) for resolved in each] for name in names}
