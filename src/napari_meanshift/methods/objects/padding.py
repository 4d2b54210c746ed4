"""Leaves out the blank margin that registering, rotating or padding a frame adds to it."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.moments import PIXEL_VARIANCE
from napari_meanshift.model.frames import AnyFrame, Frame
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.shelf import TiledArray
from napari_meanshift.model.tiling import Box

_LEAST_FIELD = 0.3  # of the plane
_SOLID = 0.98  # the share of the field that must differ from the margin
_RECTANGLE = 12.0  # area over the root of the covariance's determinant; an ellipse has 12.57
_NEARLY = 0.1
_CROPPED = 0.4  # a field that holds this share of the plane's border was cut by it
_BLEND = 2  # pixels that interpolation mixes with the margin
_CORNER = 8  # pixels along a side that must have the corner's value
_PROBES = 16  # rows; cells on a blank background show in so few already


class _Rows(NamedTuple):
    """Where the pixels of each row that are not blank start and end, and how many there are."""

    starts: np.ndarray
    ends: np.ndarray
    counts: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return np.asarray(np.maximum(self.ends - self.starts, 0))

    def is_solid(self, width: int, step: int = 1) -> bool:
        """Tell whether what lies between the margins is large and has few gaps."""
        lengths = self.lengths[::step]
        least = max(_LEAST_FIELD * len(lengths) * width, _SOLID * lengths.sum())
        return bool(self.counts[::step].sum() > least)


class _Scan(NamedTuple):
    """The rows of a plane, and the extremes of each channel where it is not blank."""

    rows: _Rows
    lows: np.ndarray
    highs: np.ndarray


def without_padding(frame: AnyFrame, team: Team) -> AnyFrame:
    """Mask each plane's margin, which would pass for the background of one huge object."""
    if frame.valid is not None:  # masked pixels must influence nothing
        return frame
    depth, height, width = frame.shape
    fields: dict[int, _Rows] = {}
    tried: set[tuple[int, bytes]] = set()
    for corner, (is_blank, fills) in enumerate(_corners(frame)):
        keys = {(z, fills[z].tobytes()) for z in np.flatnonzero(is_blank).tolist()} - tried
        tried |= keys
        planes = {z: fills[z] for z, _ in sorted(keys) if z not in fields}
        for z, scan in _scans(frame, planes, f"margin {corner}", team).items():
            if _is_a_field(scan, width):
                fields[z] = scan.rows
    if not fields:
        return frame
    spans = np.zeros((2, depth, height), np.int32)
    spans[1] = width
    for z, (starts, ends, _) in fields.items():
        spans[0, z] = ndimage.maximum_filter1d(starts + _BLEND * (starts > 0), 2 * _BLEND + 1)
        spans[1, z] = ndimage.minimum_filter1d(ends - _BLEND * (ends < width), 2 * _BLEND + 1)
    if isinstance(frame, Frame):
        return replace(frame, valid=_between(spans, Box.of(frame.shape)))
    valid = frame.new_array("unpadded")
    boxes = map(valid.tiling.box, valid.tiling.tiles)
    tiles = enumerate(spans[:, box.slices[0], box.slices[1]] for box in boxes)
    counts, extremes = zip(
        *team.spread(partial(_mask, frame, valid), tiles, valid.shelf, valid.name), strict=True
    )
    extremes_of_all = np.array((np.min(extremes, axis=0)[0], np.max(extremes, axis=0)[1]))
    return replace(frame, valid=valid, counts=np.array(counts), extremes=extremes_of_all)


def _corners(frame: Frame | Mosaic) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each corner, give the planes in which it is blank, and its value in each plane."""
    depth, height, width = frame.shape
    rows, columns = (np.minimum(np.arange(_CORNER), length - 1) for length in (height, width))
    sides = [
        (y[0] * width + x, y * width + x[0])
        for x in (columns, width - 1 - columns)
        for y in (rows, height - 1 - rows)
    ]
    positions = np.add.outer(np.arange(depth) * height * width, sides)
    values = frame.values_at(positions.ravel()).reshape(*positions.shape, -1)
    is_blank = (values == values[:, :, :1, :1]).all(axis=(3, 4)).any(axis=2)
    return [(is_blank[:, corner], values[:, corner, 0, 0]) for corner in range(len(sides))]


def _scans(
    frame: Frame | Mosaic, fills: dict[int, np.ndarray], name: str, team: Team
) -> dict[int, _Scan]:
    """Compare some planes with their fills."""
    _, height, width = frame.shape
    if isinstance(frame, Frame):
        probes = frame.values[:, :: height // _PROBES + 1]
        return {
            z: _scan(frame.values[z], fill, 0, width)
            for z, fill in fills.items()
            if _scan(probes[z], fill, 0, width).rows.is_solid(width)
        }
    if not fills:
        return {}
    scans: dict[int, _Scan] = {}
    work, tiling = partial(_scan_tile, frame.values, fills), frame.tiling
    for tile, parts in enumerate(team.spread(work, tiling.tiles, frame.shelves.scratch, name)):
        lines = tiling.box(tile).slices[1]
        for z, (own, lows, highs) in parts.items():
            if z not in scans:
                rows = _Rows(*(np.full(height, first, np.int32) for first in (width, 0, 0)))
                scans[z] = _Scan(rows, lows, highs)
            rows, least, most = scans[z]
            for whole, part, join in zip(rows, own, (np.minimum, np.maximum, np.add), strict=True):
                whole[lines] = join(whole[lines], part)
            scans[z] = _Scan(rows, np.minimum(lows, least), np.maximum(highs, most))
    return scans


def _scan_tile(
    values: TiledArray, fills: dict[int, np.ndarray], tile: int, _: Team
) -> dict[int, _Scan]:
    (front, _top, left), width = values.tiling.box(tile).low, values.tiling.shape[2]
    planes = enumerate(values.tile(tile), front)
    return {z: _scan(plane, fills[z], left, width) for z, plane in planes if z in fills}


def _scan(plane: np.ndarray, fill: np.ndarray, left: int, width: int) -> _Scan:
    """Scan the YXC part of a plane that begins at column `left`."""
    channels = np.moveaxis(plane, -1, 0)
    differs = np.zeros(plane.shape[:2], bool)
    for channel, value in zip(channels, fill, strict=True):
        differs |= channel != value
    counts = np.count_nonzero(differs, axis=1)
    starts = np.where(counts, left + differs.argmax(axis=1), width)
    ends = np.where(counts, left + plane.shape[1] - differs[:, ::-1].argmax(axis=1), 0)
    shown = (channel[differs] for channel in channels)
    extremes = [(own.min(), own.max()) if own.size else (np.inf, -np.inf) for own in shown]
    return _Scan(_Rows(starts, ends, counts), *np.array(extremes, np.float64).T)


def _is_a_field(scan: _Scan, width: int) -> bool:
    """Tell a camera's rectangle, whole or cropped, from cells that were cut out."""
    rows, lengths = scan.rows, scan.rows.lengths
    height = len(lengths)
    is_flat = (scan.lows == scan.highs).all() and (rows.counts == lengths).all()
    if is_flat or not (rows.is_solid(width) and rows.is_solid(width, height // _PROBES + 1)):
        return False
    border = lengths[0] + lengths[-1] + (rows.starts == 0).sum() + (rows.ends == width).sum()
    if border > _CROPPED * 2 * (height + width):
        return True
    middles = np.arange(height), (rows.starts + rows.ends - 1) / 2
    covariance = np.cov(middles, bias=True, aweights=lengths)
    covariance += PIXEL_VARIANCE * np.diag((1, np.average(lengths**2.0, weights=lengths)))
    return bool(abs(lengths.sum() / math.sqrt(np.linalg.det(covariance)) - _RECTANGLE) < _NEARLY)


def _between(spans: np.ndarray, box: Box) -> np.ndarray:
    """Mark the pixels of a box from the start to the end of each of its rows."""
    starts, ends = spans[..., np.newaxis]
    columns = np.arange(box.low[2], box.high[2], dtype=np.int32)
    return np.asarray((starts <= columns) & (columns < ends))


def _mask(
    mosaic: Mosaic, valid: TiledArray, rows: tuple[int, np.ndarray], _: Team
) -> tuple[int, np.ndarray]:
    tile, spans = rows
    frame = Frame(
        0, mosaic.values.tile(tile), inside := _between(spans, valid.tiling.box(tile)), None
    )
    valid.put(tile, inside)
    return frame.count_valid, frame.extremes
