"""Shares a CUDA card between the threads of a process.

Each thread borrows a workspace with a stream of its own, so one frame's transfers overlap with
another's kernels. Workspaces are kept, since making one takes longer than filtering a frame.
"""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from napari_meanshift.execution.cuda_check import require_cuda
from napari_meanshift.execution.resources import CardFullError
from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.cuda_jit import SIMULATED, CudaAPIError, cuda

# Blocks, and threads in each. Kernels stride over their pixels, so one grid serves all sizes. The
# simulator starts a thread of Python's for each of the card's, and runs one kernel at a time.
_GRID = (2, 3) if SIMULATED else (4096, 128)
_LAUNCHING = threading.Lock() if SIMULATED else nullcontext()

_STAGING_BYTES = 16 << 20
_WORTH_A_THREAD = 1 << 20  # bytes
_ALIGNMENT = 256
_MOST_WORKSPACES = 8
_USABLE = 0.8  # of the free memory; the rest is for the kernels' stacks, and for the display
_KEPT = 1 / 8  # of the card's memory, which may stay allocated for the next frame or run
_OUT_OF_MEMORY = 2  # the driver's code
_PATIENCE_SECONDS = 0.05


class Need(NamedTuple):
    """A flat array to have on the card."""

    length: int
    dtype: Any

    @property
    def nbytes(self) -> int:
        """Its size."""
        return int(self.length * np.dtype(self.dtype).itemsize)


class _Staging(NamedTuple):
    """Pinned memory, and the event after which the card has done with it."""

    memory: np.ndarray
    done: Any


class Workspace:
    """A stream, named arrays in one block of the card's memory, and a pinned way there and back.

    Calls only queue their work, except for `download` and `wait`.
    """

    def __init__(self) -> None:
        self.nbytes = 0
        self._stream = cuda.stream()
        self._stagings = [
            _Staging(cuda.pinned_array(_STAGING_BYTES, np.uint8), cuda.event()) for _ in range(2)
        ]
        self._block: Any = None
        self._needs: Mapping[str, Need] = {}
        self._arrays: dict[str, Any] = {}
        self._tables: dict[str, bytes] = {}

    def __getitem__(self, name: str) -> Any:
        return self._arrays[name]

    def allocate(self, nbytes: int) -> None:
        """Give up the card's memory, and take so much instead."""
        self.nbytes, self._block, self._needs, self._arrays = 0, None, {}, {}
        if nbytes:
            self._block, self.nbytes = cuda.device_array(nbytes, np.uint8), nbytes

    def arrange(self, needs: Mapping[str, Need]) -> None:
        """Divide the memory among arrays, whose contents are then undefined."""
        if needs != self._needs:
            self._arrays = {
                name: self._block[start : start + need.nbytes].view(need.dtype)
                for (name, need), start in zip(needs.items(), _starts(needs), strict=False)
            }
            self._needs, self._tables = needs, {}

    def launch(self, kernel: Any, *arguments: Any) -> None:
        """Run a kernel."""
        with _LAUNCHING:
            kernel[(*_GRID, self._stream)](*arguments)

    def upload(self, source: np.ndarray, name: str, team: Team) -> None:
        """Fill an array from a contiguous one on the host."""
        for host, pinned, device, done in self._pieces(source, name):
            done.synchronize()
            _copy(host, pinned, team)
            device.copy_to_device(pinned, stream=self._stream)
            done.record(self._stream)

    def upload_table(self, source: np.ndarray, name: str, team: Team) -> None:
        """Fill a small array that no kernel changes, unless it holds those values already."""
        if self._tables.pop(name, None) != source.tobytes():
            self.upload(source, name, team)
        self._tables[name] = source.tobytes()

    def download(self, name: str, target: np.ndarray, team: Team) -> None:
        """Fill a contiguous array on the host. Each piece arrives while the last is copied out."""

        def requested() -> Iterator[Any]:
            for host, pinned, device, done in self._pieces(target, name):
                device.copy_to_host(pinned, stream=self._stream)
                done.record(self._stream)
                yield host, pinned, done
            yield None

        for (host, pinned, done), _ in pairwise(requested()):
            done.synchronize()
            _copy(pinned, host, team)

    def wait(self) -> None:
        """Return when all that was queued is done."""
        self._stream.synchronize()

    def _pieces(self, array: np.ndarray, name: str) -> Iterator[tuple[Any, ...]]:
        """Cut a transfer into pieces, which take turns at the two stagings."""
        flat, step = array.reshape(-1), _STAGING_BYTES // array.itemsize
        for start in range(0, len(flat), step):
            self._stagings.reverse()
            memory, done = self._stagings[0]
            host = flat[start : start + step]
            device = self[name] if len(flat) <= step else self[name][start : start + len(host)]
            yield host, memory[: host.nbytes].view(host.dtype), device, done


def _starts(needs: Mapping[str, Need]) -> list[int]:
    """Return where each array begins, and then the size of them all."""
    sizes = (-(-need.nbytes // _ALIGNMENT) * _ALIGNMENT for need in needs.values())
    return list(accumulate(sizes, initial=0))


def _copy(source: np.ndarray, target: np.ndarray, team: Team) -> None:
    """Copy on several threads: one is slower than the bus, above all into fresh pages."""
    step = max(-(-len(source) // team.threads), _WORTH_A_THREAD // source.itemsize)
    parts = [slice(start, start + step) for start in range(0, len(source), step)]
    team.map(lambda part: np.copyto(target[part], source[part]), parts)


class _Pool:
    """Lends as many workspaces at once as the card's memory holds."""

    def __init__(self) -> None:
        self._idle: list[Workspace] = []
        self._lent: list[Workspace] = []
        self._most_kept = 0.0
        self._changed = threading.Condition()

    def borrow(self, nbytes: int, team: Team) -> Workspace:
        while True:
            team.check()
            with self._changed:
                if len(self._lent) < _MOST_WORKSPACES and self._make_ready(nbytes):
                    self._lent.append(self._idle.pop())
                    return self._lent[-1]
                self._changed.wait(_PATIENCE_SECONDS)

    def give_back(self, space: Workspace) -> None:
        with self._changed:
            self._lent.remove(space)
            self._idle.append(space)
            self._changed.notify_all()
            if sum(idle.nbytes for idle in self._idle) > self._most_kept:
                self._free([space])

    def _make_ready(self, nbytes: int) -> bool:
        """Put a workspace of that size last among the idle ones, if there is room for it now."""
        if not self._idle:
            self._idle.append(Workspace())
        self._idle.sort(key=lambda space: space.nbytes)
        if self._idle[-1].nbytes >= nbytes:
            return True
        room = self._free(self._idle)
        try:
            if nbytes <= room:
                self._idle[-1].allocate(nbytes)
                return True
        except CudaAPIError as error:
            if error.code != _OUT_OF_MEMORY:  # which means that another process was quicker
                raise
        if not self._lent or nbytes > room + _USABLE * sum(lent.nbytes for lent in self._lent):
            raise CardFullError(
                f"The filter needs {nbytes / 1e6:,.1f} MB on the CUDA card, which has "
                f'{room / 1e6:,.1f} MB to spare. Lower spatial_bandwidth, or use backend="cpu".'
            )
        return False

    def _free(self, spaces: list[Workspace]) -> float:
        """Take the memory of idle workspaces back, and return how much there is to use."""
        for space in spaces:
            space.allocate(0)
        context = cuda.current_context()
        if not SIMULATED:
            context.memory_manager.deallocations.clear()  # Numba puts them off
        free, total = context.get_memory_info()
        self._most_kept = _KEPT * total
        return float(_USABLE * free)


_POOL = _Pool()


@contextmanager
def workspace(needs: Mapping[str, Need], team: Team) -> Iterator[Workspace]:
    """Lend a workspace with the given arrays, as soon as the card has room for them.

    Raises
    ------
    CardFullError
        If it would have no room even by itself.

    """
    require_cuda()  # this may be a cluster's worker, which nothing has checked yet
    with cuda.gpus[0]:  # a context is current for one thread only
        space = _POOL.borrow(_starts(needs)[-1], team)
        try:
            space.arrange(needs)
            yield space
        finally:
            try:
                space.wait()
            finally:
                _POOL.give_back(space)
