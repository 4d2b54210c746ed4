"""Gets a method's kernels ready without holding up the program that needs them.

Compiling keeps Python's lock for seconds, which would freeze a GUI. So another process fills
Numba's cache, and this one only loads from it.
"""

import json
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.core import event

from napari_meanshift.api.segment import segment
from napari_meanshift.api.smooth import smooth
from napari_meanshift.model import settings as models
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Settings, Smoothing, Tracking

_SHAPING = ("variant", "kernel", "color_space", "grouping")  # the settings that choose kernels
_SIDE, _DEPTH, _FRAMES = 96, 6, 3
_one_at_a_time = threading.Lock()
_forbidder: ContextVar[object] = ContextVar("forbidder")


class Kind(NamedTuple):
    """All that decides which kernels a run needs."""

    method: str
    choices: str
    dtype: str = "uint16"
    channels: int = 1
    is_color: bool = False
    is_volume: bool = False

    @classmethod
    def of(cls, settings: Settings, image: Image | None) -> "Kind":
        """Describe a run. Without an image, assume a common one."""
        method = type(settings).__name__, settings.model_dump_json(include=set(_SHAPING))
        if image is None:
            return cls(*method)
        dtype = np.dtype(image.data.dtype).name
        return cls(*method, dtype, image.size("C"), image.is_color, image.size("Z") > 1)


class Preparation:
    """Loads the kernels of one kind on a thread of its own.

    Attributes
    ----------
    is_compiling
        Whether they were missing from the cache, so that this takes a while.
    future
        Done when they are ready.

    """

    def __init__(self, kind: Kind) -> None:
        self.is_compiling = False
        self.future: Future[None] = Future()
        threading.Thread(target=self._prepare, args=(kind,), daemon=True).start()

    def _prepare(self, kind: Kind) -> None:
        try:
            # Whatever fails here fails again in the run, which reports it.
            with _one_at_a_time, suppress(Exception):
                try:
                    with event.install_listener("numba:compile", _CacheOnly()):
                        rehearse(kind)
                except _NotCachedError:
                    self.is_compiling = True
                    command = [sys.executable, "-P", "-m", __name__, json.dumps(kind)]
                    subprocess.run(command, capture_output=True, check=False)
                    rehearse(kind)
        finally:
            self.future.set_result(None)


@cache
def prepare(kind: Kind) -> Preparation:
    """Start to get one kind ready, unless that has been started before."""
    return Preparation(kind)


def rehearse(kind: Kind) -> None:
    """Run a method on a few small frames of the given kind."""
    settings = getattr(models, kind.method).model_validate_json(kind.choices)
    image = _discs(kind, noise=0 if isinstance(settings, Tracking) else 3)
    if type(settings) is Smoothing:
        smooth(image, settings, workers=1)
    else:
        result = segment(image, settings, workers=1)
        _ = result.table, result.tracks


def _discs(kind: Kind, noise: float) -> Image:
    z, y, x = np.ogrid[: _DEPTH if kind.is_volume else 1, :_SIDE, :_SIDE]
    discs = np.hypot(y % 32 - 16, x % 32 - 16) + z % (_DEPTH - 1) // 4 * _SIDE < 9
    shape = (_FRAMES, *discs.shape, kind.channels)
    values = np.random.default_rng(0).normal(6 * noise + 80 * discs[..., np.newaxis], noise, shape)
    if kind.is_color and np.dtype(kind.dtype).kind == "f":
        values /= 255
    return Image(values.astype(kind.dtype), "TZYXC", rgb=kind.is_color)


class _NotCachedError(Exception):
    pass


class _CacheOnly(event.Listener):  # type: ignore[misc]
    """Stops the thread that made it from compiling, itself or aside."""

    def __init__(self) -> None:
        _forbidder.set(self)

    def on_start(self, _: Any) -> None:
        if _forbidder.get(None) is self:
            raise _NotCachedError

    def on_end(self, _: Any) -> None:
        pass


if __name__ == "__main__":
    rehearse(Kind(*json.loads(sys.argv[1])))
