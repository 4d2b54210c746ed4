"""Subscriptions to napari's events that can be ended together."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any


class Watch:
    """Calls back on some events of some objects. Those that an object lacks are skipped."""

    def __init__(self) -> None:
        self._connected: list[tuple[Any, Callable[[Any], object]]] = []

    def watch(
        self, objects: Iterable[Any], names: Sequence[str], callback: Callable[[Any], object]
    ) -> None:
        """Watch these in place of all others."""
        self.clear()
        self.add(objects, names, callback)

    def add(
        self, objects: Iterable[Any], names: Sequence[str], callback: Callable[[Any], object]
    ) -> None:
        """Watch these too."""
        for events in (watched.events for watched in objects if watched is not None):
            for emitter in (getattr(events, name) for name in names if hasattr(events, name)):
                emitter.connect(callback)
                self._connected.append((emitter, callback))

    def clear(self) -> None:
        """Stop watching."""
        while self._connected:
            emitter, callback = self._connected.pop()
            emitter.disconnect(callback)
