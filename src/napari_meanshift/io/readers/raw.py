"""Boxes of an array that lies in a file as it would in memory."""

import math
from typing import Any

import numpy as np

from napari_meanshift.io.lazy import Key, ranges_of, shape_of

_WORTH_SKIPPING_BYTES = 16_384
_MOST_SPARE_BYTES = 16_000_000


def read_raw(file: Any, offset: int, shape: tuple[int, ...], dtype: Any, key: Key) -> np.ndarray:
    """Read `key` of the array at `offset`. A memory map would stay resident as it is read."""
    ranges = ranges_of(key, shape)
    box = np.empty([len(indices) for indices in ranges], dtype)
    _fill(box, file, offset, shape, ranges)
    return box.reshape(shape_of(key, shape))


def _fill(
    box: np.ndarray, file: Any, offset: int, shape: tuple[int, ...], ranges: list[range]
) -> None:
    outer, stride = ranges[0], math.prod(shape[1:]) * box.itemsize
    span, start = outer[-1] + 1 - outer[0], offset + outer[0] * stride
    spare = span * stride - box.nbytes
    if not spare:
        _read_into(box, file, start)
    elif len(shape) == 1 or spare <= min(len(outer) * _WORTH_SKIPPING_BYTES, _MOST_SPARE_BYTES):
        _read_into(band := np.empty((span, *shape[1:]), box.dtype), file, start)
        box[...] = band[
            (np.s_[:: outer.step], *(np.s_[r.start : r.stop : r.step] for r in ranges[1:]))
        ]
    else:
        for part, index in zip(box, outer, strict=True):
            _fill(part, file, offset + index * stride, shape[1:], ranges[1:])


def _read_into(array: np.ndarray, file: Any, offset: int) -> None:
    file.seek(offset)
    if file.readinto(array.reshape(-1).view(np.uint8)) < array.nbytes:
        raise EOFError("it ends before its pixels do")
