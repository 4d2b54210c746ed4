"""Holds work back until its kernels, and napari's own for labels, are compiled."""

import threading
from concurrent.futures import wait
from contextlib import suppress
from functools import cache

import numba
import numpy as np

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.precompile import Kind, prepare

_POLL_SECONDS = 0.02


def await_kernels(kind: Kind, progress: Progress) -> None:
    """Wait on a worker thread, and report to `progress` so that the wait can be cancelled."""
    while wait([prepare(kind).future], _POLL_SECONDS).not_done:
        progress(0, 0)


def await_label_colors() -> None:
    """Wait until napari can show 32-bit labels without compiling on the GUI thread."""
    _label_colors().join()


@cache
def _label_colors() -> threading.Thread:
    thread = threading.Thread(target=_compile_label_colors, daemon=True)
    thread.start()
    return thread


def _compile_label_colors() -> None:
    # Compiled but not called: a parallel kernel on this thread could abort the process, and each
    # public way to it is a call. If napari moves it, the first labels merely appear with a pause.
    with suppress(ImportError, AttributeError):
        from napari.utils.colormaps._accelerated_cmap import _zero_preserving_modulo_inner_loop

        for shape in ((2,), (2, 2)):  # a new layer maps single values too
            arguments = np.zeros(shape, np.int32), 0, 0, np.zeros(shape, np.uint8)
            _zero_preserving_modulo_inner_loop.compile(tuple(map(numba.typeof, arguments)))
