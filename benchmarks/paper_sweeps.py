"""Scores each variant of the first paper, and felzenszwalb, over a range of coarseness."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from skimage.segmentation import felzenszwalb

import napari_meanshift as ms
from napari_meanshift.api.frame_loop import finished_frames
from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.regions.grouping import components
from napari_meanshift.methods.smoothing.method import Smoothed, smoothing_stages
from region_data import Labelled

VARIANTS, KERNELS = ("cmms", "cms"), ("normal", "epanechnikov")
THRESHOLDS = (0.5, 0.71)  # as EDISON has it, and as the paper's Figure 2 does
PEER = "felzenszwalb"

# Range bandwidths and felzenszwalb's scales: the paper's, and a few of them.
FULL_SWEEP = (tuple(np.arange(6, 200, 3) / 10), tuple(range(10, 1500, 20)))
COARSE_SWEEP = ((1.8, 3.6, 5.4, 8.4, 13.2, 19.8), (10, 90, 290, 690, 1490))

Sweep = tuple[Sequence[float], Sequence[float]]


def groupings(picture: np.ndarray, settings: ms.Smoothing) -> list[np.ndarray]:
    """Filter once, and give what Regions' "components" with no minimum size does at THRESHOLDS."""
    image = ms.Image(picture)

    def stages(team: Team) -> list[Stage]:
        def group(smoothed: Smoothed) -> list[np.ndarray]:
            found = (components(smoothed.planes, threshold, team) for threshold in THRESHOLDS)
            return [grouping.labels.reshape(picture.shape[:2]) for grouping in found]

        return [*smoothing_stages(settings, image, team), Stage(group)]

    (found,) = finished_frames(image, None, stages, 1, None)
    return found


def _rows(example: Labelled, sweep: Sweep) -> Iterator[dict[str, object]]:
    references = ms.metrics.References(example.references)

    def scores(labels: np.ndarray) -> dict[str, float]:
        count = np.count_nonzero(np.bincount(labels.ravel()))
        return {"size": labels.size / count} | references.compare(labels)

    spaces = ("luv", "raw") if example.image.ndim == 3 else ("raw",)
    for variant, kernel, space, bandwidth in product(VARIANTS, KERNELS, spaces, sweep[0]):
        chosen = {"variant": variant, "kernel": kernel, "color_space": space}
        settings = ms.Smoothing(spatial_bandwidth=5, range_bandwidth=bandwidth, **chosen)
        for threshold, labels in zip(THRESHOLDS, groupings(example.image, settings), strict=True):
            yield chosen | {"threshold": threshold, "step": bandwidth} | scores(labels)
    for scale in sweep[1]:
        labels = felzenszwalb(example.image, scale, sigma=0.8, min_size=20)
        yield {"variant": PEER, "step": scale} | scores(labels)


def sweep_scores(examples: Sequence[Labelled], sweep: Sweep, cache: Path | None) -> pd.DataFrame:
    """Give a row for each image and setting. `step` is the range bandwidth, or the peer's scale."""
    tables = []
    for example in examples:
        key = hashlib.sha256(example.image.tobytes() + repr(sweep).encode()).hexdigest()[:16]
        file = cache / f"{key}.csv" if cache else None
        if file and file.exists():
            tables.append(pd.read_csv(file))
            continue
        tables.append(pd.DataFrame(_rows(example, sweep)))
        if file:
            tables[-1].to_csv(file, index=False)
    return pd.concat(tables, keys=range(len(tables)), names=["image"]).reset_index("image")
