"""Parts and stacks of arrays that stay unread until they are indexed."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


class _View:
    """Takes integers and rising slices as indices, and gives NumPy arrays."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.shape, self.ndim, self.dtype = shape, len(shape), np.dtype(dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        parts = key if isinstance(key, tuple) else (key,)
        return self._read((*parts, *[slice(None)] * (self.ndim - len(parts))))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[()], dtype)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        raise NotImplementedError


class Cropped(_View):
    """A box of the array `whole`."""

    def __init__(self, array: Any, box: Sequence[slice]) -> None:
        self.whole = array
        self._ranges = [range(size)[part] for size, part in zip(array.shape, box, strict=True)]
        super().__init__(tuple(map(len, self._ranges)), array.dtype)
        self.chunks = chunk_shape(array)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        parts = (indices[part] for indices, part in zip(self._ranges, key, strict=True))
        stored = (slice(p.start, p.stop, p.step) if isinstance(p, range) else p for p in parts)
        pixels: np.ndarray = np.asanyarray(self.whole[tuple(stored)])
        return pixels


class Blank(_View):
    """The shape and type of an array, without its pixels."""

    def __init__(self, array: Any) -> None:
        super().__init__(tuple(array.shape), array.dtype)


class Drawn(_View):
    """A plane of which `draw` makes any box, given its indices along both axes."""

    def __init__(
        self, shape: tuple[int, ...], dtype: Any, draw: Callable[[range, range], np.ndarray]
    ) -> None:
        self._draw = draw
        super().__init__(shape, dtype)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        return self._draw(*(range(size)[part] for size, part in zip(self.shape, key, strict=True)))


class Stacked(_View):
    """Arrays of one shape along a new first axis."""

    def __init__(self, arrays: Sequence[Any]) -> None:
        self._arrays = arrays
        dtype = np.result_type(*(np.dtype(array.dtype) for array in arrays))
        super().__init__((len(arrays), *arrays[0].shape), dtype)
        self.chunks = (1, *chunk_shape(arrays[0]))

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        if isinstance(key[0], slice):
            return np.stack([self._read((i, *key[1:])) for i in range(self.shape[0])[key[0]]])
        return np.asarray(self._arrays[key[0]][key[1:]], self.dtype)


def crop(array: Any, box: Sequence[slice]) -> Any:
    """Take a slice along each axis of any array, without reading it."""
    return array[tuple(box)] if isinstance(array, np.ndarray) else Cropped(array, box)


def chunk_shape(array: Any) -> tuple[int, ...]:
    """Return the largest block that a Dask, Zarr or HDF5 array decodes at once, or else ones."""
    chunks = getattr(array, "chunks", None) or (1,) * len(array.shape)
    return tuple(int(np.max(sizes)) for sizes in chunks)
