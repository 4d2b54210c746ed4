"""Tables of a result's regions and classes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from skimage.color import luv2rgb

from napari_meanshift.model.axes import SPATIAL, arranged, at_time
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
    return pd.concat(
        [
            pd.DataFrame(np.concatenate(keys), columns=["frame", "class", "pixels"]),
            pd.DataFrame(np.concatenate(centers), columns=list(image.value_names)),
        ],
        axis=1,
    )


def regions_table(records: Sequence[FrameRecord], labels: Any, image: Image) -> pd.DataFrame:
    """List each frame's regions, in the units of the image's spacing."""
    axes = [axis for axis in SPATIAL if axis in image.axes]
    step = {axis: image.spacing.get(axis, 1.0) for axis in axes}
    sizes = np.concatenate([record.sizes for record in records])
    centroids = np.concatenate([record.centroids for record in records])
    means = np.concatenate([_sums(record, labels, image) for record in records]) / sizes[:, None]
    columns = {
        "frame": np.concatenate([np.full(len(record.ids), record.time) for record in records]),
        "label": np.concatenate([record.ids for record in records]),
        "class": np.concatenate([record.classes for record in records]),
        "pixels": sizes.astype(np.int64),
        "size": sizes * math.prod(step.values()),
        **{axis.lower(): centroids[:, SPATIAL.index(axis)] * step[axis] for axis in axes},
        **{f"mean_{name}": means[:, c] for c, name in enumerate(image.value_names)},
    }
    return pd.DataFrame(columns).sort_values(["frame", "label"], ignore_index=True)


def _sums(record: FrameRecord, labels: Any, image: Image) -> np.ndarray:
    ids = arranged(*at_time(labels, image.label_axes, record.time), SPATIAL).ravel()
    values = arranged(*at_time(image.data, image.axes, record.time), "CZYX")
    rows = pd.Index(record.ids).get_indexer(pd.Index(ids)) + 1
    channels = values[: len(image.value_names)]
    return np.column_stack(
        [np.bincount(rows, c.ravel(), len(record.ids) + 1)[1:] for c in channels]
    )
