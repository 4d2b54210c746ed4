"""Reads all of a .meanshift.tif, whose layout is in result_format."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np

from napari_meanshift.io.documents import settings_from
from napari_meanshift.io.errors import damaged
from napari_meanshift.io.formats import open_file
from napari_meanshift.io.lazy import LazyArray, from_blocks
from napari_meanshift.io.limits import check_shape
from napari_meanshift.io.result_format import FRAMES, open_archive, table_dtypes
from napari_meanshift.methods.intensities import AbsentPixels
from napari_meanshift.model.axes import SPATIAL
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Centers, MergeTree, Runs
from napari_meanshift.model.record import FrameRecord
from napari_meanshift.model.settings import Settings

MAX_LOADED_BYTES = 2_000_000_000
Tables = dict[str, np.ndarray]


class SavedResult(NamedTuple):
    """The content of a file. `image` has AbsentPixels."""

    labels: Any
    classes: Any
    image: Image
    settings: Settings
    records: list[FrameRecord]
    lineage: dict[int, int]
    has_intensities: bool
    placement: Mapping[str, Any]


def read_result(path: Path) -> SavedResult:
    """Read a result. Labels past MAX_LOADED_BYTES stay in the file."""
    with open_archive(path) as (archive, header):
        about = header["input"]
        shape = tuple(about["shape"])
        check_shape(path, about["axes"], shape)
        stated = {k: about[k] for k in ("axes", "spacing", "units", "channel_names", "rgb", "name")}
        image = Image(AbsentPixels(shape, lambda time: pixels.measured(time)), **stated)
        lines = [json.loads(line) for line in archive.read(FRAMES).splitlines()]
        tables = dict(_tables(archive, len(image.value_names)))
        frames = list(_by_frame(tables, lines))
        pixels = _Pixels(path, image, frames)
        lineage = dict(tables["lineage"].tolist())
        records = [
            _record(line, rows, lineage, pixels)
            for line, rows in zip(lines, frames, strict=True)
            if "frame" in line
        ]
        if any(record.tree is None for record in records):
            records = [record._replace(tree=None) for record in records]
        return SavedResult(
            *pixels.arrays(),
            image,
            settings_from(path, header) if "method" in header else Settings(),
            records,
            lineage,
            header["has_intensities"],
            header["placement"],
        )


class _Pixels:
    """The labels in a file, and what is stored for their regions."""

    def __init__(self, path: Path, image: Image, frames: list[Tables]) -> None:
        self._path, self._image, self._frames = path, image, frames
        self._shape = image.shape_of(SPATIAL)
        self._stored: LazyArray | None = open_file(path)[0].data
        self._runs: list[Runs] = []
        expected = [size for size in image.shape_of("TZYX") if size > 1]
        if [n for n in self._stored.shape if n > 1] != expected or len(frames) != image.size("T"):
            raise damaged(path, "its labels do not have the shape that it records")

    def arrays(self) -> tuple[Any, Any]:
        """Return the labels and the classes, in the input's order of axes."""
        axes, shape = self._image.label_axes, self._image.shape_of("TZYX")
        has_classes = bool({"label_classes", "class_runs"} & set(self._frames[0]))
        readers = [self._labels, self._classes] if has_classes else [self._labels]
        arrays = []
        for read in readers:
            array = from_blocks(self._path, shape[:1], shape[1:], np.int32, read)
            for axis in "ZT":
                array = array if axis in axes else array.pick("TZ".index(axis), 0)
            order = [axis for axis in "TZYX" if axis in axes]
            arrays.append(array.transposed([order.index(axis) for axis in axes]))
        if sum(array.nbytes for array in arrays) > MAX_LOADED_BYTES:
            return arrays[0], arrays[1] if has_classes else None
        # The loaded labels may be painted on, so keep the saved outlines, and let go of the file.
        self._runs = [self._label_runs(time) for time in range(shape[0])]
        labels, *classes = (np.ascontiguousarray(array) for array in arrays)
        self._stored = None
        return labels, classes[0] if has_classes else None

    def measured(self, time: int) -> tuple[Runs, np.ndarray]:
        """Return a time point's measured pieces, and their sums from piece 0."""
        rows = self._frames[time]
        pieces = self.runs_of(rows["leaf_runs"]) if "leaf_runs" in rows else self._label_runs(time)
        sums = np.full((pieces.regions.max() + 1, len(self._image.value_names), 4), np.nan)
        if "intensities" in rows:
            for place, name in enumerate(("total", "squares", "min", "max")):
                sums[1:, :, place] = rows["intensities"][name]
        return pieces, sums

    def runs_of(self, rows: np.ndarray) -> Runs:
        """Decode runs, and check them, since kernels check no bounds."""
        ends = np.cumsum(rows["length"], dtype=np.int64)
        is_cover = ends[-1] == math.prod(self._shape) and rows["length"].all()
        if not is_cover or rows["value"].min() < 0:
            raise damaged(self._path, "its runs do not cover a frame")
        return Runs(ends.astype(np.uint32), rows["value"].astype(np.uint32))

    def tree_of(self, rows: Tables) -> MergeTree:
        """Decode a merge tree, and check it."""
        leaves, merges = self.runs_of(rows["leaf_runs"]), rows["merges"]
        pairs = np.column_stack((merges["first"], merges["second"]))
        if not pairs.max(initial=0) <= leaves.regions.max() <= len(leaves.ends):
            raise damaged(self._path, "its merge tree names regions that do not exist")
        return MergeTree(leaves, pairs, merges["cost"].copy())

    def _labels(self, time: int) -> np.ndarray:
        assert self._stored is not None
        stored = self._stored
        if len(self._frames) > 1:
            return np.asarray(stored[time].reshape(self._shape))
        return np.asarray(stored).reshape(self._shape)

    def _label_runs(self, time: int) -> Runs:
        return self._runs[time] if self._runs else Runs.of(self._labels(time))[0]

    def _classes(self, time: int) -> np.ndarray:
        rows = self._frames[time]
        if "class_runs" in rows:
            ends, values = self.runs_of(rows["class_runs"])
        else:
            ends, regions = self._label_runs(time)
            values = rows["label_classes"]["class"][regions]
        return np.repeat(values, np.diff(ends, prepend=0)).reshape(self._shape)


def _tables(archive: ZipFile, channels: int) -> Iterator[tuple[str, np.ndarray]]:
    for name in table_dtypes(channels):
        with archive.open(f"{name}.npy") as member:
            np.lib.format.read_magic(member)
            _, _, dtype = np.lib.format.read_array_header_1_0(member)
            # Sized by the bytes that are there, not by the header. Objects are refused.
            yield name, np.frombuffer(member.read(), dtype)


def _by_frame(tables: Tables, lines: list[dict[str, Any]]) -> Iterator[Tables]:
    starts: Counter[str] = Counter()
    for line in lines:
        counts = {name: count for name, count in line["rows"].items() if name in tables}
        yield {name: tables[name][starts[name] :][:count] for name, count in counts.items()}
        starts.update(counts)


def _record(
    line: dict[str, Any], rows: Tables, lineage: dict[int, int], pixels: _Pixels
) -> FrameRecord:
    found, centers = rows["found"], rows.get("centers")
    return FrameRecord(
        line["frame"],
        found["label"].copy(),
        found["class"].copy(),
        found["pixels"].astype(np.float64),
        {id_: lineage[id_] for id_ in found["label"].tolist() if id_ in lineage},
        None if centers is None else Centers(centers["class"], centers["value"], line["white"]),
        {k: tuple(v) if isinstance(v, list) else v for k, v in line["resolved"].items()},
        line["counts"],
        pixels.tree_of(rows) if "merges" in rows else None,
    )
