"""Reduces a frame's channels to the one signal in which objects are sought."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.sampling import channel_statistics
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.mosaic import Mosaic

TEXTURE = 0  # the sign of objects that are neither bright (1) nor dark (-1), but rough

_HEMATOXYLIN = np.array([0.94, 0.03, 0.03])  # it takes out red light, which eosin lets through
_STRAY_LIGHT = 0.03  # of white
_EASY_EXPONENT = 32  # float32 copes with spans from two to the minus this to two to this
_WHOLE_BLOCK = 0.9999  # the share of valid pixels, which rounding keeps from 1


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


def scale_of(frame: Frame | Mosaic, channels: list[int]) -> float | None:
    """Choose a power of two that lets float32 hold the signal's squares, unless it is flat."""
    least, greatest = frame.extremes[:, channels] / 2
    if not (spans := (greatest - least)[greatest > least]).size:
        return None
    exponent = max(math.frexp(spans.min())[1], -1000)
    return 1.0 if frame.white is not None or abs(exponent) < _EASY_EXPONENT else 2.0**-exponent


class Blend(NamedTuple):
    """How channels add up to the signal. With `stray_light`, their logarithms do."""

    channels: tuple[int, ...] = (0,)
    weights: tuple[float, ...] = (1.0,)
    stray_light: float | None = None

    @classmethod
    def of(cls, frame: Frame | Mosaic, channels: list[int], sign: int, scale: float) -> "Blend":
        """Average the chosen channels: colours equally, and others each on its own robust scale.

        Dark objects in colour, with a `sign` of -1, are taken for stains. See `scale_of`.
        """
        if frame.white is not None and sign < 0:
            weights = _HEMATOXYLIN[channels] / _HEMATOXYLIN[channels].sum() * frame.white / 2
            return cls(tuple(channels), tuple(weights.tolist()), _STRAY_LIGHT * frame.white)
        weights = np.full(len(channels), 1 / len(channels))
        if frame.white is None and len(channels) > 1:
            statistics = channel_statistics(frame)
            spans = (statistics.high - statistics.low)[channels]
            spans = np.where(spans > 0, spans, (statistics.greatest - statistics.least)[channels])
            if spans.any():
                weights = np.divide(1, spans, out=np.zeros_like(spans), where=spans > 0)
                weights /= weights.sum()
        return cls(tuple(channels), tuple((weights * scale).tolist()))

    def signal(self, frame: Frame) -> Signal:
        """Blend a frame, or any box of one."""
        quantum, is_stain = float(frame.values.dtype.kind != "f"), self.stray_light is not None
        if self.weights == (1.0,) and not is_stain:
            values = np.ascontiguousarray(frame.values[..., self.channels[0]])
            return Signal(values, frame.valid, quantum)
        is_single = all(abs(math.frexp(weight)[1]) < _EASY_EXPONENT for weight in self.weights)
        precision = np.result_type(frame.values.dtype, np.float32 if is_single else np.float64)
        values = np.zeros(frame.shape, precision)
        with np.errstate(invalid="ignore", over="ignore"):  # masked pixels may hold anything
            for channel, weight in zip(self.channels, self.weights, strict=True):
                term = frame.values[..., channel].astype(precision)
                if self.stray_light is not None:
                    np.maximum(term, 0, out=term)
                    np.log(np.add(term, self.stray_light, out=term), out=term)
                values += np.multiply(term, weight, out=term)
        return Signal(
            values, frame.valid, quantum * (0.5 if is_stain else math.hypot(*self.weights))
        )


def averaged(signal: Signal, lattice: Lattice, offset: float) -> Signal:
    """Average the valid pixels of each block, less `offset`. Blocks without any are 0."""
    values, valid, quantum = signal
    quantum /= math.prod(lattice.factors)
    if valid is None:
        return Signal(lattice.means(values, offset), None, quantum)
    means = lattice.means(np.where(valid, values, values.dtype.type(offset)), offset)
    shares = lattice.means(valid.view(np.uint8))
    counted = shares > 0
    np.divide(means, shares, out=means, where=counted & (shares < _WHOLE_BLOCK))
    return Signal(means, None if counted.all() else counted, quantum)


def brightened(signal: Signal, lattice: Lattice, offset: float, sign: int) -> Signal:
    """Give blocks in which objects are bright: the means times `sign`, or the TEXTURE.

    That is how far a block's pixels lie from their mean, so a tile needs no halo for it.
    """
    blocks = averaged(signal, lattice, offset)
    if sign != TEXTURE:
        return blocks if sign > 0 else blocks._replace(values=-blocks.values)
    means = blocks.values
    for axis, (factor, length) in enumerate(zip(lattice.factors, signal.values.shape, strict=True)):
        means = means.take(np.arange(length) // factor, axis)
    with np.errstate(invalid="ignore", over="ignore"):  # masked pixels may hold anything
        gaps = np.abs((signal.values - offset).astype(np.float32) - means)
    return averaged(signal._replace(values=gaps), lattice, 0.0)


def filled(signal: Signal) -> Signal:
    """Give each pixel that is not valid the value of the nearest that is."""
    values, valid, _ = signal
    if valid is None or not valid.any():
        return signal
    nearest = ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True)
    return signal._replace(values=values[tuple(nearest)])


def reduced(signal: Signal, lattice: Lattice) -> Signal:
    """Average over the lattice's blocks, leaving no gaps, and counting from the `offset`."""
    return filled(averaged(signal, lattice, signal.offset))
