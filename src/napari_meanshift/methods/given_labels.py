"""Takes objects from a label image that something else made."""

import numpy as np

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
    return [Stage(_partition)]


def _partition(frame: Frame) -> Partition:
    labels = frame.values[..., 0]
    runs, values = Runs.of(labels if frame.valid is None else np.where(frame.valid, labels, 0))
    return Partition(frame.time, runs, np.zeros(len(values), np.int32))
