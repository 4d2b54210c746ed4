"""Corrections by hand: merge, split, delete and join, with undo."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.model.axes import SPATIAL, arranged, without
from napari_meanshift.tracking.dividing import Divider

READ_ONLY = "Labels in a store are read-only. To correct them, run on a part that fits in memory."


class _Change(NamedTuple):
    """The pixels of one frame, by flat position, that went from one id to another."""

    time: int
    pixels: np.ndarray
    old: int
    new: int


class Corrections:
    """Edits a result in place. Its `lineage`, `table` and `tracks` follow.

    Frames are numbered as in the table. With `onward`, a correction also acts on all later
    frames. One that is refused with a ValueError changes nothing.

    Examples
    --------
    >>> import napari_meanshift as ms
    >>> result = ms.track(np.tile([1, 1, 0, 2, 2], (3, 1, 1)))
    >>> corrections = ms.Corrections(result)
    >>> corrections.delete(2, frame=1, onward=True)
    >>> result.table["label"].tolist()
    [1, 2, 1, 1]
    >>> corrections.undo()
    >>> len(result.table)
    6

    """

    def __init__(self, result: Segmentation) -> None:
        if result.store is not None:
            raise ValueError(READ_ONLY)
        self._result = result
        self._history: list[tuple[list[_Change], dict[int, int]]] = []

    @property
    def can_undo(self) -> bool:
        """Whether there is a correction to take back."""
        return bool(self._history)

    def delete(self, label: int, frame: int = 0, *, onward: bool = False) -> None:
        """Make an object background."""
        self._apply(list(self._renaming(label, 0, self._indices(label, frame, onward))))

    def merge(self, keep: int, other: int, frame: int = 0, *, onward: bool = False) -> None:
        """Make `other` part of `keep`."""
        if keep == other:
            raise ValueError("That is one object already. Choose two different ones.")
        self._indices(keep, frame)
        changes = list(self._renaming(other, keep, self._indices(other, frame, onward)))
        self._apply(changes, {other: keep} if onward else {})

    def split(
        self, label: int, points: Sequence[Sequence[float]], frame: int = 0, *, onward: bool = False
    ) -> int:
        """Divide an object between two points in it, and return the new id of the second part.

        A point is a pixel's position in one frame of the labels.
        """
        indices = self._indices(label, frame, onward)
        axes, new = without(self._result.axes, "T"), self._unused_id()
        places = [dict(zip(axes, point, strict=True)) for point in points]
        seeds = np.array([[place.get(axis, 0) for axis in SPATIAL] for place in places], float)
        if len(seeds) != 2 or (seeds[0].round() == seeds[1].round()).all():
            raise ValueError("Splitting takes two different points, one in each part.")
        divider = Divider(seeds, self._result.image.voxel_shape)
        shape = self._result.image.shape_of(SPATIAL)
        changes = []
        for whole in self._renaming(label, new, indices):
            places_in_frame = np.column_stack(np.unravel_index(whole.pixels, shape))
            changes.append(whole._replace(pixels=whole.pixels[divider.divide(places_in_frame)]))
        if not len(changes[0].pixels):
            raise ValueError(f"Object {label} cannot be split there. Choose points farther apart.")
        self._apply(changes)
        return new

    def join(self, one: tuple[int, int], other: tuple[int, int]) -> None:
        """Make one track of two objects, each given as its id and a frame that it is in.

        The later takes the id of the earlier. If their tracks overlap in time, that holds from the
        later frame on, and the rest of the earlier one's track gets a new id.
        """
        (first, first_frame), (second, second_frame) = sorted((one, other), key=lambda o: o[1])
        self._indices(first, first_frame)
        rest = self._indices(second, second_frame, onward=True)
        if first == second:
            raise ValueError("That is one track already. Choose two different ones.")
        if first_frame == second_frame:
            raise ValueError(
                "A track has one object in each frame. Choose two in different frames."
            )
        if (start := self._span(second)[0]) > self._span(first)[1]:
            rest = range(start, rest.stop)
        new = self._unused_id()
        displaced = list(self._renaming(first, new, rest))
        changes = [*displaced, *self._renaming(second, first, rest)]
        self._apply(changes, {second: first, first: new})

    def undo(self) -> None:
        """Take back the last correction. Pixels that were painted since then stay as they are."""
        if not self._history:
            raise ValueError("There is no correction to undo.")
        changes, lineage = self._history.pop()
        for change in reversed(changes):
            self._write(change._replace(old=change.new, new=change.old))
        self._result.lineage = lineage
        self._result.forget_measurements()

    def _apply(self, changes: list[_Change], heirs: dict[int, int] | None = None) -> None:
        """Write the changes. The daughters of each id in `heirs` go to the id that it names."""
        if not isinstance(self._result.labels, np.ndarray):
            raise ValueError("These labels are in a file. Load them into memory to correct them.")
        dtype = self._result.labels.dtype
        if any(change.new > np.iinfo(dtype).max for change in changes):
            raise ValueError(f"The labels are {dtype}, which has no id left. Convert to int32.")
        lineage, heirs = self._result.lineage, heirs or {}
        for change in changes:
            self._write(change)
        self._history.append((changes, lineage))
        touched = {id_ for change in changes for id_ in (change.old, change.new)} | set(heirs)
        links = {child: heirs.get(mother, mother) for child, mother in lineage.items()}
        self._result.lineage = _possible(links, touched | set(heirs.values()), self._span)
        self._result.forget_measurements()

    def _indices(self, label: int, frame: int, onward: bool = False) -> range:
        """Check that an object is in a frame, and return the indices of the frames to act on."""
        index, count = frame - self._result.first_frame, self._result.image.size("T")
        if not (label and 0 <= index < count and (self._frame(index) == label).any()):
            raise ValueError(f"There is no object {label} in frame {frame}.")
        return range(index, count if onward else index + 1)

    def _renaming(self, old: int, new: int, indices: range) -> Iterator[_Change]:
        for index in indices:
            if len(pixels := np.flatnonzero(self._frame(index) == old)):
                yield _Change(index, pixels.astype(np.uint32), old, new)

    def _write(self, change: _Change) -> None:
        frame = self._frame(change.time)
        pixels = change.pixels[frame.flat[change.pixels] == change.old]
        frame.flat[pixels] = change.new

    def _span(self, label: int) -> tuple[int, int]:
        """Return the first and last index that have an id. Both are -1 if none has."""
        indices = range(self._result.image.size("T"))
        first, last = (
            next((index for index in order if (self._frame(index) == label).any()), -1)
            for order in (indices, reversed(indices))
        )
        return first, last

    def _unused_id(self) -> int:
        past = (max(c.old, c.new) for changes, _ in self._history for c in changes)
        return max([int(self._result.labels.max()), *past]) + 1

    def _frame(self, index: int) -> np.ndarray:
        frames = arranged(self._result.labels, self._result.axes, "T" + SPATIAL)
        return np.asarray(frames[index])


def _possible(
    lineage: dict[int, int], touched: set[int], span: Callable[[int], tuple[int, int]]
) -> dict[int, int]:
    """Drop the links of `touched` ids in which the mother does not end before the daughter."""
    return {
        child: mother
        for child, mother in lineage.items()
        if touched.isdisjoint((child, mother)) or 0 <= span(mother)[1] < span(child)[0]
    }
