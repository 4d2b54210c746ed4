"""Arrays in the user's axis order, written one time point at a time."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

import numpy as np

from napari_meanshift.model.axes import SPATIAL, arranged, key_of, without
from napari_meanshift.model.image import Image
from napari_meanshift.model.tiling import Box


def is_path(out: Any) -> bool:
    """Tell the path of a store from an array."""
    return isinstance(out, str | os.PathLike)


class Target(Protocol):
    """Where a run writes: an Output, or the Pyramid of a store."""

    def frame(self, time: int, box: Box | None = None) -> AbstractContextManager[np.ndarray]:
        """Lend a contiguous ZYXC array to fill, and store it as one time point, or a box of one."""


class Output:
    """A result array, new or the user's own `out`, with the given axes of `image`."""

    def __init__(self, image: Image, axes: str, dtype: type[np.generic], out: Any = None) -> None:
        self._image, self._axes, self._dtype = image, axes, np.dtype(dtype)
        if out is None:
            out = np.zeros(image.shape_of(axes), dtype)
        else:
            self._check(out)
        self.array = out
        self._storing = threading.Lock()

    @contextmanager
    def frame(self, time: int, box: Box | None = None) -> Iterator[np.ndarray]:
        """Lend a contiguous ZYXC array to fill, and store it as one time point, or a box of one."""
        box = box or Box.of(self._image.shape_of(SPATIAL))
        where = key_of(self._axes, time, box.slices)
        frame_axes = without(self._axes, "T")
        in_memory = isinstance(self.array, np.ndarray) and self.array.dtype == self._dtype
        sizes = dict(zip("ZYXC", (*box.shape, self._image.size("C")), strict=True))
        shape = [sizes[axis] for axis in frame_axes]
        stored = self.array[where] if in_memory else np.empty(shape, self._dtype)
        view = arranged(np.asarray(stored), frame_axes, "ZYXC")
        lent = view if view.flags.c_contiguous else np.empty(view.shape, self._dtype)
        yield lent
        if lent is not view:
            view[...] = lent
        if not in_memory:
            with self._storing:  # frames may share a chunk of a Zarr array
                self.array[where] = stored

    def _check(self, out: Any) -> None:
        shape = self._image.shape_of(self._axes)
        if not hasattr(out, "shape"):
            raise TypeError(
                f"out must be a path, or a NumPy or Zarr array of shape {shape}, not {out!r}."
            )
        if tuple(out.shape) != shape:
            raise ValueError(f"out has shape {tuple(out.shape)}. Give it shape {shape}.")
        dtype = np.dtype(out.dtype)
        same_kind = dtype.kind.replace("u", "i") == self._dtype.kind
        if not same_kind or dtype.itemsize < self._dtype.itemsize:
            raise ValueError(f"out has dtype {dtype}, which loses values. Make it {self._dtype}.")
        if isinstance(out, np.ndarray) and not out.flags.writeable:
            raise ValueError("out is read-only. Pass an array that can be written to.")
        data = self._image.data
        both_arrays = isinstance(out, np.ndarray) and isinstance(data, np.ndarray)
        if out is data or (both_arrays and np.may_share_memory(out, data)):
            raise ValueError("out is the input, which is never modified. Pass another array.")
