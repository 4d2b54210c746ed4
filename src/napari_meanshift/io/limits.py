"""The largest sizes that a header may claim, checked before any pixel is read."""

import math
from collections.abc import Iterable
from pathlib import Path

from napari_meanshift.io.errors import ReadError
from napari_meanshift.model.axes import MAX_WHOLE_PIXELS
from napari_meanshift.model.image import MAX_FRAME_PIXELS

MAX_PLANES = 10_000_000
MAX_SERIES = 100_000
MAX_PIECE_BYTES = 16_000_000_000


def check_planes(path: Path, sizes: Iterable[int]) -> None:
    """Refuse too many planes, given the lengths of the axes other than Y and X."""
    _check(path, math.prod(sizes), MAX_PLANES, "planes")


def check_series(path: Path, sizes: Iterable[int]) -> None:
    """Refuse too many images, given the lengths of the axes that separate them."""
    _check(path, math.prod(sizes), MAX_SERIES, "series")


def check_shape(path: Path, axes: str, shape: tuple[int, ...]) -> None:
    """Refuse an image that is too large, counting an axis of unknown meaning as time."""

    def sizes(letters: str) -> list[int]:
        return [size for axis, size in zip(axes, shape, strict=True) if axis in letters]

    check_planes(path, sizes("".join(set(axes) - set("YX"))))
    _check(path, math.prod(sizes("ZYX")), MAX_FRAME_PIXELS, "pixels in one time point")


def check_piece(path: Path, shape: tuple[int, ...], itemsize: int) -> None:
    """Refuse a strip, tile, chunk or plane that is too large, given that it is decoded whole."""
    pixels = math.prod(shape[:-1] if shape[-1] in (3, 4) else shape)
    _check(path, pixels, MAX_WHOLE_PIXELS, "pixels in one piece")
    _check(path, math.prod(shape) * itemsize, MAX_PIECE_BYTES, "bytes in one piece")


def _check(path: Path, claimed: int, limit: int, what: str) -> None:
    if claimed > limit:
        raise ReadError(
            path,
            f"claims {claimed:,} {what}, and the limit is {limit:,}. If its header is right, "
            "crop it or read a coarser level.",
        )
