"""What the workbench shows of a result besides its labels. This runs on a worker thread."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from napari.layers import Layer

from napari_meanshift.api.automatic import values_used
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.api.tallies import pixel_sides
from napari_meanshift.model.settings import FOLLOW_CELLS
from napari_meanshift.model.tiling import is_large
from napari_meanshift.model.units import short_unit
from napari_meanshift.plugin.colors import class_colors

_MOST_CURVES = 12
_HOVER = ("frame", "class", "size", "diameter", "circularity")


class Curves(NamedTuple):
    """Values over time, a row for each curve, with its RGBA colour if it has its own."""

    title: str
    first_frame: int
    values: np.ndarray
    colors: np.ndarray | None = None


class Overview(NamedTuple):
    """A result in a sentence and a plot, with its class colours or its cells' tracks."""

    summary: str
    curves: Curves
    automatic: Mapping[str, Any]
    colors: np.ndarray | None = None
    tracks: np.ndarray | None = None


def overview_of(result: Segmentation, sources: Sequence[Layer]) -> Overview:
    """Measure a result afresh, and leave nothing cached in it, since it may be edited meanwhile."""
    frames, first = result.image.size("T"), result.first_frame
    result = result.part(0, frames)
    used = values_used(result)
    if (centers := result.centers) is not None:
        colors = class_colors(result, sources)
        largest = centers.groupby("class")["pixels"].sum().nlargest(_MOST_CURVES).index
        pixels = centers[centers["class"].isin(largest)].pivot(
            index="frame", columns="class", values="pixels"
        )
        shares = (100 * pixels).div(centers.groupby("frame")["pixels"].sum(), axis=0)
        shares = shares.reindex(index=range(first, first + frames), columns=largest).fillna(0)
        curves = Curves("Class shares (%)", first, shares.to_numpy().T, colors[largest.to_numpy()])
        summary = _counted(round(len(centers) / frames), "class", "classes")
        return Overview(summary + " a frame" * (frames > 1), curves, used, colors)
    rows = result.tracks
    counts = np.bincount(rows[:, 1].astype(int) - first, minlength=frames)[np.newaxis]
    ids = len(np.unique(rows[:, 0]))
    if not isinstance(result.given, FOLLOW_CELLS):
        summary = _counted(round(counts.mean()), "region") + " a frame" * (frames > 1)
        return Overview(summary, Curves("Regions", first, counts), used)
    summary = _counted(ids, "track" if frames > 1 else "object")
    if frames > 1:
        _, daughters = np.unique(list(result.lineage.values()), return_counts=True)
        summary += f", {_counted(int((daughters > 1).sum()), 'division')}"
    if not ids:
        summary = "No objects. Give a diameter and a polarity, or raise the sensitivity"
    return Overview(summary, Curves("Objects", first, counts), used, tracks=rows)


def hover_features(result: Segmentation, index: int, tracks: np.ndarray | None) -> pd.DataFrame:
    """Give a row to each id: its measurements in one frame, and the span of its track."""
    image, part = result.image, result.part(index, index + 1)
    table = _recorded_sizes(part) if result.store and is_large(image) else part.table
    columns = [name for name in table if name in _HOVER or name.startswith("mean_")]
    features = table.set_index("label")[columns].round(2)
    if "T" not in image.axes:
        features = features.drop(columns="frame")
    elif tracks is not None and len(tracks):
        frames = pd.Series(tracks[:, 1].astype(int)).groupby(tracks[:, 0].astype(int))
        spans = pd.DataFrame({"first frame": frames.min(), "last frame": frames.max()})
        features = features.join(spans, how="outer")
        features["parent"] = pd.Series(result.lineage, dtype=float)
    unit = short_unit(image.length_unit("X")) if "X" in image.spacing else "px"
    size = f"volume ({unit}³)" if "Z" in image.axes else f"area ({unit}²)"
    named = features.rename(columns={"size": size, "diameter": f"diameter ({unit})"})
    return named.rename_axis("index").reset_index()


def _recorded_sizes(frame: Segmentation) -> pd.DataFrame:
    """Stand in for the table of a stored frame that would take long to read."""
    (record,), image = frame.records, frame.image
    pixel = pixel_sides(image)[0 if "Z" in image.axes else 1 :].prod()
    return pd.DataFrame({"label": record.ids, "frame": record.time, "size": record.sizes * pixel})


def _counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
