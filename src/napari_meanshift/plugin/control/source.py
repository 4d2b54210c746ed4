"""The layers that the user chose, as an image and a mask."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from napari.components import Dims
from napari.layers import Labels, Layer, Shapes

from napari_meanshift.api.masks import polygon_mask
from napari_meanshift.model.axes import without
from napari_meanshift.model.excerpts import Box, mask_part, part_of
from napari_meanshift.model.image import Image
from napari_meanshift.model.sources import as_image, pixels_of
from napari_meanshift.model.tiling import is_large
from napari_meanshift.model.views import Drawn
from napari_meanshift.plugin.placement import pixel_at
from napari_meanshift.plugin.source_file import calibrated

_ELLIPSE_CORNERS = 48


class Choice(NamedTuple):
    """One layer, or several as channels; the axes of each; a mask; and the frames to run."""

    layers: tuple[Layer, ...] = ()
    axes: str = ""
    mask: Layer | None = None
    frames: range | None = None

    @property
    def summary(self) -> str:
        """Name what departs from one whole layer, if anything does."""
        parts = [
            "masked" if self.mask is not None else "",
            "" if self.frames is None else f"frames {self.frames.start} to {self.frames.stop - 1}",
            f"{len(self.layers)} channels" if len(self.layers) > 1 else "",
        ]
        return ", ".join(filter(None, parts)).capitalize()


class Source:
    """A snapshot of a choice, which other threads may read whatever becomes of the layers.

    Attributes
    ----------
    channels
        The image of each layer.
    image
        Those together.
    layer_axes
        A letter for each of napari's dimensions of the layers.
    polygons
        The outlines of a Shapes mask, in the image's pixels.

    """

    def __init__(self, choice: Choice) -> None:
        self.layers, _, self.mask_layer, self.frames = choice
        if self.frames is not None and not self.frames:
            raise ValueError("The first frame comes after the last. Correct the frames.")
        self.channels = [calibrated(as_image(layer, choice.axes)) for layer in self.layers]
        self.image: Image = as_image(self.channels)
        self.layer_axes = self.channels[0].axes[: self.layers[0].ndim]
        self.polygons = self._outlines(choice.mask) if isinstance(choice.mask, Shapes) else None
        self._painted = pixels_of(choice.mask) if isinstance(choice.mask, Labels) else None

    @property
    def mask_channel_axis(self) -> int | None:
        """Where a painted mask has the image's C axis, as napari gives a new Labels layer."""
        axes = self.channels[0].axes
        has_all = self._painted is not None and self._painted.ndim == len(axes)
        return axes.index("C") if has_all and "C" in axes else None

    def mask(self, box: Box | None = None) -> Any:
        """Return the mask of the image, or of a box in it. None means that all pixels count."""
        box = box or {}
        if self.polygons is not None:
            axes = without(self.image.axes, "TZC")
            draw = partial(_drawn, self.polygons, axes)
            plane = part_of(Drawn(self.image.shape_of(axes), bool, draw), axes, box)
            return plane if not box and is_large(self.image) else np.asarray(plane)
        if (axis := self.mask_channel_axis) is not None:
            return np.any(part_of(self._painted, self.channels[0].axes, box), axis=axis)
        return mask_part(self._painted, self.image, box)

    def position(self, dims: Dims) -> dict[str, int]:
        """Give the pixel that is nearest to a viewer's sliders, by axis."""
        point = pixel_at(self.layers[0], dims.point, dims.units)
        return {
            axis: min(max(round(place), 0), self.image.size(axis) - 1)
            for axis, place in zip(self.layer_axes, point, strict=True)
        }

    def _outlines(self, shapes: Shapes) -> list[np.ndarray]:
        layer, plane = self.layers[0], [self.layer_axes.index(axis) for axis in "YX"]
        outlines = []
        for corners, kind in zip(shapes.data, shapes.shape_type, strict=True):
            if kind not in ("line", "path"):
                world = map(shapes.data_to_world, corners)
                pixels = np.array([pixel_at(layer, at, shapes.units) for at in world])[:, plane]
                outlines.append((_ellipse(pixels) if kind == "ellipse" else pixels).round())
        if not outlines:
            raise ValueError(
                f'"{shapes.name}" is empty. Draw a rectangle, ellipse or polygon in it.'
            )
        return outlines


def _drawn(polygons: list[np.ndarray], axes: str, *box: range) -> np.ndarray:
    rows, columns = box if axes == "YX" else box[::-1]
    corner = (rows.start, columns.start)
    plane = polygon_mask((len(rows), len(columns)), (polygon - corner for polygon in polygons))
    return plane if axes == "YX" else plane.T


def _ellipse(box: np.ndarray) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)[:, np.newaxis]
    reach = np.cos(angles) * (box[1] - box[0]) + np.sin(angles) * (box[3] - box[0])
    return np.asarray(box.mean(axis=0) + reach / 2)
