"""The result that `segment` returns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_meanshift.model.image import Image
from napari_meanshift.model.record import FrameRecord
from napari_meanshift.model.settings import Settings

if TYPE_CHECKING:
    import pandas as pd


class Segmentation:
    """Labels, with what is known about them.

    Attributes
    ----------
    labels
        32-bit ids from 1, in the input's shape without its channel axis. 0 is masked. A region
        keeps its id for as long as it lasts, and no other gets it.
    classes
        Each pixel's class number, shaped like `labels`. None for methods without classes.
    image
        The input, with its axes and calibration.

    """

    def __init__(
        self,
        labels: Any,
        classes: Any,
        image: Image,
        settings: Settings,
        records: Sequence[FrameRecord],
    ) -> None:
        self.labels = labels
        self.classes = classes
        self.image = image
        self._given = settings
        self._records = records

    def __repr__(self) -> str:
        """Summarise the result without its pixels."""
        return f"<Segmentation {self.axes} {tuple(self.labels.shape)} by {self.settings!r}>"

    @property
    def axes(self) -> str:
        """The axes of `labels`."""
        return self.image.label_axes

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
        """One row for each frame and label, with its size, centroid and mean values."""
        from napari_meanshift.api.tables import regions_table

        table = regions_table(self._records, self.labels, self.image)
        return table.drop(columns="class") if self.classes is None else table

    @cached_property
    def tracks(self) -> np.ndarray:
        """Rows of id, frame and centroid in pixels, as a napari Tracks layer takes them."""
        columns = ["ZYX".index(axis) for axis in self.axes if axis != "T"]
        rows = np.concatenate(
            [
                np.column_stack((r.ids, np.full(len(r.ids), r.time), r.centroids[:, columns]))
                for r in self._records
            ]
        )
        return rows[np.argsort(rows[:, 0], kind="stable")]

    @cached_property
    def _resolved(self) -> dict[str, list[Any]]:
        names = dict.fromkeys(name for record in self._records for name in record.resolved)
        return {name: [record.resolved.get(name) for record in self._records] for name in names}
