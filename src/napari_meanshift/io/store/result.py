"""A finished store as lazy arrays in the input's order of axes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import dask.array as da
import numpy as np

from napari_meanshift.io.store.complete import open_complete
from napari_meanshift.io.store.folder import KEY
from napari_meanshift.io.store.pyramid import count_levels
from napari_meanshift.io.store.records import StoredRecords
from napari_meanshift.model.image import Image
from napari_meanshift.model.record import FrameRecord
from napari_meanshift.model.tiling import triple


def stored_axes(axes: str) -> str:
    """Put axes in the order that OME-Zarr asks for."""
    return "".join(axis for axis in "TCZYX" if axis in axes)


class StoredResult(NamedTuple):
    """The store at `path`, which was made from `image` and has those of its `axes`."""

    path: Path
    image: Image
    axes: str

    def levels(self) -> list[Any]:
        """Open the levels, finest first, as Dask arrays. Unlike Zarr's, those have operators."""
        order = [stored_axes(self.axes).index(axis) for axis in self.axes]
        arrays = (open_complete(self.path, str(level)) for level in range(count_levels(self.image)))
        # Dask would name them by their paths, and napari's cache would show what was there before.
        return [da.from_zarr(own, name=f"store-{uuid4().hex}").transpose(order) for own in arrays]

    def records(self) -> StoredRecords:
        """Open the frames' records."""
        frames, shape = range(self.image.size("T")), triple(self.image.shape_of("ZYX"))
        return StoredRecords(self.path / KEY, frames, shape)

    def classes_of(self, labels: Any) -> Any:
        """Give each pixel of a level its region's class, when it is read."""
        return labels.map_blocks(
            _classes,
            _Lookup(self.records(), self.axes),
            meta=np.empty((0,) * labels.ndim, np.int32),
        )


class _Lookup:
    """Keeps Dask from reading all records to see what they are."""

    def __init__(self, records: Sequence[FrameRecord], axes: str) -> None:
        self.records, self.axes = records, axes


def _classes(labels: np.ndarray, lookup: _Lookup, block_id: tuple[int, ...] = ()) -> np.ndarray:
    record = lookup.records[block_id[lookup.axes.index("T")] if "T" in lookup.axes else 0]
    ids, classes = np.append(0, record.ids), np.append(0, record.classes).astype(np.int32)
    order = np.argsort(ids)
    return np.asarray(classes[order].take(np.searchsorted(ids[order], labels), mode="clip"))
