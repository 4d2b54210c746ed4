"""Print the tables of the Palette section of docs/benchmarks.md."""

import tracemalloc
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from typing import Any

import cv2
import numpy as np
from skimage.exposure import rescale_intensity

import napari_meanshift as ms
from common import CLIPS, best_seconds, print_machine, print_table, read_clip, read_stack

Row = tuple[object, ...]

PEER_FRAMES = 6
VI_PAIRS = 15
TENNIS_CUTS = (89, 148)


def run(stack: np.ndarray, workers: int = 1, **settings: Any) -> ms.Segmentation:
    """Segment a grey or colour sequence."""
    return ms.segment(stack, ms.Palette(**settings), axes="TYXC"[: stack.ndim], workers=workers)


def stream(stack: np.ndarray, workers: int = 1) -> None:
    """Segment a colour sequence frame by frame, keeping only the latest result."""
    deque(ms.segment_frames(stack, ms.Palette(), workers=workers), maxlen=1)


def spread_out(length: int, count: int) -> np.ndarray:
    """Choose evenly spaced indices."""
    return np.linspace(0, length - 1, count).astype(int)


def for_opencv(frame: np.ndarray) -> np.ndarray:
    """Stretch a grey frame to the 8-bit RGB that OpenCV's filter needs."""
    if frame.ndim == 3:
        return frame
    robust = tuple(np.percentile(frame, (0.1, 99.9)))
    return cv2.cvtColor(rescale_intensity(frame, robust, np.uint8), cv2.COLOR_GRAY2RGB)


def speed(
    name: str, stack: np.ndarray, peer_frames: int = PEER_FRAMES, work: Callable[..., object] = run
) -> Row:
    """Time OpenCV's filter, and Palette on one thread and on two."""
    sample = [for_opencv(stack[time]) for time in spread_out(len(stack), peer_frames)]
    run(stack[:2])
    seconds = best_seconds(
        lambda: [cv2.pyrMeanShiftFiltering(frame, 5, 16, maxLevel=0) for frame in sample],
        partial(work, stack),
        partial(work, stack, workers=2),
    )
    peer, one, two = 1000 * np.divide(seconds, (len(sample), len(stack), len(stack)))
    return (
        f"{name}, {stack.shape[2]}x{stack.shape[1]}",
        f"{peer:.0f}",
        f"{one:.2f}",
        f"{peer / one:.1f}",
        f"{1000 / one:.0f}",
        f"{1000 / two:.0f}",
        f"{one / two:.2f}",
    )


def speeds(stacks: dict[str, np.ndarray]) -> Iterator[Row]:
    """Time each sequence, and 1080p made in two ways, since enlarging removes detail."""
    for name, stack in stacks.items():
        yield speed(name, stack)
    clip = stacks["foreman"][:20]
    enlarged = np.stack([cv2.resize(f, (1920, 1080), interpolation=cv2.INTER_CUBIC) for f in clip])
    yield speed("foreman enlarged", enlarged, peer_frames=1)
    yield speed("foreman enlarged, streamed", enlarged, peer_frames=1, work=stream)
    yield speed("foreman tiled", np.tile(clip, (1, 4, 6, 1))[:, :1080, :1920].copy(), peer_frames=1)


def quantization(name: str, stack: np.ndarray) -> Row:
    """Compare 6 bits with 8, and with the paper's two speed-ups both off."""
    choices = ({"bits": 6}, {"bits": 8}, {"bits": 8, "propagate": False})
    works = [partial(run, stack[:60], **choice) for choice in choices]
    frames = len(stack[:60])
    classes = [f"{len(work().centers) / frames:.1f}" for work in works[:2]]
    return (name, *(f"{1000 * s / frames:.2f}" for s in best_seconds(*works)), *classes)


def flicker(classes: np.ndarray) -> float:
    """Return the mean variation of information between successive frames, in bits."""
    times = spread_out(len(classes) - 1, VI_PAIRS)
    return float(np.mean([ms.metrics.Overlap.of(*classes[t : t + 2]).vi() for t in times]))


def color_error(luv: np.ndarray, classes: np.ndarray) -> float:
    """Return the RMS distance of pixels from the mean of their class."""
    classes, channels = classes.ravel().astype(np.intp), luv.reshape(classes.size, -1).T
    sums = np.array([np.bincount(classes, channel) for channel in channels])
    explained = np.sum(sums**2 / np.maximum(np.bincount(classes), 1))
    return float(np.sqrt((np.square(channels, dtype=float).sum() - explained) / classes.size))


def error_ratios(stack: np.ndarray, classes: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """Divide each frame's colour error by that of a fresh start."""
    ratios = []
    for frame, *both in zip(stack, classes, fresh, strict=True):
        values = (
            cv2.cvtColor(frame / np.float32(255), cv2.COLOR_RGB2Luv) if frame.ndim == 3 else frame
        )
        ratios.append(np.divide(*(color_error(values, each) for each in both)))
    return np.array(ratios)


def propagation(name: str, stack: np.ndarray) -> tuple[Row, Row]:
    """Measure what propagation and hysteresis gain, and what they cost in colour error."""
    steady, loose, fresh = run(stack), run(stack, hysteresis=0), run(stack, propagate=False)
    few, many = (result.stats["iterations_per_center"] for result in (steady, fresh))
    gains = (
        name,
        f"{few:.2f} / {many:.2f}",
        f"{1 - few / many:.0%}",
        *(f"{flicker(result.classes):.2f}" for result in (steady, loose, fresh)),
        f"{np.mean(steady.labels[1:] == steady.labels[:-1]):.1%}",
    )
    ratios = error_ratios(stack, steady.classes, fresh.classes)
    at_cuts = ", ".join(f"{ratios[time]:.2f}" for time in TENNIS_CUTS) if name == "tennis" else ""
    return gains, (name, f"{ratios.mean():.2f}", f"{ratios.max():.2f}", at_cuts)


def streaming(clip: np.ndarray, length: int) -> Row:
    """Measure a stream's peak memory, on one thread and two."""
    held = []
    for workers in (1, 2):
        tracemalloc.start()
        results = ms.segment_frames(islice(cycle(clip), length), ms.Palette(), workers=workers)
        next(results)
        tracemalloc.reset_peak()  # starting reserves a block that it never touches
        deque(results, maxlen=1)
        held.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return (length, *(f"{most / 1e6:.1f}" for most in held))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    stacks = {name: read_clip(name) for name in CLIPS}
    stacks["HeLa"] = read_stack("ctc/Fluo-N2DL-HeLa/01")
    print_machine()
    print_table(
        (
            "Sequence",
            "OpenCV, ms",
            "Palette, ms",
            "Times as fast",
            "Frames/s",
            "Frames/s, 2 threads",
            "Gain of 2 threads",
        ),
        speeds(stacks),
    )
    print_table(
        (
            "Sequence",
            "6 bits, ms",
            "8 bits, ms",
            "8 bits, no propagation, ms",
            "Classes, 6 bits",
            "Classes, 8 bits",
        ),
        (quantization(*named) for named in stacks.items()),
    )
    gains, costs = zip(*(propagation(*named) for named in stacks.items()), strict=True)
    print_table(
        (
            "Sequence",
            "Iterations, with / without",
            "Saved",
            "VI",
            "VI, `hysteresis=0`",
            "VI, `propagate=False`",
            "Labels kept",
        ),
        gains,
    )
    print_table(("Sequence", "Mean error ratio", "Worst frame", "After each cut"), costs)
    print_table(
        ("Frames", "Peak MB", "Peak MB, 2 threads"),
        (streaming(stacks["tennis"], length) for length in (150, 900)),
    )
