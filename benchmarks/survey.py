"""Time every path on inputs that nothing was tuned to, and a new process's first result."""

import argparse
import math
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import napari_meanshift as ms
from common import best_seconds, print_machine, print_table
from survey_data import STILLS, TINY_SIDE, color, tiny_frames
from survey_paths import PARTS, Subject, Work
from survey_start import print_start_up

Maker = Callable[[int], ms.Image]
Way = Callable[[Subject], Work]

SMALL, MEDIUM, LARGE, FRAMES = 64 * 64, 1_000_000, 50_000_000, 10_000
_REPEAT_BELOW = 0.1  # seconds


class Cost(NamedTuple):
    """A path's time on an input, and how many times its time and memory on a tenth of that."""

    seconds: float
    time_growth: float
    memory_growth: float


def seconds(work: Work) -> float:
    """Give the processor time, which is the best of three if it is short."""
    (once,) = best_seconds(work, repeats=1, clock=time.process_time)
    if once > _REPEAT_BELOW:
        return once
    return min(once, *best_seconds(work, repeats=2, clock=time.process_time))


def peak_bytes(work: Work) -> int:
    """Give the most memory that is held, beyond the input."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def costs(ways: Mapping[str, Way], make: Maker, pixels: int) -> dict[str, Cost]:
    """Measure each path on one input, but for the formats that cannot hold it."""
    traced = pixels // 10 if make is tiny_frames else pixels  # tracing slows Python down
    sizes = [(max(size // 10, SMALL), size) for size in (pixels, traced)]
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        subjects = {
            size: Subject(make(size), Path(tempfile.mkdtemp(dir=folder)))
            for size in {SMALL, *sizes[0], *sizes[1]}
        }
        for title, way in ways.items():
            try:
                way(subjects[SMALL])()  # to compile
                tenth, whole = (seconds(way(subjects[size])) for size in sizes[0])
                less, more = (peak_bytes(way(subjects[size])) for size in sizes[1])
            except ms.WriteError:
                continue
            found[title] = Cost(whole, whole / tenth, more / less)
    return found


def print_part(part: str, ways: Mapping[str, Way], pixels: int, frames: int) -> None:
    """Print a row for each path, with its worst growth on any input."""
    columns = {name: (costs(ways, make, pixels), 1e9 / pixels) for name, make in STILLS.items()}
    columns["Tiny frame"] = costs(ways, tiny_frames, frames * TINY_SIDE**2), 1e6 / frames
    columns["64x64"] = costs(ways, color, SMALL), 1e3

    def row(title: str) -> list[str]:
        figures = [
            found[title].seconds * unit if title in found else math.nan
            for found, unit in columns.values()
        ]
        own = {name: found[title] for name, (found, _) in columns.items() if title in found}
        worst = (max((cost[field], name) for name, cost in own.items()) for field in (1, 2))
        return [
            title,
            *("refused" if math.isnan(n) else f"{n:,.{int(n < 10)}f}" for n in figures),
            *(f"{growth:.1f} ({name})" for growth, name in worst),
        ]

    header = [part.title(), *STILLS, "Tiny frame, µs", "64x64, ms", "Time x", "Memory x"]
    print_table(header, map(row, ways))


def main() -> None:
    """Print a table for each part."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}, start; or else all")
    parser.add_argument("--large", action="store_true", help="50 megapixels instead of one")
    parser.add_argument("--only", default="", help="only the rows with this in their title")
    asked = parser.parse_args()
    print_machine()
    for part in asked.parts or [*PARTS, "start"]:
        if part == "start":
            print_start_up()
        elif ways := {title: way for title, way in PARTS[part].items() if asked.only in title}:
            frames = FRAMES if asked.large or part == "methods" else FRAMES // 10
            print_part(part, ways, LARGE if asked.large else MEDIUM, frames)


if __name__ == "__main__":
    main()
