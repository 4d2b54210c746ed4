"""A 1,000-frame video from file to file, against decoding and segmenting it alone."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

import napari_meanshift as ms
from common import best_seconds, print_machine, print_table, write_video
from napari_meanshift.api.batch import run_batch
from napari_meanshift.io.writers.formats import OUTPUT_FORMATS
from napari_meanshift.model.settings import Settings
from reading import by_av

FRAMES = 1000
SLOW_FRAMES = 100  # for the methods and formats that would take minutes


def alone(video: Path, settings: Settings, workers: int) -> None:
    """Decode with PyAV and segment, keeping nothing."""
    deque(ms.segment_frames(by_av(video), settings, axes="YXC", workers=workers), maxlen=0)


def row(video: Path, frames: int, settings: Settings, kind: str, workers: int, cpu: bool) -> list:
    """Time both, and watch the memory of file to file from a fifth of the way on."""
    process, resident, outputs = psutil.Process(), {}, []

    def watch(done: int, total: int) -> None:
        if done % 50 == 0 and done >= total / 5 and done not in resident:
            resident[done] = process.memory_info().rss

    def to_file() -> None:
        options = {"format": kind, "workers": workers, "overwrite": True, "progress": watch}
        (outcome,) = run_batch([video], video.parent / "out", settings, **options)
        if outcome.status != "done":
            raise SystemExit(outcome.message)
        outputs.append(outcome.output)

    clock: Callable[[], float] = time.process_time if cpu else time.perf_counter
    base, ours = best_seconds(
        partial(alone, video, settings, workers), to_file, repeats=2, clock=clock
    )
    files = [outputs[0], *outputs[0].rglob("*")]
    return [
        type(settings).__name__,
        f"`{kind}`",
        f"{frames:,}",
        workers,
        *(f"{1000 * seconds / frames:.2f}" for seconds in (base, ours)),
        f"{ours / base:.2f}",
        f"{(max(resident.values()) - next(iter(resident.values()))) / 1e6:.1f}",
        f"{sum(file.stat().st_size for file in files if file.is_file()) / frames / 1e3:.0f}",
    ]


def help_seconds(*words: str) -> float:
    """Time a new process that prints help."""
    command = [sys.executable, "-c", "from napari_meanshift.cli import app; app()", *words]
    ask = partial(subprocess.run, [*command, "--help"], check=True, capture_output=True)
    return best_seconds(ask, repeats=5)[0]


def main() -> None:
    """Print the table, and the time that help takes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="time the processor, on a busy machine")
    parser.add_argument("--all-formats", action="store_true", help="add a row for each format")
    asked = parser.parse_args()
    cases = [(FRAMES, ms.Palette(), "meanshift", workers) for workers in (1, 2)]
    cases += [(FRAMES, ms.Palette(), "ome-tiff", 1), (SLOW_FRAMES, ms.Objects(), "meanshift", 1)]
    cases += [(SLOW_FRAMES, ms.Regions(), "meanshift", 1)]
    if asked.all_formats:
        others = [kind for kind in OUTPUT_FORMATS if kind not in ("meanshift", "ome-tiff")]
        cases += [(SLOW_FRAMES, ms.Palette(), kind, 1) for kind in others]
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        videos = {frames: Path(folder, f"{frames}.mp4") for frames in (3, SLOW_FRAMES, FRAMES)}
        for frames, path in videos.items():
            write_video(path, "foreman", frames)
        for _, settings, kind, _ in cases:  # to compile
            run_batch([videos[3]], Path(folder, "out"), settings, format=kind, overwrite=True)
        header = ["Method", "Format", "Frames", "Threads", "Alone, ms a frame", "File to file"]
        print_table(
            [*header, "Ratio", "Memory growth, MB", "kB a frame"],
            (row(videos[case[0]], *case, asked.cpu) for case in cases),
        )
    print(
        f"`--help` takes {help_seconds():.2f} s; `regions --help`, {help_seconds('regions'):.2f} s."
    )


if __name__ == "__main__":
    main()
