"""The first paper's Figures 6 and 7: each measure against mean segment size."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from common import print_table
from paper_plots import COLORS, plots
from paper_sweeps import PEER, THRESHOLDS, VARIANTS

Row = tuple[object, ...]

_CURVE = ["threshold", "color_space", "kernel", "variant"]
_TITLES = {"pri": "PRI", "bde": "BDE, pixels", "vi": "VI, bits", "gce": "GCE"}
_SPACES = {"luv": "Luv", "raw": "raw"}
_RESAMPLES = 200


def _medians(scores: pd.DataFrame) -> pd.DataFrame:
    measured = ["size", *_TITLES, "covering"]
    return scores.groupby([*_CURVE, "step"], dropna=False)[measured].median().reset_index()


def _best(curve: pd.DataFrame) -> Row:
    best = curve.loc[curve["pri"].idxmax()]
    return (
        f"{best['pri']:.3f} ({best['step']:g})",
        f"{curve['bde'].min():.1f}",
        f"{curve['vi'].min():.2f}",
        f"{curve['covering'].max():.3f}",
    )


def _best_rows(medians: pd.DataFrame) -> Iterator[Row]:
    for (threshold, space, kernel), both in medians.groupby(_CURVE[:3]):
        cells = zip(*(_best(both[both["variant"] == name]) for name in VARIANTS), strict=True)
        yield f"{_SPACES[space]}, {kernel}, {threshold}", *(" / ".join(pair) for pair in cells)
    yield PEER, *_best(medians[medians["variant"] == PEER])


def _gains(sizes: np.ndarray, values: np.ndarray, steps: np.ndarray, sign: int) -> list[float]:
    """Give the second curve's gain on the first: averaged along three axes, and best on best."""
    bandwidths = np.linspace(steps[0], steps[-1])
    logs = np.log(sizes)
    shared = sizes.min(axis=1).max(), sizes.max(axis=1).min()
    pairs = (
        [np.interp(bandwidths, steps, curve) for curve in values],
        *(
            [np.interp(np.log(spaced(*shared)), *curve) for curve in zip(logs, values, strict=True)]
            for spaced in (np.geomspace, np.linspace)
        ),
        sign * (sign * values).max(axis=1),
    )
    return [sign * float(np.mean(new / old - 1)) for old, new in pairs]


def _gain_rows(scores: pd.DataFrame) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for (threshold, space, kernel), both in scores.groupby(_CURVE[:3]):
        steps = np.unique(both["step"])
        ordered = both.sort_values(["image", "variant", "step"])[["size", "pri", "bde"]]
        images = ordered.to_numpy().reshape(-1, len(VARIANTS), len(steps), 3)
        found = []
        for chosen in (images, *rng.choice(images, (_RESAMPLES, len(images)))):
            sizes, pri, bde = np.moveaxis(np.median(chosen, axis=0), -1, 0)
            found.append(_gains(sizes, pri, steps, 1) + _gains(sizes, bde, steps, -1))
        gains, errors = 100 * np.array(found[0]), 100 * np.std(found[1:], axis=0)
        cells = (f"{gain:+.1f} ± {error:.1f}" for gain, error in zip(gains, errors, strict=True))
        yield f"{_SPACES[space]}, {kernel}, {threshold}", *cells


def report_quality(scores: pd.DataFrame, file: Path) -> None:
    """Print the best of each curve and what cms gains, and plot the curves."""
    medians, first = _medians(scores), "Space, kernel, threshold"
    print(f"Medians over {scores['image'].nunique()} images; cmms / cms.\n")
    print_table((first, "PRI (at hr)", "BDE", "VI", "Covering"), _best_rows(medians))
    ways = ("by hr", "by log size", "by size", "best")
    print("The gain of cms over cmms, in percent.\n")
    print_table((first, *(f"{m}, {w}" for m in ("PRI", "BDE") for w in ways)), _gain_rows(scores))

    peer = medians[medians["variant"] == PEER]
    with plots(file, len(THRESHOLDS), len(_TITLES), (3.1, 3.0)) as grid:
        for row, threshold in zip(grid, THRESHOLDS, strict=True):
            curves = medians[medians["threshold"] == threshold].groupby(_CURVE[1:])
            for axes, (measure, title) in zip(row, _TITLES.items(), strict=True):
                for (space, kernel, variant), curve in curves:
                    axes.plot(
                        curve["size"],
                        curve[measure],
                        "o-" if kernel == "normal" else "o--",
                        color=COLORS[variant],
                        markerfacecolor=None if space == "luv" else "white",
                        markersize=4,
                        linewidth=1,
                        label=f"{variant}, {_SPACES[space]}, {kernel}",
                    )
                axes.plot(peer["size"], peer[measure], "s-", color=COLORS[PEER], ms=4, label=PEER)
                axes.set(xscale="log", xlabel="Mean segment size, pixels")
                axes.set_title(f"{title}; threshold {threshold}")
