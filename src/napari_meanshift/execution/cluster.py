"""Runs a team's work on a dask.distributed cluster. Dask places each task, and repeats lost ones.

Tasks share nothing but files, so repeating one never means repeating those before it.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

_POLL_SECONDS = 0.05


class Cluster:
    """The workers of a client."""

    def __init__(self, client: Any, most_threads: int | None, check: Callable[[], object]) -> None:
        self._client, self._most_threads, self._check = client, most_threads, check

    @property
    def threads(self) -> int:
        """How many tasks can run at this moment. It is 1 while there are no workers yet."""
        present = sum(self._client.nthreads().values())
        return max(min(present, self._most_threads or present), 1)

    def map(
        self, work: Callable[[Any], Any], items: Iterable[Any], per_thread: int
    ) -> Iterator[Any]:
        """Yield each result in order, with so many tasks under way for each thread."""
        shared = self._client.submit(
            _first, [_Opaque(work)], pure=False
        )  # sent once, not each time
        pending: deque[Any] = deque()
        try:
            for item in items:
                pending.append(self._client.submit(_apply, shared, _Opaque(item), pure=False))
                while len(pending) >= per_thread * self.threads:
                    yield self._next(pending)
            while pending:
                yield self._next(pending)
        finally:
            self._client.cancel([*pending, shared])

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


class _Opaque:
    """Keeps Dask from looking into a value for tasks and keys."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _first(values: list[_Opaque]) -> _Opaque:
    return values[0]


def _apply(work: _Opaque, item: _Opaque) -> Any:
    return work.value(item.value)
