"""A TIFF's pixels, of which only the rows, strips or tiles that an index touches are read."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import TiffFile

from napari_meanshift.io.lazy import (
    Key,
    LazyArray,
    Shared,
    from_blocks,
    from_boxes,
    ranges_of,
    shape_of,
)
from napari_meanshift.io.limits import check_piece
from napari_meanshift.io.pieces import part_of_piece, version_of
from napari_meanshift.io.readers import tiff_checks
from napari_meanshift.io.readers.raw import read_raw


@contextmanager
def unlogged() -> Iterator[None]:
    """Hold back tifffile's complaints in this thread: those that matter become one error."""
    thread, logger = threading.get_ident(), logging.getLogger("tifffile")

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        logger.removeFilter(is_from_elsewhere)


def level_pixels(path: Path, shared: Shared[TiffFile], stored: Any) -> LazyArray:
    """Make an array of one level of a series."""
    layout, shape = stored.keyframe, tuple(stored.shape)
    dtype = layout.dtype.newbyteorder(layout.parent.byteorder)
    if (start := stored.dataoffset) is not None and not stored.is_multifile:

        def read_run(key: Key) -> Any:
            # ImageJ lists only the first page of a file past 4 GB.
            with shared as tiff:
                return read_raw(tiff.filehandle, start, shape, dtype, key)

        return LazyArray(path, shape, dtype, read_run)

    # A block is the fewest last axes that hold whole pages, which is nearly always one page.
    split = max(s for s in range(len(shape)) if math.prod(shape[s:]) % layout.size == 0)
    grid, block, pages = shape[:split], shape[split:], _Pages(path, shared, stored)
    if [n for n in block if n > 1] != [n for n in layout.shaped if n > 1]:
        count = math.prod(block) // layout.size

        def read_pages(number: int) -> Any:
            return np.stack([pages.whole(number * count + i) for i in range(count)]).reshape(block)

        return from_blocks(path, grid, block, dtype, read_pages)

    def read_box(number: int, key: Key) -> Any:
        wanted = (r for r, size in zip(ranges_of(key, block), block, strict=True) if size > 1)
        ranges = [next(wanted) if size > 1 else range(1) for size in layout.shaped]
        return pages.box(number, ranges).reshape(shape_of(key, block))

    if not layout.is_final:
        check_piece(path, layout.chunks, dtype.itemsize)
    return from_boxes(path, grid, block, dtype, read_box)


class _Pages:
    """The pages of a level, with tifffile's five axes: planar samples, Z, Y, X and samples."""

    def __init__(self, path: Path, shared: Shared[TiffFile], stored: Any) -> None:
        self._path, self._shared, self._stored = path, shared, stored
        self._layout = layout = stored.keyframe
        self._version = version_of(path), layout.offset
        strip = (layout.rowsperstrip, layout.imagewidth)
        plane = (layout.tilelength, layout.tilewidth) if layout.is_tiled else strip
        self._sides = (1, layout.tiledepth, *plane, layout.shaped[-1])

    def whole(self, index: int) -> Any:
        with self._opened(index) as page:
            tiff_checks.check_page(self._path, page, index)
            return page.asarray(maxworkers=1)

    def box(self, index: int, ranges: list[range]) -> Any:
        layout, sizes = self._layout, [len(indices) for indices in ranges]
        if math.prod(sizes) == layout.size:
            return self.whole(index)
        with self._opened(index) as page:
            tiff_checks.check_layout(self._path, page, index)
            if layout.is_final and _is_in_one_run(page):
                key = tuple(slice(r.start, r.stop, r.step) for r in ranges)
                dtype = layout.dtype.newbyteorder(page.parent.byteorder)
                return read_raw(
                    page.parent.filehandle, page.dataoffsets[0], layout.shaped, dtype, key
                )
        box = np.empty(sizes, layout.dtype)
        for cuts in product(*map(_cuts, ranges, self._sides)):
            cell, inside_box, inside_segment = zip(*cuts, strict=True)
            decode = partial(self._segment, index, page, cell)
            box[inside_box] = part_of_piece((self._version, index, cell), decode, inside_segment)
        return box

    def _segment(self, index: int, page: Any, cell: tuple[int, ...]) -> Any:
        """Decode a strip or a tile, less its padding. Only the reading holds up other threads."""
        layout, number, shape = self._layout, 0, []
        for place, side, size in zip(cell, self._sides, layout.shaped, strict=True):
            number = number * -(-size // side) + place
            shape.append(min(side, size - place * side))
        offset, length = page.dataoffsets[number], page.databytecounts[number]
        if not (offset and length):
            return np.full(shape, layout.nodata, layout.dtype)
        with self._shared, _open(page.parent.filehandle) as file:
            tiff_checks.check_end(self._path, file, offset + length, index)
            file.seek(offset)
            content, decode = file.read(length), layout.decode
        pixels, _, _ = decode(
            content, number, jpegtables=page.jpegtables, jpegheader=layout.jpegheader
        )
        return pixels[np.newaxis][tuple(map(slice, shape))]

    @contextmanager
    def _opened(self, index: int) -> Iterator[Any]:
        with self._shared, unlogged():
            page = self._stored[index]
            with _open(page.parent.filehandle):
                yield page


@contextmanager
def _open(file: Any) -> Iterator[Any]:
    is_sibling = file.closed  # tifffile closes the other files of a multi-file OME-TIFF
    if is_sibling:
        file.open()
    try:
        yield file
    finally:
        if is_sibling:
            file.close()


def _is_in_one_run(page: Any) -> bool:
    offsets, lengths = np.array(page.dataoffsets), np.array(page.databytecounts)
    return bool(offsets[0] and (offsets[:-1] + lengths[:-1] == offsets[1:]).all())


def _cuts(indices: range, side: int) -> Iterator[tuple[int, slice, slice]]:
    """Give each segment along an axis that holds some `indices`, and their place in both."""
    done = 0
    for cell, members in groupby(indices, lambda index: index // side):
        inside = [index - cell * side for index in members]
        yield cell, slice(done, done + len(inside)), slice(inside[0], inside[-1] + 1, indices.step)
        done += len(inside)
