"""The threads of one run, and how it reports that it is alive and learns that it must stop."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Self, TypeVar, cast

import numpy as np

from napari_meanshift.execution.cluster import Cluster, stop_if_cancelled
from napari_meanshift.execution.resources import (
    Backend,
    frames_at_once,
    is_tiny,
    resolve_workers,
    tiles_at_once,
)
from napari_meanshift.model.aside import aside, awaited, thread_check
from napari_meanshift.model.image import Image
from napari_meanshift.model.shelf import Shelf
from napari_meanshift.model.tiling import Tiling, for_channels

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUICK_PIXELS = 1 << 21  # no single call takes a second on a frame of so many
_MOST_MOSAICS_AT_ONCE = 32
_TILES_PER_THREAD = 3  # under way, so that a slow one holds up no other
_LIGHT_SHARE = 0.04


class Team:
    """Shares threads between whole frames and, when frames are few or large, the parts of one.

    Parameters
    ----------
    workers
        The number of threads, or None for one a processor unless the frames are tiny.
    image
        The data, or the first frame of a stream.
    frames
        How many frames there are, or None if that is unknown.
    heartbeat
        Called often, and only in the thread that made the team. It may raise to stop the run.
    backend
        Where the filter runs.
    tiled
        Whether frames come as Mosaics. The threads then share the tiles of one.
    client
        A dask.distributed client, whose workers then do what is `spread`.

    Attributes
    ----------
    frame_left
        About how much of a large frame's work is still to do, from 1 down towards 0.

    """

    def __init__(
        self,
        workers: int | None,
        image: Image,
        frames: int | None,
        heartbeat: Callable[[], object] = lambda: None,
        *,
        backend: Backend = "auto",
        tiled: bool = False,
        client: Any = None,
    ) -> None:
        asked, workers = workers, resolve_workers(workers)
        if asked is None and is_tiny(image):
            workers = 1
        self.cluster = None if client is None else Cluster(client, asked, self.check)
        workers = tiles_at_once(workers, image) if tiled else workers
        self.backend, self.tiled = "cpu" if backend == "auto" else backend, tiled
        self.frames_at_once = 1 if tiled else frames_at_once(min(workers, frames or workers), image)
        self.threads = workers if self.frames_at_once < workers else 1
        self.frame_left, self._tiles = 1.0, len(Tiling.of(image).tiles) if tiled else 0
        if tiled and self.cluster is not None:  # one frame's tiles may be too few for it
            wanted = _TILES_PER_THREAD * self.cluster.threads // self._tiles
            self.frames_at_once = min(max(wanted, 1), frames or 1, _MOST_MOSAICS_AT_ONCE)
        self._stopped = threading.Event()
        self._pool = self.new_pool(self.threads, "meanshift-part")
        pixels = math.prod(image.shape_of("ZYX"))
        self._has_long_calls = pixels > for_channels(_QUICK_PIXELS, image.size("C"))
        self._heartbeat = heartbeat
        self._owner = threading.get_ident()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._pool.shutdown()

    def stop(self) -> None:
        """Make all work raise CancelledError at its next `check`."""
        self._stopped.set()

    def check(self) -> None:
        """Give the run a chance to stop. Long work calls this between its steps."""
        _stop_if(self._stopped)
        if threading.get_ident() == self._owner:
            self._heartbeat()

    def wait(self, future: Future[Result]) -> Result:
        """Return a future's result, checking meanwhile."""
        return awaited(future, self.check)

    def aside(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Do work that writes no file or output, so that a run can stop without waiting for it."""
        if not self._has_long_calls:
            return work(*arguments)
        return aside(partial(work, *arguments), self.check)

    def new_pool(self, threads: int, name: str) -> ThreadPoolExecutor:
        """Make threads that stop waiting for the compiler when the run stops."""
        return ThreadPoolExecutor(
            threads, name, thread_check.set, (partial(_stop_if, self._stopped),)
        )

    def map(self, work: Callable[[Item], Result], parts: Iterable[Item]) -> list[Result]:
        """Do `work` on each part of a frame, in this thread and in those that are free.

        This thread could do it all, so `work` may itself call `map`.
        """
        waiting = deque(enumerate(parts))
        results: list[Any] = [None] * len(waiting)

        def take_parts() -> None:
            try:
                while True:
                    self.check()
                    try:
                        number, part = waiting.popleft()
                    except IndexError:
                        return
                    results[number] = work(part)
            finally:
                waiting.clear()

        helpers = [
            self._pool.submit(take_parts) for _ in range(min(self.threads, len(waiting)) - 1)
        ]
        try:
            take_parts()
        finally:
            begun = [helper for helper in helpers if not helper.cancel()]
        for helper in begun:
            self.wait(helper)
        return results

    def both(self, one: Callable[[], Item], other: Callable[[], Result]) -> tuple[Item, Result]:
        """Do two independent steps that write no file, side by side if a thread is free."""
        steps: list[Callable[[], Any]] = [one, other]
        first, second = self.map(self.aside, steps)
        return first, second

    def spread(
        self,
        work: Callable[[Item, "Team"], Result],
        tiles: Iterable[Item],
        shelf: Shelf | None = None,
        name: str = "",
        share: float = _LIGHT_SHARE,
    ) -> Iterator[Result]:
        """Yield ``work(tile, team)`` for each tile, in order, with only a few waiting in memory.

        The work may run in another process, and more than once, so it changes nothing but a shelf.
        It gets a team of one. With a `shelf` on disk, each result is noted there under `name`, and
        a resumed run skips the tiles that have one. The pass is about this `share` of `frame_left`.
        """
        notes = None if shelf is None or shelf.in_memory else (shelf, f"{name} done")
        task, left = partial(_do_once, work, notes, self._alone()), self.frame_left
        for done, result in enumerate(self._results(task, tiles), 1):
            if self.tiled and self.frames_at_once == 1:
                passed = share * min(done / self._tiles, 1)
                self.frame_left = min(self.frame_left, left * (1 - passed))
            yield result

    def _results(self, task: Callable[[Any], Result], tiles: Iterable[Any]) -> Iterator[Result]:
        if self.cluster is not None:
            yield from self.cluster.map(task, enumerate(tiles), _TILES_PER_THREAD)
            return
        if self.threads == 1:
            yield from map(task, enumerate(tiles))
            return
        pending: deque[Future[Result]] = deque()
        for numbered in enumerate(tiles):
            pending.append(self._pool.submit(task, numbered))
            if len(pending) > _TILES_PER_THREAD * self.threads:
                yield self.wait(pending.popleft())
        while pending:
            yield self.wait(pending.popleft())

    def _alone(self) -> "Team":
        """Return a team of one thread that stops with this one."""
        alone = Team.__new__(Team)
        vars(alone).update(vars(self), threads=1, tiled=False, cluster=None)
        return alone

    def __reduce__(self) -> tuple[Any, ...]:
        return _on_a_worker, (self.backend,)


def _stop_if(stopped: threading.Event) -> None:
    if stopped.is_set():
        raise CancelledError


def _on_a_worker(backend: Backend) -> Team:
    """Make the team of one that a task has, which stops when the task is cancelled."""
    team = Team(1, Image(np.zeros((1, 1))), 1, backend=backend)
    vars(team)["check"] = stop_if_cancelled
    return team


def _do_once(
    work: Callable[[Item, Team], Result],
    notes: tuple[Shelf, str] | None,
    team: Team,
    numbered: tuple[int, Item],
) -> Result:
    team.check()
    number, tile = numbered
    if notes is None:
        return work(tile, team)
    shelf, name = notes
    if shelf.has(name, number):
        (result,) = shelf.get(name, number)
    else:
        shelf.put(name, number, (result := work(tile, team),))
    return cast("Result", result)
