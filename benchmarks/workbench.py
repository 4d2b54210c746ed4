"""How soon the workbench answers, in a real viewer. It needs a display, or xvfb-run.

With --cold, Numba's cache starts empty, as it does after installing. With --runs, it compares
Run with the same call from Python instead, on all inputs or those with INPUT in their name.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

import numpy as np
from qtpy.QtCore import QEventLoop, Qt, QTimer

CHANGES = 5
FRAMES = 200


class Watchdog:
    """Notes the gaps between the ticks of a timer on the GUI thread."""

    def __init__(self) -> None:
        self._last, self._longest = time.perf_counter(), 0.0
        self._timer = QTimer()
        self._timer.timeout.connect(self._tick)
        self._timer.start(2)

    def take(self) -> str:
        """Return the longest gap since the last call."""
        self._tick()
        longest, self._longest = self._longest, 0.0
        return milliseconds(longest)

    def _tick(self) -> None:
        now = time.perf_counter()
        self._last, self._longest = now, max(self._longest, now - self._last)


def milliseconds(seconds: float) -> str:
    """Format a time."""
    return f"{1000 * seconds:.0f} ms"


def seconds_until(is_done: Callable[[], object], action: Callable[[], object] = bool) -> float:
    """Act, and run the event loop until something holds."""
    start, loop, timer = time.perf_counter(), QEventLoop(), QTimer()
    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: is_done() and loop.quit())
    timer.start(1)
    action()
    loop.exec()
    return time.perf_counter() - start


def pause(seconds: float) -> None:
    """Let the GUI catch up."""
    end = time.perf_counter() + seconds
    seconds_until(lambda: time.perf_counter() > end)


def measure(bench: Any, watchdog: Watchdog, variant: Callable[[int], Any]) -> list[str]:
    """Choose a method, change a setting a few times, run, and cancel."""
    previewing = bench.controller.previewing

    def change(step: int) -> float:
        before = previewing.shown
        seconds = seconds_until(
            lambda: previewing.shown > before, lambda: setattr(bench, "settings", variant(step))
        )
        seconds_until(lambda: not bench.busy)
        pause(0.1)
        return seconds

    watchdog.take()
    first, first_stall = change(0), watchdog.take()
    latency, stall = median(change(step + 1) for step in range(CHANGES)), watchdog.take()
    seconds_until(lambda: bench.controller.job.progress[0] >= 8, bench.run)
    job = bench.controller.job
    cancel = seconds_until(job.future.done, bench.run_bar.cancel_button.click)
    seconds_until(lambda: not bench.busy)
    pause(0.2)
    timed = map(milliseconds, (latency, cancel))
    return [f"{first:.1f} s", *timed, first_stall, stall, watchdog.take()]


def rows() -> Iterator[list[str]]:
    """Measure each method on a grey and on a colour time-lapse of 512 x 512 pixels."""
    import napari

    import napari_meanshift as ms
    from napari_meanshift import samples
    from napari_meanshift.plugin.workbench import open_workbench

    variants = {
        "Objects": lambda step: ms.Objects(sensitivity=0.4 + step / 50),
        "Regions": lambda step: ms.Regions(min_size=10 + step),
        "Regions, Detail": lambda step: ms.Regions(threshold=1 + step / 5),
        "Palette": lambda step: ms.Palette(min_size=10 + step),
        "Smoothing": lambda step: ms.Smoothing(spatial_bandwidth=4.9 + step / 100),
    }
    frames = {
        "16-bit cells": samples.simulate_cells(frames=1, size=512, cells=30).image.data[0],
        "RGB tissue": samples.stained_tissue().data,
    }
    viewer, watchdog = napari.Viewer(), Watchdog()
    for name, frame in frames.items():
        viewer.layers.clear()
        viewer.add_image(np.broadcast_to(frame, (FRAMES, *frame.shape)))
        pause(0.5)
        bench = open_workbench(viewer)
        for method, variant in variants.items():
            yield [name, method, *measure(bench, watchdog, variant)]
            del viewer.layers[2:]
    # What napari itself takes, with no workbench, to add and draw a layer.
    viewer.window.remove_dock_widget(bench)
    pause(0.5)
    watchdog.take()
    viewer.add_labels(np.ones((8, 512, 512), np.int32))
    pause(0.5)
    yield ["napari alone", "`add_labels`", "", "", "", "", "", watchdog.take()]
    viewer.close()


def shapes() -> Iterator[tuple[str, np.ndarray, str]]:
    """Give inputs that stress different parts of a run, with their axes."""
    from napari_meanshift import samples

    cells = samples.simulate_cells(frames=24, size=256, cells=12).image.data
    small = samples.simulate_cells(frames=20, size=64, cells=2).image.data
    yield "64 x 64", small[0], "YX"
    yield "10,000 frames of 32 x 32", np.tile(small[:, 16:48, 16:48], (500, 1, 1)), "TYX"
    yield "8 channels of 256 x 256", cells[::3], "CYX"
    yield "Volume, 24 x 256 x 256", cells, "ZYX"
    yield "4096 x 4096", np.tile(cells[0], (16, 16)), "YX"


def run_rows(only: str) -> Iterator[list[str]]:
    """Time Run beside the same call from Python, once the kernels are loaded."""
    import napari

    import napari_meanshift as ms
    from napari_meanshift.plugin.workbench import open_workbench

    viewer, watchdog = napari.Viewer(), Watchdog()
    bench = open_workbench(viewer)
    bench.run_bar.preview_box.click()
    for name, data, axes in (shape for shape in shapes() if only in shape[0]):
        viewer.layers.clear()
        viewer.add_image(data)
        bench.inputs.axes.value = axes
        for settings in (ms.Objects(), ms.Regions(), ms.Palette(), ms.Smoothing()):
            bench.settings = settings
            seconds_until(lambda: not bench.busy)
            pause(0.3)
            start = time.perf_counter()
            (ms.smooth if type(settings) is ms.Smoothing else ms.segment)(data, settings, axes=axes)
            python = time.perf_counter() - start
            watchdog.take()
            done = seconds_until(lambda: bench.controller.job is None, bench.run)
            idle = done + seconds_until(lambda: not bench.busy)
            if bench.controller.is_error:
                raise RuntimeError(bench.controller.status)
            times = (f"{seconds:.2f} s" for seconds in (python, done, idle))
            yield [name, type(settings).__name__, *times, watchdog.take()]
            del viewer.layers[1:]
    viewer.close()


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--runs", nargs="?", const="", metavar="INPUT")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        if arguments.cold:
            os.environ["NUMBA_CACHE_DIR"] = cache
        from common import print_machine, print_table  # which loads Numba

        print_machine()
        if arguments.runs is not None:
            columns = ["Input", "Method", "Python", "Run", "Run and summary", "Stall"]
            print_table(columns, run_rows(arguments.runs))
            return
        times = ["First preview", "Preview", "Cancel"]
        stalls = [f"Stall: {when}" for when in ("first preview", "previews", "run")]
        print_table(["Image", "Method", *times, *stalls], rows())


if __name__ == "__main__":
    main()
