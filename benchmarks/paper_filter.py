"""The first paper's Figures 1 and 5: the ramp, and the filter's time."""

import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

import napari_meanshift as ms
from common import best_seconds, print_table
from paper_plots import COLORS, plots
from paper_sweeps import KERNELS, VARIANTS

_FIGURE_5 = {"spatial_bandwidth": 5, "range_bandwidth": 15, "tolerance": 0.001}
_SHARES = (0.25, 0.5, 0.75, 1)  # of each side
_SPATIAL = (2, 3, 5, 8, 11)
_TOLERANCES = (0.001, 0.01, 0.03, 0.1, 0.3)
_RAMP_TOLERANCES = (0.1, 0)  # the paper's usual one stops the inner pixels after one sweep
_FLAT = 0.25  # of the ramp's slope
_SHORTEST_PLATEAU = 5


def report_ramp(file: Path) -> None:
    """Filter a ramp of 256 by 100 pixels with each variant, and count the plateaus that form."""
    ramp = np.tile(np.arange(256, dtype=np.float32), (100, 1))
    variants, rows = (*VARIANTS, "fhms"), []
    with plots(file, 2 * len(_RAMP_TOLERANCES), len(variants), (3.6, 1.7)) as grid:
        for (row, tolerance), (column, variant) in product(
            enumerate(_RAMP_TOLERANCES), enumerate(variants)
        ):
            settings = ms.Smoothing(
                spatial_bandwidth=21, range_bandwidth=10, variant=variant, tolerance=tolerance
            )
            filtered = ms.smooth(ramp, settings, workers=1)
            profile = filtered[len(ramp) // 2]
            is_flat = np.abs(np.diff(profile)) < _FLAT
            is_flat = ndimage.binary_opening(is_flat, np.ones(_SHORTEST_PLATEAU))
            plateaus = ndimage.label(is_flat)[1]
            rows.append((tolerance, variant, plateaus, f"{is_flat.mean():.0%}"))
            picture, curve = grid[2 * row : 2 * row + 2, column]
            picture.imshow(filtered, cmap="gray", vmin=0, vmax=255, aspect="auto")
            picture.set(title=f"{variant}, tolerance {tolerance}", xticks=[], yticks=[])
            curve.plot(ramp[0], color="0.8")
            curve.plot(profile, color=COLORS[variant])
            curve.set(xlim=(0, 255))
    print_table(("Tolerance", "Variant", "Plateaus", "Share of the row that is flat"), rows)


def _milliseconds(picture: np.ndarray, **changes: Any) -> np.ndarray:
    """Time each kernel (a row) with each variant."""
    every = [
        ms.Smoothing(**_FIGURE_5 | changes, color_space="raw", kernel=kernel, variant=variant)
        for kernel, variant in product(KERNELS, VARIANTS)
    ]
    works = (partial(ms.smooth, picture, settings, workers=1) for settings in every)
    return 1000 * np.reshape(best_seconds(*works, clock=time.thread_time), (len(KERNELS), -1))


def report_times(picture: np.ndarray, file: Path) -> None:
    """Time the filter against the number of pixels, the spatial bandwidth and the tolerance."""
    height, width, _ = picture.shape
    crops = [picture[: int(height * share), : int(width * share)] for share in _SHARES]
    curves = {
        "Pixels": {crop.size // 3: _milliseconds(crop) for crop in crops},
        "hs": {hs: _milliseconds(picture, spatial_bandwidth=hs) for hs in _SPATIAL},
        "Tolerance": {limit: _milliseconds(picture, tolerance=limit) for limit in _TOLERANCES},
    }
    print_table(
        (
            "Varied",
            *(f"{kernel}: {what}" for kernel in KERNELS for what in ("cmms / cms, ms", "ratio")),
        ),
        (
            (
                f"{name} {value:,}",
                *(cell for a, b in times for cell in (f"{a:.0f} / {b:.0f}", f"{b / a:.2f}")),
            )
            for name, curve in curves.items()
            for value, times in curve.items()
        ),
    )
    with plots(file, 1, len(curves), (3.6, 2.8)) as grid:
        for axes, (name, curve) in zip(grid[0], curves.items(), strict=True):
            lines = np.reshape(list(curve.values()), (len(curve), -1)).T
            for (kernel, variant), line in zip(product(KERNELS, VARIANTS), lines, strict=True):
                style = "o-" if kernel == "normal" else "o--"
                axes.plot(list(curve), line, style, c=COLORS[variant], label=f"{variant}, {kernel}")
            axes.set(xlabel=name, ylabel="ms", xscale="log" if name == "Tolerance" else "linear")
            axes.set_ylim(0)
            if name == "Pixels":
                axes.locator_params(axis="x", nbins=4)
