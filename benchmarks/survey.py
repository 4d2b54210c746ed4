"""Time every path on inputs that nothing was tuned to, and a new process's first result."""

import argparse
import math
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import cache
from pathlib import Path

import napari_meanshift as ms
from common import best_seconds, print_machine, print_table
from survey_data import STILLS, TINY_SIDE, color, tiny_frames
from survey_paths import PARTS, Subject, Work
from survey_start import print_start_up

Maker = Callable[[int], ms.Image]
Way = Callable[[Subject], Work]

SMALL, MEDIUM, LARGE, FRAMES = 64 * 64, 1_000_000, 50_000_000, 10_000
_REPEAT_BELOW = 0.05  # seconds
_LEAST_BYTES = 100_000  # a smaller peak is the interpreter's, whatever the input
_scratch = tempfile.TemporaryDirectory()


@cache
def subject(make: Maker, pixels: int) -> Subject:
    """Make an input once for all paths."""
    return Subject(make(pixels), Path(tempfile.mkdtemp(dir=_scratch.name)))


def seconds(way: Way, make: Maker, pixels: int) -> float:
    """Give the processor time of a path, or NaN for a format that cannot hold the input."""
    try:
        work = way(subject(make, pixels))
        (once,) = best_seconds(work, repeats=1, clock=time.process_time)
    except ms.WriteError:
        return math.nan
    if once > _REPEAT_BELOW:
        return once
    return min(once, *best_seconds(work, repeats=2, clock=time.process_time))


def peak_bytes(way: Way, make: Maker, pixels: int) -> int:
    """Give the most memory that a path holds, beyond its input."""
    work = way(subject(make, pixels))
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return max(peak, _LEAST_BYTES)


def shown(number: float) -> str:
    """Round to what can be measured."""
    return "" if math.isnan(number) else f"{number:,.{int(number < 10)}f}"


def row(title: str, way: Way, pixels: int, frames: int) -> list[str]:
    """Give a path's cost on each input, and its worst growth from a tenth of that input."""
    sizes = {name: (make, pixels) for name, make in STILLS.items()}
    sizes["Tiny frames"] = tiny_frames, frames * TINY_SIDE**2
    costs, times, memories = [], {}, {}
    for name, (make, size) in sizes.items():
        seconds(way, make, SMALL)  # to compile
        tenth, whole = seconds(way, make, size // 10), seconds(way, make, size)
        costs.append(1e6 * whole / frames if make is tiny_frames else 1e9 * whole / size)
        if not math.isnan(whole):
            traced = size // 10 if make is tiny_frames else size  # tracing slows Python down
            times[name] = whole / tenth
            memories[name] = peak_bytes(way, make, traced) / peak_bytes(way, make, traced // 10)
    worst = (max(growth.items(), key=lambda pair: pair[1]) for growth in (times, memories))
    growths = [f"{ratio:.1f} ({name.lower()})" for name, ratio in worst]
    if pixels == LARGE:
        subject.cache_clear()
    return [title, *map(shown, (*costs, 1e3 * seconds(way, color, SMALL))), *growths]


def main() -> None:
    """Print a table for each part."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}, start; or all")
    parser.add_argument("--large", action="store_true", help="50 megapixels instead of one")
    parser.add_argument("--frames", type=int, default=FRAMES, help="how many tiny frames")
    parser.add_argument("--only", default="", help="only the rows with this in their title")
    asked = parser.parse_args()
    print_machine()
    for part in asked.parts or [*PARTS, "start"]:
        if part == "start":
            print_start_up()
            continue
        header = [part.title(), *STILLS, "Tiny frame, µs", "64x64, ms", "Time x", "Memory x"]
        sizes = LARGE if asked.large else MEDIUM, asked.frames
        ways = PARTS[part].items()
        print_table(header, (row(title, way, *sizes) for title, way in ways if asked.only in title))


if __name__ == "__main__":
    with _scratch:
        main()
