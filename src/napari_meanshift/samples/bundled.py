"""Samples made from the pictures that ship inside scikit-image."""

import numpy as np
from skimage import data

from napari_meanshift.model.image import Image

PAN_FRAMES = 60
PAN_HEIGHT, PAN_WIDTH = 288, 352


def stained_tissue() -> Image:
    """Return a colour micrograph of colonic glands, stained with DAB and haematoxylin."""
    return Image(data.immunohistochemistry(), "YXC", rgb=True, name="stained tissue")


def astronaut_pan() -> Image:
    """Return a colour video in which the camera drifts over a portrait of Eileen Collins."""
    photo = data.astronaut()
    tops = np.linspace(0, 60, PAN_FRAMES, dtype=int)
    lefts = np.linspace(0, photo.shape[1] - PAN_WIDTH, PAN_FRAMES, dtype=int)
    frames = [
        photo[top : top + PAN_HEIGHT, left : left + PAN_WIDTH]
        for top, left in zip(tops, lefts, strict=True)
    ]
    return Image(np.stack(frames), "TYXC", rgb=True, name="astronaut pan")
