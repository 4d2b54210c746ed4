"""The threads of one run, and how it reports that it is alive and learns that it must stop."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Self, TypeVar

from napari_meanshift.execution.resources import frames_at_once, resolve_workers
from napari_meanshift.model.image import Image

Item = TypeVar("Item")
Result = TypeVar("Result")

_HEARTBEAT_SECONDS = 0.05


class Team:
    """Shares threads between whole frames and, when frames are few or large, the parts of one.

    Parameters
    ----------
    workers
        The number of threads, or None for one a processor.
    image
        The data, or the first frame of a stream.
    frames
        How many frames there are, or None if that is unknown.
    heartbeat
        Called often, and only in the thread that made the team. It may raise to stop the run.

    """

    def __init__(
        self,
        workers: int | None,
        image: Image,
        frames: int | None,
        heartbeat: Callable[[], object] = lambda: None,
    ) -> None:
        workers = resolve_workers(workers)
        self.frames_at_once = min(frames_at_once(workers, image), frames or workers)
        self.threads = workers if self.frames_at_once < workers else 1
        self._pool = ThreadPoolExecutor(self.threads, thread_name_prefix="meanshift-part")
        self._heartbeat = heartbeat
        self._owner = threading.get_ident()
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._pool.shutdown()

    def stop(self) -> None:
        """Make all work raise CancelledError at its next `check`."""
        self._stopped = True

    def check(self) -> None:
        """Give the run a chance to stop. Long work calls this between its steps."""
        if self._stopped:
            raise CancelledError
        if threading.get_ident() == self._owner:
            self._heartbeat()

    def wait(self, future: Future[Result]) -> Result:
        """Return a future's result, checking meanwhile."""
        while not future.done() and not wait([future], _HEARTBEAT_SECONDS).done:
            self.check()
        return future.result()

    def map(self, work: Callable[[Item], Result], parts: Iterable[Item]) -> list[Result]:
        """Do `work` on each part of a frame, on as many threads as are free for that."""

        def checked(part: Item) -> Result:
            self.check()
            return work(part)

        parts = list(parts)
        if self.threads == 1 or len(parts) == 1:
            return [checked(part) for part in parts]
        futures = [self._pool.submit(checked, part) for part in parts]
        results = []
        for future in futures:
            results.append(self.wait(future))
            self.check()
        return results
