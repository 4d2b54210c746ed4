"""Carries whole frames through stages on a cluster, with the same result as in one process."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple
from uuid import uuid4

from napari_meanshift.execution.cluster import stop_if_cancelled
from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.model.shelf import Shelf

STATE = "state"  # the name on a shelf of the ordered stages' states
_PATIENCE_SECONDS = 2.0


class Relay(NamedTuple):
    """Takes a batch of frames through all stages in one task, so that no pixel is sent anywhere.

    An ordered stage waits for the state that the batch before leaves on the shelf `states(time)`.
    """

    read: Callable[[range], Iterable[Any]]
    works: Sequence[tuple[Callable[..., Any], bool]]
    states: Callable[[int], Shelf]
    start: int
    name: str

    @classmethod
    def of(
        cls,
        read: Callable[[range], Iterable[Any]],
        stages: Sequence[Stage],
        states: Callable[[int], Shelf],
        start: int,
    ) -> "Relay":
        """Prepare for the frames from `start`, whose states are on their shelf."""
        return cls(read, [(s.work, s.ordered) for s in stages], states, start, uuid4().hex)

    def carry(self, times: range) -> range:
        """Do all the work on some consecutive frames."""
        items, numbers = self.read(times), count()
        for work, ordered in self.works:
            if ordered:
                items, number = list(items), next(numbers)
                state = self._awaited(number, times.start)
                items = list(map(partial(work, state), items))
                self.states(times.stop).put(STATE, number, state)
                self._signal(number, times.stop).set()
            else:
                items = map(work, items)
        deque(items, maxlen=0)
        return times

    def _awaited(self, number: int, time: int) -> Any:
        from distributed import secede

        shelf, signal, has_slot = self.states(time), self._signal(number, time), True
        # The signal comes first, since a network file system remembers that a file was missing.
        while time > self.start and not (
            signal.wait(_PATIENCE_SECONDS) or shelf.has(STATE, number)
        ):
            stop_if_cancelled()
            if has_slot:  # the batch before may have lost its worker, and need this one's thread
                secede()
                has_slot = False
        signal.clear()
        return shelf.get(STATE, number)

    def _signal(self, number: int, time: int) -> Any:
        from distributed import Event, get_client

        return Event(f"{self.name}-{number}-{time}", get_client())
