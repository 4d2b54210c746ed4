"""Parts of an image and of its mask: some frames, or a box."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from napari_meanshift.model.frames import mask_axes
from napari_meanshift.model.image import Image
from napari_meanshift.model.sources import files_of, pixels_of
from napari_meanshift.model.views import crop

Box = Mapping[str, slice]


def part_of(array: Any, axes: str, box: Box) -> Any:
    """Crop an array along those of its `axes` that `box` names, without reading it."""
    return crop(array, [box.get(axis, slice(None)) for axis in axes])


def image_part(image: Image, box: Box) -> Image:
    """Crop an image. Its axes stay, however short they get."""
    return replace(image, data=part_of(image.data, image.axes, box), files=tuple(files_of(image)))


def mask_part(mask: Any, image: Image, box: Box) -> Any:
    """Crop the mask of `image`, if it has one, as `image_part` crops the image."""
    if mask is None:
        return None
    pixels = pixels_of(mask)
    return part_of(pixels, mask_axes(image, tuple(pixels.shape)), box)


def select_frames(image: Image, mask: Any, frames: range | None) -> tuple[Image, Any]:
    """Keep some consecutive frames of an image and its mask. None keeps all."""
    if frames is None:
        return image, mask
    if not isinstance(frames, range):
        raise TypeError(f"frames must be a range, such as range(10, 20), not {frames!r}.")
    if frames.step != 1 or not 0 <= frames.start < frames.stop <= image.size("T"):
        raise ValueError(
            f"frames is {frames}, but must be consecutive frames within range({image.size('T')})."
        )
    box = {"T": slice(frames.start, frames.stop)}
    return image_part(image, box), mask_part(mask, image, box)
