"""The usual training-free pipeline: a threshold, a watershed and laptrack, given the diameter."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from laptrack import LapTrack
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.filters import threshold_li
from skimage.measure import regionprops_table
from skimage.segmentation import watershed
from skimage.util import map_array


def threshold_and_split(
    frame: np.ndarray, diameter: float, threshold: Callable[[np.ndarray], float] = threshold_li
) -> np.ndarray:
    """Label the bright objects of one frame."""
    smooth = ndimage.gaussian_filter(frame.astype(np.float32), diameter / 20)
    mask = ndimage.binary_fill_holes(smooth > threshold(smooth))
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), diameter / 20)
    peaks = peak_local_max(depth, min_distance=max(round(diameter / 3), 1), exclude_border=False)
    seeds = np.zeros(mask.shape, np.int32)
    seeds[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = watershed(-depth, seeds, mask=mask)
    return labels * (np.bincount(labels.ravel()) > 0.08 * diameter**2)[labels]


def link(labels: np.ndarray, diameter: float) -> tuple[np.ndarray, dict[int, int]]:
    """Return the labels with lasting ids, and each daughter's mother."""
    spots = pd.concat(
        pd.DataFrame(regionprops_table(frame, properties=("label", "centroid"))).assign(frame=time)
        for time, frame in enumerate(labels)
    )
    reach = diameter**2
    tracker = LapTrack(cutoff=reach, gap_closing_cutoff=reach, splitting_cutoff=reach)
    tracks, splits, _ = tracker.predict_dataframe(spots, ["centroid-0", "centroid-1"])
    linked = np.zeros_like(labels)
    for time, rows in tracks.groupby("frame"):
        linked[time] = map_array(
            labels[time], rows["label"].to_numpy(), rows["track_id"].to_numpy() + 1
        )
    return linked, {row.child_track_id + 1: row.parent_track_id + 1 for row in splits.itertuples()}
