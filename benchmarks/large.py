"""Runs into a store: memory and speed under a cap, a LocalCluster, and the serial share.

python benchmarks/large.py FOLDER [memory] [cluster] [serial] [--methods Palette ...] [--scale 0.1]

FOLDER gets the inputs and outputs, and needs 30 GB. Linux only.
"""

import argparse
import math
import os
import resource
import shutil
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import zarr

import napari_meanshift as ms
from common import best_seconds, print_machine, print_table
from large_data import FRAME_SIDE, slide, time_lapse

CAP = 2_000_000_000
METHODS = ("Palette", "Objects", "Regions", "Smoothing")
_WHOLE_SIDE = 2880  # about the largest frame that is not tiled


class Case(NamedTuple):
    """A method, and a stored input."""

    method: str
    path: Path

    @property
    def data(self) -> Any:
        """The lazy input."""
        return zarr.open_array(self.path, mode="r")

    @property
    def is_lapse(self) -> bool:
        """Whether the input is a time-lapse, or else a slide."""
        return self.path.name.startswith("lapse")

    @property
    def title(self) -> str:
        """The input's shape."""
        return " x ".join(f"{side:,}" for side in self.data.shape)

    def run(self, data: Any, name: str | None = None, **options: Any) -> Any:
        """Give the labels or the filtered image; with a `name`, in a new store."""
        if name is not None:
            options["out"] = self.path.with_name(f"{name}.ome.zarr")
            shutil.rmtree(options["out"], ignore_errors=True)
        settings, axes = getattr(ms, self.method)(), "TYX" if self.is_lapse else "YXC"
        if self.method == "Smoothing":
            return ms.smooth(data, settings, axes=axes, **options)
        return ms.segment(data, settings, axes=axes, **options).labels

    def pixels(self, data: Any) -> int:
        """Count positions, not channels."""
        return math.prod(data.shape[: 3 if self.is_lapse else 2])

    def warm_up(self) -> None:
        """Compile or load every kernel that the case needs."""
        folder = self.path.parent
        small = time_lapse(folder, 2) if self.is_lapse else slide(folder, _WHOLE_SIDE + 64)
        self.run(self._replace(path=small).data, "warm")


def alone(work: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a new process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def rate_in_memory(case: Case) -> float:
    """Return the pixels a second on a part that is loaded."""
    case.warm_up()
    frames = 48 if case.method in ("Palette", "Objects") else 4
    # On an untiled part, Objects would spend most of its time estimating the diameter.
    side = None if case.method == "Objects" else _WHOLE_SIDE
    part = case.data[:frames] if case.is_lapse else case.data[:side, :side]
    return case.pixels(part) / best_seconds(partial(case.run, part), repeats=2)[0]


def run_capped(case: Case) -> tuple[float, int]:
    """Return the seconds and the peak resident bytes. Allocating past CAP fails."""
    for limit in (resource.RLIMIT_DATA, resource.RLIMIT_RSS):
        resource.setrlimit(limit, (CAP, CAP))
    (seconds,) = best_seconds(partial(case.run, case.data, "capped"), repeats=1)
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return seconds, int(peak) * 1024


def memory_row(case: Case) -> list[str]:
    """Compare a capped run into a store with a run in memory."""
    in_memory, (seconds, peak) = alone(rate_in_memory, case), alone(run_capped, case)
    rate = case.pixels(case.data) / seconds
    figures = f"{seconds:.0f}", f"{peak / 1e9:.2f}", f"{rate / 1e6:.1f}", f"{in_memory / 1e6:.1f}"
    return [case.title, case.method, *figures, f"{rate / in_memory:.2f}"]


def cluster_row(case: Case) -> list[str]:
    """Time one and two worker processes, and then kill one of the two halfway."""
    from distributed import Client, LocalCluster

    def run_on(client: Client, name: str, **options: Any) -> Any:
        with client.as_current():
            return case.run(case.data, name, **options)

    options = {"threads_per_worker": 1, "dashboard_address": None, "silence_logs": 50}
    with ExitStack() as stack:
        clients = []
        for workers in (1, 2):
            own = stack.enter_context(LocalCluster(n_workers=workers, host="127.0.0.1", **options))
            clients.append(stack.enter_context(Client(own)))
            case.warm_up()
        one, two = best_seconds(*(partial(run_on, each, "timed") for each in clients))
        victims = list(clients[1].run(os.getpid).values())[:1]
        kill = partial(_kill, victims, time.monotonic() + two / 2)
        survived = run_on(clients[1], "killed", progress=kill)
    is_same = np.array_equal(survived.compute(), case.run(case.data[:]))
    same = "not killed" if victims else "yes" if is_same else "NO"
    return [case.title, case.method, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", same]


def _kill(victims: list[int], moment: float, *_: int) -> None:
    if victims and time.monotonic() > moment:
        os.kill(victims.pop(), signal.SIGKILL)


def serial_row(case: Case) -> list[str]:
    """Time, on one thread, what a cluster cannot share out."""
    from napari_meanshift.execution import pipeline, team

    spent: Counter[Any] = Counter()

    def timed(function: Callable[..., Any], key: Callable[..., Any]) -> Callable[..., Any]:
        def timing(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments)
            spent[key(*arguments)] += time.perf_counter() - start
            return result

        return timing

    case.warm_up()
    stages = timed(pipeline.Stage.apply, lambda stage, _: stage.work if stage.ordered else None)
    tiles = timed(team._do_once, lambda *_: "tiles")
    with patch.object(pipeline.Stage, "apply", stages), patch.object(team, "_do_once", tiles):
        (total,) = best_seconds(partial(case.run, case.data, "serial", workers=1), repeats=1)
    if case.is_lapse:
        shares = [seconds / total for stage, seconds in spent.items() if stage is not None]
        # Ordered stages overlap with each other and with the rest, so only the longest binds.
        share, estimate = sum(shares), min(100, 1 / max(shares))
    else:
        share = 1 - spent["tiles"] / total
        estimate = 1 / (share + (1 - share) / 100)
    return [case.title, case.method, f"{share:.1%}", f"{estimate:.0f}"]


def cases(options: argparse.Namespace, is_full: bool) -> Iterator[Case]:
    """List the full-sized cases, or smaller ones of some tens of seconds."""
    for is_lapse in (kind == "lapse" for kind in options.inputs):
        for method in options.methods:
            is_quick = method in ("Palette", "Objects")
            pixels = 8e9 / 2 if is_lapse else 4e8
            if not is_full:
                pixels = (5e8 if is_lapse else 12288**2) if is_quick else 8192**2
            pixels *= options.scale
            if is_lapse:
                yield Case(method, time_lapse(options.folder, math.ceil(pixels / FRAME_SIDE**2)))
            else:
                yield Case(method, slide(options.folder, round(math.sqrt(pixels))))


def main() -> None:
    """Print the tables that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", default=["memory", "cluster", "serial"])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument(
        "--inputs", nargs="+", choices=("lapse", "slide"), default=("lapse", "slide")
    )
    parser.add_argument("--scale", type=float, default=1.0, help="of the pixels of each input")
    options = parser.parse_args()
    print_machine()
    if "memory" in options.tables:
        rates = "Megapixels/s", "In memory", "Ratio"
        header = ("Input", "Method", "Seconds", "Peak GB", *rates)
        print_table(header, map(memory_row, cases(options, is_full=True)))
    if "cluster" in options.tables:
        header = ("Input", "Method", "One worker, s", "Two, s", "Ratio", "Same after a kill")
        print_table(header, map(cluster_row, cases(options, is_full=False)))
    if "serial" in options.tables:
        header = ("Input", "Method", "Serial share", "Estimated gain from 100 workers")
        print_table(header, map(serial_row, cases(options, is_full=False)))


if __name__ == "__main__":
    main()
