"""Reduces a frame's channels to the one signal in which objects are sought."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.sampling import channel_statistics
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image

_HEMATOXYLIN = np.array([0.94, 0.03, 0.03])  # it takes out red light, which eosin lets through
_STRAY_LIGHT = 0.03  # of white


class Signal(NamedTuple):
    """ZYX values, which of them count (None for all), and the smallest step between them."""

    values: np.ndarray
    valid: np.ndarray | None
    quantum: float

    @property
    def offset(self) -> float:
        """A value to count from, since those near zero keep their precision in float32."""
        return float(self.values.flat[0 if self.valid is None else self.valid.argmax()])


def channel_indices(chosen: tuple[int | str, ...] | None, image: Image) -> list[int]:
    """Turn the names or numbers of channels into indices."""
    names = image.value_names
    if chosen is None:
        return list(range(len(names)))
    known = {str(index): index for index in range(len(names))}
    known |= {name: index for index, name in enumerate(names)}
    indices = [c if isinstance(c, int) else known.get(c, -1) for c in chosen]
    for channel, index in zip(chosen, indices, strict=True):
        if not 0 <= index < len(names):
            choices = ", ".join(f'{i} or "{name}"' for i, name in enumerate(names))
            raise ValueError(
                f"The data has no channel {channel!r}. Choose channels from {choices}."
            )
    return sorted(set(indices))


def signal_of(frame: Frame, channels: list[int], sign: int) -> Signal:
    """Average the chosen channels: colours equally, and others each on its own robust scale.

    Dark objects in colour, with a `sign` of -1, are taken for stains, whose logarithms add.
    """
    quantum = float(frame.values.dtype.kind != "f")
    if frame.white is not None and sign < 0:
        weights = _HEMATOXYLIN[channels] / _HEMATOXYLIN[channels].sum()
        with np.errstate(invalid="ignore"):
            light = np.maximum(frame.values[..., channels], 0, dtype=np.float32)
            logs = np.log(light + np.float32(_STRAY_LIGHT * frame.white))
            values = logs @ (weights * frame.white / 2).astype(np.float32)
        return Signal(values, frame.valid, quantum / 2)
    if len(channels) == 1:
        values = np.ascontiguousarray(frame.values[..., channels[0]])
        return Signal(values, frame.valid, quantum)
    weights = np.full(len(channels), 1 / len(channels))
    if frame.white is None:
        statistics = channel_statistics(frame)
        spans = (statistics.high - statistics.low)[channels]
        spans = np.where(spans > 0, spans, (statistics.greatest - statistics.least)[channels])
        if spans.any():
            weights = np.divide(1, spans, out=np.zeros_like(spans), where=spans > 0)
            weights /= weights.sum()
    precision = np.result_type(frame.values.dtype, np.float32).type
    values = np.zeros(frame.values.shape[:3], precision)
    with np.errstate(invalid="ignore"):  # masked pixels may hold anything
        for channel, weight in zip(channels, weights, strict=True):
            values += precision(weight) * frame.values[..., channel]
    return Signal(values, frame.valid, quantum * float(np.linalg.norm(weights)))


def reduced(signal: Signal, lattice: Lattice) -> Signal:
    """Average over the lattice's blocks. Those without valid pixels copy the nearest with some.

    The result counts from the signal's `offset`.
    """
    values, valid, quantum = signal
    quantum /= float(np.prod(lattice.factors))
    offset = signal.offset
    if valid is None:
        return Signal(lattice.means(values, offset), None, quantum)
    sums = lattice.means(np.where(valid, values, values.dtype.type(offset)), offset)
    shares = lattice.means(valid.view(np.uint8))
    empty = shares == 0
    means = sums / np.where(empty, np.float32(1), shares)
    if not empty.any():
        return Signal(means, None, quantum)
    nearest = ndimage.distance_transform_edt(empty, return_distances=False, return_indices=True)
    return Signal(means[tuple(nearest)], ~empty, quantum)
