"""Lets a file's arrays travel to other processes, which open the file for themselves."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any
from uuid import uuid4

from napari_meanshift.io.errors import ReadError
from napari_meanshift.io.lazy import LazyArray
from napari_meanshift.io.series import Series

Opener = Callable[..., list[Series]]


def opened(opener: Opener, *arguments: Any) -> list[Series]:
    """Call `opener`, and have the arrays of what it finds pickled as that call."""
    found = opener(*arguments)
    opening = uuid4().int  # so that a file which is written and read anew is opened anew everywhere
    for number, array in enumerate(_arrays(found)):
        array.remake = _reopened, (opener, arguments, opening, number, array.path, array.kind)
    return found


def _reopened(
    opener: Opener, arguments: tuple[Any, ...], opening: int, number: int, path: Any, kind: Any
) -> LazyArray:
    """Open nothing yet: an error that arises in unpickling would not reach the caller as such."""
    shape, dtype = kind

    def read(key: Any) -> Any:
        arrays = _arrays_here(opener, arguments, opening)
        if number >= len(arrays) or arrays[number].kind != kind:
            raise ReadError(path, "has changed since it was opened. Read it again.")
        return arrays[number][key]

    array = LazyArray(path, shape, dtype, read)
    array.remake = _reopened, (opener, arguments, opening, number, path, kind)
    return array


@lru_cache(maxsize=16)
def _arrays_here(opener: Opener, arguments: tuple[Any, ...], _: int) -> list[LazyArray]:
    return list(_arrays(opener(*arguments)))


def _arrays(found: Sequence[Series]) -> Iterator[LazyArray]:
    for series in found:
        yield from (level.data for level in series.levels)
        yield from _arrays(series.labels)
