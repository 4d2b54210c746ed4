"""Where a run takes place, and on how many threads."""

import ctypes
import math
import platform
from functools import cache
from numbers import Integral
from typing import Literal, get_args

import numba

from napari_meanshift.execution.cuda_check import require_cuda
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Objects, Smoothing
from napari_meanshift.model.tiling import Tiling

Backend = Literal["auto", "cpu", "cuda"]

_MOST_THREADS = 256
_MOST_FRAMES_AT_ONCE = 8  # beyond this the ordered stages are the limit
_TINY_PIXELS = 32 * 32
_MOST_VALUES_AT_ONCE = 100_000_000
_BYTES_PER_PIXEL, _BYTES_PER_VALUE = 100, 14  # of working memory, for the hungriest method
_LIBRARY_BYTES = 600_000_000
_SURELY_FREE = 1_000_000_000  # below this, asking the system is not worth importing distributed
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class CardFullError(MemoryError):
    """Some work needs more memory than the CUDA card has."""


def check_backend(backend: str, settings: object) -> None:
    """Refuse a back end that cannot run these settings, or cannot run here."""
    if backend not in get_args(Backend):
        raise ValueError(f'backend must be "auto", "cpu" or "cuda", not {backend!r}.')
    if backend != "cuda":
        return
    if not isinstance(settings, Smoothing | Objects):
        raise ValueError(
            f'backend="cuda" runs the mean-shift filter, which {type(settings).__name__} does not '
            'use. Use backend="cpu".'
        )
    if isinstance(settings, Smoothing) and settings.variant == "fhms":
        raise ValueError(
            'backend="cuda" runs the variants "cms" and "cmms". For "fhms", use backend="cpu".'
        )
    require_cuda()


def resolve_workers(workers: int | None) -> int:
    """Check a number of threads, or choose one."""
    if workers is None:
        return int(numba.config.NUMBA_NUM_THREADS)  # the processors that this process may use
    if not isinstance(workers, Integral) or workers < 1:
        raise ValueError(f"workers must be a whole number from 1, or None, not {workers!r}.")
    return min(int(workers), _MOST_THREADS)


def is_tiny(image: Image) -> bool:
    """Tell whether a frame's work is nearly all Python's, which threads only slow down."""
    return math.prod(image.shape_of("ZYX")) <= _TINY_PIXELS


def frames_at_once(workers: int, image: Image) -> int:
    """Choose how many frames to work on together. Each has its own working memory."""
    fitting = max(_MOST_VALUES_AT_ONCE // math.prod(image.shape_of("ZYXC")), 1)
    return _fitting(min(workers, _MOST_FRAMES_AT_ONCE, fitting), image.shape_of("ZYX"), image)


def tiles_at_once(workers: int, image: Image) -> int:
    """Choose how many tiles to work on together."""
    return _fitting(workers, Tiling.of(image).sides, image)


def memory_limit() -> int:
    """Return the bytes that the machine, its container or a batch job allow this process."""
    from distributed.system import MEMORY_LIMIT

    return int(MEMORY_LIMIT)


def _fitting(most: int, shape: tuple[int, ...], image: Image) -> int:
    needed = math.prod(shape) * (_BYTES_PER_PIXEL + _BYTES_PER_VALUE * image.size("C"))
    if most == 1 or most * needed < _SURELY_FREE:
        return most
    return min(most, max((memory_limit() - _LIBRARY_BYTES) // needed, 1))


@cache
def keep_freed_memory() -> None:
    """Spare each frame the page faults for its scratch arrays, which can cost half of its time.

    These are the highest values to which glibc raises the two by itself; see mallopt(3). It never
    does so on a Dask worker, whose nanny sets one of them.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 64 * 2**20)
