"""Waits for a call that cannot be interrupted, in a way that can."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import ContextVar, copy_context
from typing import TypeVar

Result = TypeVar("Result")

HEARTBEAT_SECONDS = 0.05

# What a thread that Ctrl-C does not reach calls while it waits. It raises to end the wait.
thread_check: ContextVar[Callable[[], object]] = ContextVar("thread_check", default=lambda: None)


def awaited(future: Future[Result], check: Callable[[], object]) -> Result:
    """Return a future's result, checking meanwhile."""
    while not future.done() and not wait([future], HEARTBEAT_SECONDS).done:
        check()
    return future.result()


def aside(work: Callable[[], Result], check: Callable[[], object] | None = None) -> Result:
    """Do `work` on a thread of its own, which is left to end by itself if the wait is interrupted.

    So the work must change nothing that its caller's user can see, such as a file or an output.
    """
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    # A pool's threads would hold up the program's exit.
    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return awaited(future, check or thread_check.get())
