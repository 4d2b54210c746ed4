"""Where a run takes place, and on how many threads."""

import math
from numbers import Integral
from typing import Literal

import numba
import numpy as np

from napari_meanshift.model.image import Image

Backend = Literal["auto", "cpu", "cuda"]

_MOST_FRAMES_AT_ONCE = 8  # beyond this the ordered stages are the limit
_MOST_VALUES_AT_ONCE = 100_000_000


def check_backend(backend: str) -> None:
    """Refuse a back end that cannot run."""
    if backend == "cuda":
        raise ValueError('There is no CUDA back end for this method. Use backend="cpu".')
    if backend not in ("auto", "cpu"):
        raise ValueError(f'backend must be "auto", "cpu" or "cuda", not {backend!r}.')


def resolve_workers(workers: int | None) -> int:
    """Check a number of threads, or choose one."""
    if workers is None:
        return int(numba.config.NUMBA_NUM_THREADS)  # the processors that this process may use
    if not isinstance(workers, Integral) or workers < 1:
        raise ValueError(f"workers must be a whole number from 1, or None, not {workers!r}.")
    return int(workers)


def frames_at_once(workers: int, image: Image) -> int:
    """Choose how many frames to work on together. Each has its own working memory."""
    fitting = max(_MOST_VALUES_AT_ONCE // math.prod(image.shape_of("ZYXC")), 1)
    return min(workers, fitting, _MOST_FRAMES_AT_ONCE)


def keep_freed_memory() -> None:
    """Spare each frame the page faults for its scratch arrays, which can cost a third of its time.

    glibc keeps twice the largest block of up to 32 MiB that it has seen freed; see mallopt(3).
    """
    np.empty(31 * 2**20, np.uint8)
