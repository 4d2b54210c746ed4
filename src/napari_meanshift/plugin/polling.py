"""How widgets wait for work on other threads."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import ProgressBar, PushButton
from qtpy.QtCore import QObject, QTimer
from qtpy.QtWidgets import QWidget

from napari_meanshift.plugin.errors import explain
from napari_meanshift.plugin.job import Job
from napari_meanshift.plugin.text import WrappedLabel

POLL_MILLISECONDS = 30


class Poller(QTimer):
    """Once woken, calls `poll`, which gives the milliseconds to its next call, or None to stop.

    It dies with its parent, so a late result has nowhere to arrive.
    """

    def __init__(self, parent: QObject, poll: Callable[[], int | None]) -> None:
        super().__init__(parent)
        self._poll = poll
        self.setSingleShot(True)
        self.timeout.connect(self._tick)

    def wake(self) -> None:
        """Poll as soon as the event loop is free."""
        if not self.isActive() or self.interval():
            self.start(0)

    def _tick(self) -> None:
        if (wait := self._poll()) is not None and not self.isActive():
            self.start(wait)


class JobControls:
    """The progress bar, Cancel button and status of a widget that does one job at a time.

    Parameters
    ----------
    owner
        The widget. Its job is cancelled when it is destroyed.
    on_change
        Called when a job starts or ends.
    cancelled
        What to say of a job that was stopped.

    """

    def __init__(
        self, owner: QWidget, on_change: Callable[[], object], cancelled: str = "Cancelled."
    ) -> None:
        self._on_change, self._cancelled = on_change, cancelled
        self._running: tuple[Job[Any], Callable[[Any], str]] | None = None
        self._poller = Poller(owner, self._poll)
        self.bar = ProgressBar(visible=False)
        self.cancel_button = PushButton(text="Cancel", visible=False)
        self.status = WrappedLabel()
        self.cancel_button.changed.connect(self.cancel)
        owner.destroyed.connect(self.cancel)

    @property
    def running(self) -> bool:
        """Whether there is a job."""
        return self._running is not None

    def start(
        self, work: Callable[..., Any], present: Callable[[Any], str], note: str = ""
    ) -> None:
        """Start a Job. `present` will get its result, and return the status."""
        self._running = Job(work), present
        self._show(note)
        self._poller.wake()

    def cancel(self) -> None:
        """Stop the job, if there is one."""
        if self._running is not None:
            self._running[0].cancel()

    def _poll(self) -> int | None:
        assert self._running is not None
        job, present = self._running
        done, self.bar.max = job.progress
        self.bar.value = done
        if not job.future.done():
            return POLL_MILLISECONDS
        self._running = None
        try:
            self._show(present(job.future.result()))  # Cancel may have come too late
        except Exception as error:
            sentence = self._cancelled if job.cancelled else explain(error)
            self._show(sentence, is_error=not job.cancelled)
        return None

    def _show(self, sentence: str, *, is_error: bool = False) -> None:
        self.bar.visible = self.cancel_button.visible = self.running
        self.status.say(sentence, is_error=is_error)
        self._on_change()
