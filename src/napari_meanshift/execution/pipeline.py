"""Carries frames through stages on threads, with the same result as on one."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import Any, NamedTuple

from napari_meanshift.execution.resources import keep_freed_memory
from napari_meanshift.execution.team import Team


class Stage(NamedTuple):
    """One step of the work on a frame: ``work(item)``, or ``work(state, item)``.

    A stage with a `state` sees frames one at a time, in order. All that it remembers is in that
    object, which holds no pixels of the input and no team, so that it can be saved and sent.
    """

    work: Callable[..., Any]
    state: Any = None

    @property
    def ordered(self) -> bool:
        """Whether it must see the frames in order."""
        return self.state is not None

    def apply(self, item: Any) -> Any:
        """Do the step."""
        return self.work(self.state, item) if self.ordered else self.work(item)


def stoppable(stages: Sequence[Stage], team: Team) -> list[Stage]:
    """Let a run stop in the middle of any stage but the last, which alone may write anything."""
    *working, last = stages
    return [*(stage._replace(work=partial(team.aside, stage.work)) for stage in working), last]


def run_stages(
    items: Iterable[Any], stages: Sequence[Stage], team: Team
) -> Generator[Any, None, None]:
    """Yield each item, in order, after all stages, holding one more than are being worked on."""
    workers = team.frames_at_once
    keep_freed_memory()
    if workers == 1:
        for item in items:
            for stage in stages:
                team.check()
                item = stage.apply(item)
            yield item
        return

    relay = _Relay(stages)
    pending: deque[Future[Any]] = deque()
    source = enumerate(items)
    with team.new_pool(workers, "meanshift") as pool:
        try:
            while True:
                try:
                    position, item = next(source)
                except StopIteration:
                    break
                except Exception:
                    # A source that fails loses none of the frames that it gave.
                    yield from (team.wait(future) for future in pending)
                    raise
                pending.append(pool.submit(relay.carry, position, item))
                while len(pending) > workers or (pending and pending[0].done()):
                    yield team.wait(pending.popleft())
            while pending:
                yield team.wait(pending.popleft())
        finally:
            relay.stop_from(0)
            team.stop()


class _Relay:
    """Lets one thread take an item all the way, so that its arrays stay in that core's cache."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self._stages = stages
        self._turns = [0] * len(stages)
        self._first_stopped = float("inf")
        self._changed = threading.Condition()

    def carry(self, position: int, item: Any) -> Any:
        try:
            for number, stage in enumerate(self._stages):
                self._await_turn(number, position)
                item = stage.apply(item)
                if stage.ordered:
                    with self._changed:
                        self._turns[number] += 1
                        self._changed.notify_all()
        except BaseException:
            self.stop_from(position)
            raise
        return item

    def stop_from(self, position: int) -> None:
        """Abandon the item at `position` and all later ones."""
        with self._changed:
            self._first_stopped = min(self._first_stopped, position)
            self._changed.notify_all()

    def _await_turn(self, number: int, position: int) -> None:
        if self._stages[number].ordered:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._turns[number] == position or position >= self._first_stopped
                )
        if position >= self._first_stopped:
            raise CancelledError
