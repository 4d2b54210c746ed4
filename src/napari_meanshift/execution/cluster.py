"""Runs a team's work on a dask.distributed cluster. Dask places each task, and repeats lost ones.

Tasks share nothing but files, so repeating one never means repeating those before it.
"""

import pickle
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from napari_meanshift.execution.resources import keep_freed_memory

_POLL_SECONDS = 0.05
_BULKY = 1 << 20  # bytes


class Cluster:
    """The workers of a client."""

    def __init__(self, client: Any, most_threads: int | None, check: Callable[[], object]) -> None:
        self._client, self._most_threads, self._check = client, most_threads, check

    @property
    def threads(self) -> int:
        """How many tasks can run at this moment. It is 1 while there are no workers yet."""
        present = sum(self._client.nthreads().values())
        return max(min(present, self._most_threads or present), 1)

    def await_worker(self) -> None:
        """Return once there is one."""
        while not self._client.nthreads():
            self._check()
            time.sleep(_POLL_SECONDS)

    def map(
        self, work: Callable[[Any], Any], items: Iterable[Any], per_thread: int
    ) -> Iterator[Any]:
        """Yield each result in order, with so many tasks under way for each thread."""
        from distributed.client import (
            ClosedClientError,
            FutureCancelledError,
            FuturesCancelledError,
        )
        from distributed.protocol.pickle import dumps

        try:
            packed = dumps(work)
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(
                f"The input cannot be sent to the workers: {error}. Open its file with ms.read."
            ) from error
        # Dask favours the worker that has a task's input, so only what is bulky becomes one.
        shared = self._client.submit(bytes, packed, pure=False) if len(packed) > _BULKY else packed
        pending: deque[Any] = deque()
        try:
            for item in items:
                pending.append(self._client.submit(_apply, shared, dumps(item), pure=False))
                while len(pending) >= per_thread * self.threads:
                    yield self._next(pending)
            while pending:
                yield self._next(pending)
        except (ClosedClientError, FutureCancelledError, FuturesCancelledError) as error:
            raise ConnectionError(
                "The cluster dropped the run: its scheduler stopped, restarted or is out of reach. "
                "Repeat the run to resume it."
            ) from error
        finally:
            self._client.cancel(list(pending))

    def _next(self, pending: deque[Any]) -> Any:
        while not pending[0].done():
            with suppress(TimeoutError):
                sys.modules["distributed"].wait(pending[0], _POLL_SECONDS)
            self._check()
        return pending.popleft().result()


def active_client() -> Any:
    """Return the user's client, or None if there is none or this is itself one of its tasks."""
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    with suppress(ValueError):
        distributed.get_worker()
        return None
    with suppress(ValueError):
        return distributed.get_client()
    return None


def stop_if_cancelled() -> None:
    """In a task, raise if its client has cancelled it or gone."""
    from distributed import get_worker

    worker = get_worker()
    if worker.state.tasks[worker.get_current_task()].state == "cancelled":
        raise CancelledError


def _apply(work: bytes, item: bytes) -> Any:
    """Take both as bytes, in which Dask looks for no tasks or keys."""
    keep_freed_memory()
    return pickle.loads(work)(pickle.loads(item))
