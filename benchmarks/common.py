"""Data, timing and tables that the benchmarks share."""

import os
import platform
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import av
import numba
import numpy as np
import tifffile
from llvmlite.binding import get_host_cpu_name

_BESIDE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared" / "data"
DATA = Path(os.environ.get("MEANSHIFT_DATA", _BESIDE_CHECKOUT))
CLIPS = ("akiyo", "coastguard", "foreman", "garden", "tennis")


def data_files(pattern: str) -> list[Path]:
    """List the data files that match a glob pattern, or exit and say where they belong."""
    if not (files := sorted(DATA.glob(pattern))):
        raise SystemExit(f"Nothing matches {DATA / pattern}. See docs/benchmarks.md for the data.")
    return files


def read_clip(name: str) -> np.ndarray:
    """Decode one of CLIPS as 8-bit TYXC."""
    with av.open(data_files(f"videos/{name}_*.mp4")[0]) as video:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])


def write_video(path: Path, name: str, frames: int) -> None:
    """Loop one of CLIPS into an H.264 video."""
    clip = read_clip(name)
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", rate=30, height=clip.shape[1], width=clip.shape[2])
        for number in range(frames):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(clip[number % len(clip)])))
        video.mux(stream.encode())


def read_stack(folder: str) -> np.ndarray:
    """Stack the TIFF frames of a folder, such as "ctc/Fluo-N2DL-HeLa/01"."""
    return np.stack([tifffile.imread(file) for file in data_files(f"{folder}/*.tif")])


def best_seconds(
    *works: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Return the shortest time of each work. They take turns, so a busy spell hits all."""
    seconds = np.empty((repeats, len(works)))
    for repeat, turn in np.ndindex(seconds.shape):
        start = clock()
        works[turn]()
        seconds[repeat, turn] = clock() - start
    return seconds.min(axis=0).tolist()


def print_machine() -> None:
    """Say what the figures were measured on."""
    print(
        f"Measured on {os.cpu_count()} cores ({get_host_cpu_name()}), {platform.system()}, "
        f"Python {platform.python_version()}, Numba {numba.__version__}.\n"
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
