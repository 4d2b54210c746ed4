"""The sequence paper's Tables 1 and 2, and its curves of quality over time."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import napari_meanshift as ms
from common import best_seconds, print_table, read_clip
from paper_plots import plots

Row = tuple[object, ...]

SEQUENCES = ("coastguard", "garden", "foreman", "tennis")
_MINIMAL = 3  # removes only regions of 1 and 2 pixels
_SETTINGS = {
    "original": ms.Palette(bits=8, propagate=False),
    **{f"{bits} bits": ms.Palette(bits=bits, hysteresis=0) for bits in (8, 6, 4)},
    **{f"{bits} bits, hysteresis": ms.Palette(bits=bits) for bits in (8, 6, 4)},
    "minimal, original": ms.Palette(bits=8, propagate=False, min_size=_MINIMAL),
    "minimal, 6 bits": ms.Palette(hysteresis=0, min_size=_MINIMAL),
    "minimal, 6 bits, hysteresis": ms.Palette(min_size=_MINIMAL),
}
_TITLES = {
    "regions": "Regions",
    "compactness": "Compactness",
    "circularity": "Circularity",
    "elongation": "Elongation",
    "si": "SI",
    "texture_variance": "Texture variance",
    "elongation_difference": "Elongation difference",
    "size_difference": "Size difference",
}
_COLORS = {"original": "0.35", "8 bits": "#0072b2", "6 bits": "#009e73", "4 bits": "#d55e00"}
_TIMED_FRAMES = 60
_SMOOTHED_FRAMES = 9


class Run(NamedTuple):
    """One setting's iterations for each centre, its classes over all frames, and its measures."""

    iterations: float
    classes: int
    curves: pd.DataFrame


def _segment(clip: np.ndarray, name: str) -> ms.Segmentation:
    return ms.segment(clip, _SETTINGS[name], axes="TYXC", workers=1)


def _run(clip: np.ndarray, name: str) -> Run:
    result = _segment(clip, name)
    curves = pd.DataFrame(ms.metrics.describe_frames(zip(result.labels, clip, strict=True)))
    return Run(result.stats["iterations_per_center"], len(result.centers), curves)


def _table_1(runs: dict[str, dict[str, Run]]) -> Iterator[Row]:
    for sequence, run in runs.items():
        old, *new = (run[name].iterations for name in ("original", "8 bits", "8 bits, hysteresis"))
        cells = (f"{each:.2f} ({1 - each / old:.0%})" for each in new)
        yield sequence, len(run["original"].curves), f"{old:.2f}", *cells


def _table_2(sequence: str, clip: np.ndarray, run: dict[str, Run]) -> Row:
    names = ("original", "8 bits", "6 bits", "8 bits, hysteresis", "6 bits, hysteresis")
    works = (partial(_segment, clip[:_TIMED_FRAMES], name) for name in names)
    original, eight, six, steady_eight, steady_six = best_seconds(*works, clock=time.thread_time)
    return (
        sequence,
        *(f"{run[a].classes} / {run[b].classes}" for a, b in (names[1:3], names[3:])),
        f"{1 - six / eight:.0%}",
        f"{1 - steady_six / steady_eight:.0%}",
        f"{1 - eight / original:.0%}",
    )


def _quality_rows(runs: dict[str, dict[str, Run]]) -> Iterator[Row]:
    """Give the original's means, and the others' changes from it: the mean and the range."""
    means = {
        name: pd.DataFrame([run[name].curves.mean() for run in runs.values()])[list(_TITLES)]
        for name in _SETTINGS
    }
    for name, found in means.items():
        if name.endswith("original"):
            original = found
            yield (
                name,
                *(f"{value:.3g}" if value < 100 else f"{value:.0f}" for value in found.mean()),
            )
        else:
            changes = 100 * (found / original - 1)
            yield name, *(f"{c.min():+.0f} to {c.max():+.0f}%" for _, c in changes.items())


def _plot(runs: dict[str, dict[str, Run]], names: list[str], file: Path) -> None:
    with plots(file, len(_TITLES), len(runs), (3.0, 1.5)) as grid:
        for column, (sequence, run) in zip(grid.T, runs.items(), strict=True):
            column[0].set_title(sequence)
            column[-1].set_xlabel("Frame")
            for name in names:
                curves = run[name].curves.rolling(_SMOOTHED_FRAMES, 1, center=True).mean()
                color = next(color for part, color in _COLORS.items() if part in name)
                style = ":" if name.endswith("hysteresis") else "-"
                for axes, measure in zip(column, _TITLES, strict=True):
                    axes.plot(curves[measure], style, color=color, linewidth=1.2, label=name)
        for axes, title in zip(grid[:, 0], _TITLES.values(), strict=True):
            axes.set_ylabel(title.replace(" ", "\n"))


def report_sequences(frames: int | None, folder: Path) -> None:
    """Run every setting on the first `frames` of each sequence."""
    runs, timed = {}, []
    for sequence in SEQUENCES:
        clip = read_clip(sequence)[:frames]
        runs[sequence] = {name: _run(clip, name) for name in _SETTINGS}
        timed.append(_table_2(sequence, clip, runs[sequence]))
    steady = "With hysteresis"
    print_table(("Sequence", "Frames", "Original", "Propagated (saved)", steady), _table_1(runs))
    saved = ("Time saved by 6 bits", steady, "Time saved by propagation")
    print_table(("Sequence", "Classes, 8 / 6 bits", steady, *saved), timed)
    print_table(("Setting", *_TITLES.values()), _quality_rows(runs))
    minimal = [name for name in _SETTINGS if name.startswith("minimal")]
    _plot(runs, [name for name in _SETTINGS if name not in minimal], folder / "sequences.png")
    _plot(runs, minimal, folder / "sequences-minimal.png")
