"""The parts of a frame that its diameter and polarity are estimated from.

A large frame is halved until it fits a window. Each size answers for a range of diameters, with
the window in which it shows most detail.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_meanshift.execution.team import Team
from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.objects.finder import Search
from napari_meanshift.methods.objects.patches import Shrinking, first_pixel
from napari_meanshift.methods.objects.signal import Blend, Signal, averaged
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.tiling import Box, Tiling, Triple, triple

SAMPLE_PIXELS = 1 << 18

_WINDOW = 1 << 20  # pixels, and twice as many in a volume; a frame of two windows is taken whole
_OBJECTS_ACROSS = 4  # a window, at least
_WIDEST = 64  # pixels; the next size shows wider objects well enough, and more of them
_ATTEMPTS = 3
_SURROUNDINGS = 9  # pixels across; detail is the difference from their mean
_CELL = 64  # pixels, over which detail is averaged
_QUIET, _BUSY = 0.1, 2.0  # detail counts from this multiple of that quantile, which is noise


@dataclass(frozen=True)
class View:
    """A window on a frame.

    Attributes
    ----------
    signals
        Its signal for each sign.
    voxel_shape, factors
        The sides of its voxels, as multiples of that along X and in the frame's voxels.
    diameters
        The range that it answers for, in the frame's pixels.
    share
        How much of the frame's detail it holds, together with the windows tried before it.

    """

    signals: dict[int, Signal]
    voxel_shape: tuple[float, float, float]
    factors: Triple = (1, 1, 1)
    diameters: tuple[float, float] = (0, math.inf)
    share: float = 1.0

    @property
    def scale(self) -> int:
        """The frame's pixels along X in one of its own."""
        return self.factors[2]

    @cached_property
    def sample(self) -> "View":
        """Its busiest part, of about SAMPLE_PIXELS."""
        signal = next(iter(self.signals.values()))
        shape = triple(signal.values.shape)
        detail, cell = _detail(averaged(signal, Lattice.over(shape, (1, 1, 1), 1), signal.offset))
        window = np.array(Tiling.fitting(shape, self.voxel_shape, SAMPLE_PIXELS).sides)
        box, cells = _busiest(detail, cell, window, shape)
        signals = {sign: _Whole(own).read(box) for sign, own in self.signals.items()}
        return replace(self, signals=signals, share=self.share * detail[cells].sum() / detail.sum())

    def narrowed(self, search: Search) -> Search:
        """Turn the search of the frame into that of the window."""
        shape = triple(next(iter(self.signals.values())).values.shape)
        noise = search.noise and search.noise / math.sqrt(math.prod(self.factors))
        return search._replace(shape=shape, voxel_shape=self.voxel_shape, noise=noise)


class _Whole(NamedTuple):
    """A signal in memory."""

    signal: Signal

    def read(self, box: Box) -> Signal:
        values, valid, quantum = self.signal
        valid = None if valid is None else np.ascontiguousarray(valid[box.slices])
        return Signal(np.ascontiguousarray(values[box.slices]), valid, quantum)

    def shrunk(self, lattice: Lattice, _name: str, _team: Team) -> "_Whole":
        return _Whole(averaged(self.signal, lattice, self.signal.offset))


class _Tiled(NamedTuple):
    """A signal in tiles."""

    mosaic: Mosaic
    blend: Blend

    def read(self, box: Box) -> Signal:
        return self.blend.signal(self.mosaic.read(box))

    def shrunk(self, lattice: Lattice, name: str, team: Team) -> "_Tiled":
        offset = first_pixel(self.mosaic, self.blend).offset
        shrinking = Shrinking(self.mosaic, lattice, self.blend, offset)
        return _Tiled(shrinking.shelved(name, team), Blend())


class _Size(NamedTuple):
    """A frame in blocks of some `factors`. Signs with the same blend share its source."""

    blends: dict[int, Blend]
    sources: dict[Blend, _Whole | _Tiled]
    quanta: dict[Blend, float]
    shape: Triple
    factors: Triple = (1, 1, 1)

    @classmethod
    def of(cls, frame: Frame | Mosaic, blends: dict[int, Blend]) -> "_Size":
        sources = {
            blend: _Whole(blend.signal(frame)) if isinstance(frame, Frame) else _Tiled(frame, blend)
            for blend in dict.fromkeys(blends.values())
        }
        quanta = {blend: own.read(Box.of((1, 1, 1))).quantum for blend, own in sources.items()}
        return cls(blends, sources, quanta, frame.shape)

    def read(self, box: Box) -> dict[int, Signal]:
        gain = 1 / math.sqrt(math.prod(self.factors))
        signals = {
            blend: source.read(box)._replace(quantum=self.quanta[blend] * gain)
            for blend, source in self.sources.items()
        }
        return {sign: signals[blend] for sign, blend in self.blends.items()}

    def shrunk(self, lattice: Lattice, team: Team) -> "_Size":
        factors = triple(np.multiply(self.factors, lattice.factors))
        sources = {
            blend: source.shrunk(lattice, f"view {number} by {math.prod(factors)}", team)
            for number, (blend, source) in enumerate(self.sources.items())
        }
        return self._replace(sources=sources, shape=lattice.shape, factors=factors)


def views_of(
    frame: Frame | Mosaic, search: Search, signs: tuple[int, ...], team: Team
) -> Iterator[list[View]]:
    """Yield views for all diameters, and then others for as long as the frame has more to show."""
    full = _Size.of(frame, {sign: search.blend(frame, sign) for sign in signs})
    pixels = _WINDOW * min(frame.shape[0], 2)
    if math.prod(frame.shape) > 2 * pixels:
        yield from _windows(full, np.array(search.voxel_shape), pixels, team)
    else:
        yield [View(full.read(Box.of(frame.shape)), search.voxel_shape)]


def _windows(full: _Size, voxel: np.ndarray, pixels: int, team: Team) -> Iterator[list[View]]:
    sizes, side = [full], 1
    while math.prod((last := sizes[-1]).shape) > pixels:
        side *= 2
        lattice = Lattice.over(last.shape, tuple(voxel * last.factors / side), 1)
        if lattice.shape != last.shape:
            sizes.append(last.shrunk(lattice, team))

    overview = last.read(Box.of(last.shape))
    detail, cell = _detail(next(iter(overview.values())))
    unseen = [detail.copy() for _ in sizes]
    for _ in range(_ATTEMPTS):
        views, least = [], 0.0
        for size, left in zip(sizes, unseen, strict=True):
            if size is last:
                left[...] = detail
            if not left.any():
                return
            sides = voxel * size.factors
            window = np.array(Tiling.fitting(size.shape, tuple(sides), pixels).sides)
            box, cells = _busiest(left, cell * last.factors / size.factors, window, size.shape)
            left[cells] = 0
            share = float((detail - left).sum() / detail.sum())
            extent = np.min(window * sides, where=window < size.shape, initial=np.inf)
            signals = overview if size is last else size.read(box)
            z, y, x = (sides / sides[2]).tolist()
            widest = math.inf if size is last else _WIDEST * size.factors[2]
            most = min(float(extent / _OBJECTS_ACROSS), widest)
            if all(own.valid is None or own.valid.any() for own in signals.values()):
                views.append(View(signals, (z, y, x), size.factors, (least, most), share))
                least = most
        yield views


def _detail(signal: Signal) -> tuple[np.ndarray, np.ndarray]:
    """Weigh cells of an overview by how much they show beyond noise. Also give a cell's sides."""
    values, valid, _ = signal
    sides = np.minimum(values.shape, _SURROUNDINGS)
    around = ndimage.uniform_filter(values, sides)
    if valid is not None:  # blocks without valid pixels are 0
        around /= np.maximum(ndimage.uniform_filter(valid.astype(np.float32), sides), 1e-6)
    side = _CELL ** (1 / max(int((sides > 1).sum()), 1))
    cells = Lattice.over(values.shape, (1 / side,) * 3, 1)
    detail, counted, _ = averaged(Signal(np.abs(values - around), valid, 0.0), cells, 0.0)
    if detail.any():
        # Roots, so that a field of dim cells outweighs a speck of dirt.
        detail = np.sqrt(np.maximum(detail - _BUSY * np.quantile(detail[detail > 0], _QUIET), 0))
    # Where nothing stands out, any valid place will do.
    least = 1e-3 * (detail.mean() or 1) * (1 if counted is None else counted)
    return (detail + least).astype(np.float64), np.array(cells.factors)


def _busiest(
    detail: np.ndarray, cell: np.ndarray, window: np.ndarray, shape: Triple
) -> tuple[Box, tuple[slice, ...]]:
    """Centre a window on the most detail. Return its pixels, and the cells that it meets."""
    span = np.maximum(window // cell // 2, 1).astype(int) | 1
    nearby = ndimage.uniform_filter(detail, span, mode="constant")
    nearby = ndimage.uniform_filter(nearby, span, mode="constant") * (detail > 0)
    center = (np.array(np.unravel_index(nearby.argmax(), detail.shape)) + 0.5) * cell
    low = np.clip(center - window / 2, 0, shape - window).astype(int)
    cells = Box(
        triple((low // cell).astype(int)), triple(np.ceil((low + window) / cell).astype(int))
    )
    return Box(triple(low), triple(low + window)), cells.slices
