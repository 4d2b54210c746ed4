"""Arrays in the user's axis order, written one time point at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from napari_meanshift.model.axes import arranged, without
from napari_meanshift.model.image import Image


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
    def frame(self, time: int) -> Iterator[np.ndarray]:
        """Lend a contiguous ZYXC array to fill, and store it as one time point."""
        where = tuple(time if axis == "T" else slice(None) for axis in self._axes)
        frame_axes = without(self._axes, "T")
        in_memory = isinstance(self.array, np.ndarray) and self.array.dtype == self._dtype
        shape = self._image.shape_of(frame_axes)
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
            raise TypeError(f"out must be a NumPy or Zarr array of shape {shape}, not {out!r}.")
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
