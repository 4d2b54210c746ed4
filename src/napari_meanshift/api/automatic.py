"""What automatic settings come to."""

from typing import Any

from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.methods.smoothing.plan import Defaults, Planner
from napari_meanshift.model.frames import FrameSource
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Smoothing


def values_used(result: Segmentation) -> dict[str, Any]:
    """Give each setting that a run resolved its value in the last frame that had one."""
    return {
        name: value
        for name in type(result.settings).model_fields
        for value in result.stats.get(name, ())
        if value is not None
    }


def bandwidths_for(image: Image, settings: Smoothing, mask: Any = None) -> dict[str, Any]:
    """Give the bandwidths that `smooth` would choose from the first frame."""
    return Planner(settings, image, Defaults()).plan(FrameSource(image, mask).read(0)).resolved
