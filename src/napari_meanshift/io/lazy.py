"""Arrays whose pixels stay in their file until they are indexed."""

import math
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from napari_meanshift.io.errors import blaming
from napari_meanshift.io.limits import check_piece
from napari_meanshift.io.pieces import part_of_piece

Key = tuple[int | slice, ...]
File = TypeVar("File")


class LazyArray:
    """A read-only array in a file. Indexing gives a NumPy array, from any thread.

    Dask would do, but it takes longer to schedule a frame than a file takes to deliver one.

    Parameters
    ----------
    path
        The file to name in errors.
    shape, dtype
        As for NumPy. Values are delivered in native byte order.
    read
        Called with an index from 0, or a rising slice that is not empty, for every axis.

    Attributes
    ----------
    remake
        A function and its arguments, which give the array in another process.

    """

    def __init__(
        self, path: Path, shape: tuple[int, ...], dtype: Any, read: Callable[[Key], Any]
    ) -> None:
        self.path = path
        self.shape = tuple(map(int, shape))
        self.dtype = np.dtype(dtype).newbyteorder("=")
        self.ndim = len(shape)
        self.size = math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize
        self.kind = self.shape, self.dtype
        self.remake: tuple[Callable[..., LazyArray], tuple[Any, ...]] | None = None
        self._read = read

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple) and len(key) == 1:
            (key,) = key
        if type(key) is int and 0 <= key < len(self):  # one frame, the case that has to be quick
            return self._load((key, *[slice(None)] * (self.ndim - 1)))
        stored, rest = _split_key(key, self.shape)
        shape = shape_of(stored, self.shape)
        return (np.empty(shape, self.dtype) if 0 in shape else self._load(stored))[rest]

    def _load(self, key: Key) -> np.ndarray:
        with blaming(self.path):
            return np.asarray(self._read(key), self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __deepcopy__(self, memo: object) -> "LazyArray":
        return self  # napari copies the data of a duplicated layer, and an open file cannot be

    def __reduce__(self) -> tuple[Any, ...]:
        if self.remake is None:
            raise TypeError(f"{self!r} cannot go to another process. Open it with ms.read.")
        return self.remake

    def __repr__(self) -> str:
        return f"<LazyArray {self.shape} {self.dtype} in {self.path}>"

    def pick(self, axis: int, index: int) -> "LazyArray":
        """View one index of an axis, without reading it."""
        shape = self.shape[:axis] + self.shape[axis + 1 :]
        view = LazyArray(
            self.path, shape, self.dtype, lambda key: self._read((*key[:axis], index, *key[axis:]))
        )
        view.remake = LazyArray.pick, (self, axis, index)
        return view

    def thinned(self, steps: Sequence[int]) -> "LazyArray":
        """View every so many indices of each axis, without reading them."""
        kept = [range(0, size, step) for size, step in zip(self.shape, steps, strict=True)]

        def read(key: Key) -> Any:
            parts = (indices[part] for indices, part in zip(kept, key, strict=True))
            return self._read(
                tuple(slice(p[0], p[-1] + 1, p.step) if isinstance(p, range) else p for p in parts)
            )

        view = LazyArray(self.path, tuple(map(len, kept)), self.dtype, read)
        view.remake = LazyArray.thinned, (self, steps)
        return view

    def transposed(self, order: Sequence[int]) -> "LazyArray":
        """View the array with its axes in another order, without reading it."""

        def read(key: Key) -> Any:
            pixels = self._read(tuple(key[order.index(axis)] for axis in range(self.ndim)))
            kept = [axis for axis, part in zip(order, key, strict=True) if isinstance(part, slice)]
            return np.transpose(pixels, [sorted(kept).index(axis) for axis in kept])

        view = LazyArray(self.path, tuple(self.shape[axis] for axis in order), self.dtype, read)
        view.remake = LazyArray.transposed, (self, order)
        return view


def ranges_of(key: Key, shape: tuple[int, ...]) -> list[range]:
    """List the indices that a key takes along each axis."""
    return [
        range(size)[part] if isinstance(part, slice) else range(part, part + 1)
        for part, size in zip(key, shape, strict=True)
    ]


def shape_of(key: Key, shape: tuple[int, ...]) -> list[int]:
    """Give the shape of what a key takes."""
    parts = zip(key, shape, strict=True)
    return [len(range(size)[part]) for part, size in parts if isinstance(part, slice)]


def from_blocks(
    path: Path,
    grid: tuple[int, ...],
    block_shape: tuple[int, ...],
    dtype: Any,
    read_block: Callable[[int], Any],
    version: Hashable = None,
) -> LazyArray:
    """Make an array of shape `grid + block_shape` from blocks that can only be decoded whole.

    Arrays with the same `version` share the blocks that are kept between boxes.
    """
    check_piece(path, block_shape, np.dtype(dtype).itemsize)
    owner = version or object()

    def read_box(number: int, key: Key) -> Any:
        return part_of_piece((owner, number), partial(read_block, number), key)

    return from_boxes(path, grid, block_shape, dtype, read_box)


def from_boxes(
    path: Path,
    grid: tuple[int, ...],
    block_shape: tuple[int, ...],
    dtype: Any,
    read_box: Callable[[int, Key], Any],
) -> LazyArray:
    """Make an array of shape `grid + block_shape` from parts of blocks, numbered row by row."""

    def read(key: Key) -> Any:
        outer, inner = key[: len(grid)], key[len(grid) :]
        numbers, shape = [0], []
        for part, size in zip(outer, grid, strict=True):
            indices = range(size)[part] if isinstance(part, slice) else [part]
            shape += [len(indices)] if isinstance(part, slice) else []
            numbers = [number * size + index for number, index in product(numbers, indices)]
        first = np.asarray(read_box(numbers[0], inner))
        if len(numbers) == 1:
            return first.reshape((*shape, *first.shape))
        blocks = np.empty((len(numbers), *first.shape), dtype)
        blocks[0] = first
        for position, number in enumerate(numbers[1:], start=1):
            blocks[position] = read_box(number, inner)
        return blocks.reshape((*shape, *first.shape))

    return LazyArray(path, grid + block_shape, dtype, read)


class Shared(Generic[File]):
    """An open file for one thread at a time, which closes when no array needs it any more."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._lock = threading.RLock()
        weakref.finalize(self, file.close)  # type: ignore[attr-defined]

    def __enter__(self) -> File:
        self._lock.acquire()
        return self._file

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def _split_key(key: Any, shape: tuple[int, ...]) -> tuple[Key, tuple[Any, ...]]:
    """Split a NumPy index into the box to read, and the index to apply to that box."""
    parts = [_listed_or_plain(part) for part in (key if isinstance(key, tuple) else (key,))]
    if any(isinstance(part, np.ndarray) and part.dtype == bool for part in parts):
        return (slice(None),) * len(shape), tuple(parts)
    is_fancy = any(isinstance(part, np.ndarray) for part in parts)
    spare = len(shape) - sum(part is not None and part is not ... for part in parts)
    if spare < 0:
        raise IndexError(f"Too many indices for an array of shape {shape}.")
    gap = next((place for place, part in enumerate(parts) if part is ...), len(parts))
    parts[gap : gap + 1] = [slice(None)] * spare

    stored: list[int | slice] = []
    rest: list[Any] = []
    for part in parts:
        if part is None:
            rest.append(None)
            continue
        indices = range(shape[len(stored)])
        if isinstance(part, slice):
            direction = -1 if (part.step or 1) < 0 else 1
            rising = indices[part][::direction]
            stored.append(slice(rising[0], rising[-1] + 1, rising.step) if rising else slice(0, 0))
            rest.append(slice(None, None, direction))
        elif is_fancy:
            wanted = np.arange(len(indices))[part]
            low, high = wanted.min(initial=len(indices)), wanted.max(initial=-1)
            stored.append(slice(int(low), int(high) + 1))
            rest.append(wanted - low)
        elif -len(indices) <= part < len(indices):
            stored.append(indices[part])
        else:
            raise IndexError(f"Index {part} is outside axis {len(stored)} of shape {shape}.")
    return tuple(stored), tuple(rest)


def _listed_or_plain(part: Any) -> Any:
    if isinstance(part, list | range | tuple):
        return np.asarray(part) if part else np.empty(0, int)
    return part
