"""Tables of a result's regions and classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from skimage.color import luv2rgb

from napari_meanshift.api.measurements import columns_of
from napari_meanshift.api.tallies import tallies_by_frame
from napari_meanshift.model.axes import SPATIAL
from napari_meanshift.model.image import Image
from napari_meanshift.model.record import FrameRecord


def centers_table(records: Sequence[FrameRecord], image: Image) -> pd.DataFrame:
    """List the classes that have pixels in each frame."""
    keys, centers = [np.empty((0, 3), np.int64)], [np.empty((0, len(image.value_names)))]
    for record in records:
        if record.centers is None:
            continue
        numbers, values, white = record.centers
        order = np.argsort(numbers)
        rows = np.searchsorted(numbers[order], record.classes)
        pixels = np.bincount(rows, record.sizes, len(numbers)).astype(np.int64)
        present = order[pixels > 0]
        times = np.full(len(present), record.time)
        keys.append(np.column_stack((times, numbers[present], pixels[pixels > 0])))
        centers.append(values[present] if white is None else luv2rgb(values[present]) * white)
    own = ["frame", "class", "pixels"]
    names = [f"{name}_value" if name in own else name for name in image.value_names]
    return pd.concat(
        [
            pd.DataFrame(np.concatenate(keys), columns=own),
            pd.DataFrame(np.concatenate(centers), columns=names),
        ],
        axis=1,
    )


def regions_table(
    labels: Any,
    image: Image,
    *,
    classes: Any = None,
    lineage: Mapping[int, int] | None = None,
    intensities: bool = True,
    first_frame: int = 0,
) -> pd.DataFrame:
    """Measure each frame's regions in any `labels` on `image`, in the units of its spacing."""
    tallies = tallies_by_frame(labels, classes, image, intensities)
    frames = [columns_of(tally, image, first_frame + time) for time, tally in enumerate(tallies)]
    table = pd.DataFrame({name: np.concatenate([f[name] for f in frames]) for name in frames[0]})
    if lineage is not None:
        parents = pd.Series(lineage, dtype=np.int64).reindex(table["label"], fill_value=0)
        table.insert(2, "parent", parents.to_numpy())
    if "T" in image.axes:
        table["time"] = table["frame"] * image.spacing.get("T", 1.0)
        place = [axis.lower() for axis in SPATIAL if axis in image.axes]
        steps = table.groupby("label")[["time", *place]].diff()
        table["speed"] = np.linalg.norm(steps[place], axis=1) / steps["time"]
    return table
