"""Computations on background threads, which the GUI polls and may cancel."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


class Job(Generic[Result]):
    """Start ``work(progress=...)`` at once.

    The thread never calls into Qt, so it does no harm if it outlives its widget.
    """

    def __init__(self, work: Callable[..., Result]) -> None:
        self.progress = (0, 0)  # done and total; the total is 0 until it is known
        self.share_done = 0.0  # which also moves within a large frame
        self.cancelled = False
        self._started = time.perf_counter()
        self._first_step: tuple[float, float] | None = None
        executor = ThreadPoolExecutor(1, thread_name_prefix="napari-meanshift")
        self.future = executor.submit(work, progress=self._report)
        executor.shutdown(wait=False)

    @property
    def elapsed(self) -> float:
        """Seconds since the start."""
        return time.perf_counter() - self._started

    @property
    def seconds_left(self) -> float | None:
        """Extrapolate from the steps after the first, which also pays for getting ready."""
        done = self.share_done
        if self._first_step is None or done <= self._first_step[1]:
            return None
        since, done_then = self._first_step
        return (self.elapsed - since) / (done - done_then) * (1 - done)

    def cancel(self) -> None:
        """Stop the work at its next progress report."""
        self.cancelled = True

    def _report(self, done: float, total: int) -> None:
        if self.cancelled:
            raise CancelledError
        self.share_done = done / max(total, 1)
        if done and self._first_step is None:
            self._first_step = (self.elapsed, self.share_done)
        self.progress = (int(done), total)


class Latest:
    """Does one job at a time, and only the newest of those asked for. Late results are dropped."""

    def __init__(self) -> None:
        self._generation = 0
        self._next: tuple[Callable[..., Any], Callable[[Any], object]] | None = None
        self._running: tuple[Job[Any], Callable[[Any], object], int] | None = None

    @property
    def busy(self) -> bool:
        """Whether there is anything to poll for."""
        return self._running is not None or self._next is not None

    @property
    def progress(self) -> tuple[int, int]:
        """The last report of the job that is running."""
        return self._running[0].progress if self._running else (0, 0)

    def submit(self, work: Callable[..., Result], deliver: Callable[[Result], object]) -> None:
        """Supersede all earlier work. `poll` will pass the result to `deliver`."""
        self.drop()
        self._next = work, deliver
        self._start_next()

    def drop(self) -> None:
        """Cancel the work, and never deliver it."""
        self._generation += 1
        self._next = None
        if self._running:
            self._running[0].cancel()

    def poll(self) -> None:
        """Deliver the result if it is ready and still wanted, or raise what its work raised."""
        if self._running and self._running[0].future.done():
            (job, deliver, generation), self._running = self._running, None
            if generation == self._generation:
                deliver(job.future.result())
        self._start_next()

    def _start_next(self) -> None:
        if self._next and not self._running:
            (work, deliver), self._next = self._next, None
            self._running = Job(work), deliver, self._generation
