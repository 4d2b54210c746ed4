"""Takes objects from a label image that something else made."""

from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Partition, Runs
from napari_meanshift.model.settings import Tracking


def given_label_stages(_settings: Tracking, image: Image, _team: Team) -> list[Stage]:
    """Return the stage that turns each Frame of labels into a Partition."""
    if image.size("C") > 1:
        raise ValueError(
            f'Labels have no channels, but axes="{image.axes}" gives {image.size("C")}. '
            "Correct the axes, or pick one channel."
        )
    return [Stage(partial(_partition, dtype=np.dtype(image.data.dtype)))]


def _partition(frame: Frame, dtype: np.dtype[Any]) -> Partition:
    labels = frame.values[..., 0]
    # A binary mask, as a threshold or Fiji makes it, has one value for all of its objects.
    if dtype.kind == "b" or (dtype == np.uint8 and ((labels == 0) | (labels == 255)).all()):
        labels, _ = ndimage.label(labels)
    runs, values = Runs.of(labels if frame.valid is None else np.where(frame.valid, labels, 0))
    return Partition(frame.time, runs, np.zeros(len(values), np.int32))
