"""Writes a .meanshift.tif. The tables wait in scratch files until the last frame is known."""

import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from napari_meanshift.io.documents import to_json
from napari_meanshift.io.errors import ReadError
from napari_meanshift.io.result_format import FRAMES, HEADER, VERSION, describe_run, table_dtypes
from napari_meanshift.io.writers.content import Content, Moment, Regions
from napari_meanshift.io.writers.tiff import strip_encoder, write_ome_strips
from napari_meanshift.methods.intensities import summarize
from napari_meanshift.model.partition import Runs

Columns = tuple[Any, ...]


def write_result(path: Path, content: Content) -> None:
    """Write the labels and everything else that `load` restores."""
    dtypes, strips = table_dtypes(len(content.image.value_names)), strip_encoder(content)
    lineage: dict[int, int] = {}

    def encode(moment: Moment) -> tuple[list[bytes], dict[str, bytes], Regions]:
        regions = moment.labelled()
        tables = {n: _rows(dtypes[n], columns) for n, columns in _tables(moment, content)}
        line = _describe_frame(regions) | {"rows": {n: len(rows) for n, rows in tables.items()}}
        parts = {name: rows.tobytes() for name, rows in tables.items()} | {FRAMES: to_json(line)}
        return strips(moment), parts, regions

    def spooling(frames: Iterable[Any]) -> Iterator[list[bytes]]:
        for encoded, parts, regions in frames:
            for name, part in parts.items():
                spools[name].write(part)
            lineage.update(regions.parents)
            yield encoded

    with ExitStack() as stack:
        spools: dict[str, IO[bytes]] = {
            name: stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
            for name in (FRAMES, *dtypes)
        }
        with closing(content.each(encode)) as frames:
            write_ome_strips(path, content, spooling(frames))
        spools["lineage"].write(np.array(sorted(lineage.items()), dtypes["lineage"]).tobytes())
        with path.open("r+b") as file:
            file.seek(0, 2)
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                with archive.open(HEADER, "w") as member:
                    member.write(to_json(_header(content), indent=2))
                for name, spool in spools.items():
                    _add(archive, name, spool, dtypes.get(name))


def _header(content: Content) -> dict[str, Any]:
    return describe_run(content.image, content.settings, VERSION) | {
        "has_intensities": content.has_intensities,
        "placement": dict(content.placement),
    }


def _describe_frame(regions: Regions) -> dict[str, Any]:
    if (record := regions.record) is None:
        return {}
    run = {"frame": record.time, "resolved": dict(record.resolved), "counts": dict(record.counts)}
    return run | ({} if record.centers is None else {"white": record.centers.white})


def _tables(moment: Moment, content: Content) -> Iterator[tuple[str, Columns]]:
    regions = moment.labelled()
    pieces, count = regions.runs, len(regions.ids)
    if regions.class_pixels is not None:
        runs, values = Runs.of(regions.class_pixels)
        yield "class_runs", (np.diff(runs.ends, prepend=0), values[runs.regions])
    elif regions.classes is not None:
        yield "label_classes", (regions.classes,)
    if (record := regions.record) is not None:
        yield "found", (record.ids, record.classes, record.sizes)
        if record.centers is not None:
            yield "centers", (record.centers.numbers, record.centers.values)
        if record.tree is not None:
            # Any cut is made of whole leaves, so their intensities give those of every cut.
            pieces, count = record.tree.leaves.whole(), record.tree.leaves.highest + 1
            yield "leaf_runs", (np.diff(pieces.ends, prepend=0), pieces.regions)
            yield "merges", (*record.tree.merges.T, record.tree.costs)
    if content.has_intensities:
        try:
            sums = summarize(pieces, count, content.image, moment.time)
        except ReadError:  # edits must not be lost because the input has moved
            warnings.warn("The input cannot be read, so intensities are left empty.", stacklevel=1)
            return
        yield "intensities", tuple(np.moveaxis(sums[1:], -1, 0))


def _rows(dtype: np.dtype[Any], columns: Columns) -> np.ndarray:
    rows = np.empty(len(columns[0]), dtype)
    for name, column in zip(dtype.names or (), columns, strict=True):
        rows[name] = column
    return rows


def _add(archive: ZipFile, name: str, spool: IO[bytes], dtype: np.dtype[Any] | None) -> None:
    member_name = name if dtype is None else f"{name}.npy"
    # Deflating floats takes as long as segmenting, and a bare ZipInfo means none.
    entry = ZipInfo(member_name) if name == "intensities" else member_name
    with archive.open(entry, "w", force_zip64=True) as member:
        if dtype is not None:
            shape = (spool.tell() // dtype.itemsize,)
            header = {"descr": dtype.descr, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
        spool.seek(0)
        shutil.copyfileobj(spool, member)
