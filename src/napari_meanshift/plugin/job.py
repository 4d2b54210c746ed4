"""One computation on a background thread, which the GUI polls and may cancel."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Generic, TypeVar

Result = TypeVar("Result")


class Job(Generic[Result]):
    """Start ``work(progress=...)`` at once.

    The thread never calls into Qt, so it does no harm if it outlives its widget.
    """

    def __init__(self, work: Callable[..., Result]) -> None:
        self.progress = (0, 0)  # done and total; the total is 0 until it is known
        self.cancelled = False
        self._started = time.perf_counter()
        executor = ThreadPoolExecutor(1, thread_name_prefix="napari-meanshift")
        self.future = executor.submit(work, progress=self._report)
        executor.shutdown(wait=False)

    @property
    def elapsed(self) -> float:
        """Seconds since the start."""
        return time.perf_counter() - self._started

    def cancel(self) -> None:
        """Stop the work at its next progress report."""
        self.cancelled = True

    def _report(self, done: int, total: int) -> None:
        if self.cancelled:
            raise CancelledError
        self.progress = (done, total)
