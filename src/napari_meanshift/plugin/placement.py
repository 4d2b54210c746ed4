"""Where a layer lies in the viewer, as keyword arguments for napari."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import pint
from napari.components import Dims
from napari.layers import Layer
from napari.utils.transforms import CompositeAffine

from napari_meanshift.model.image import Image

Placement = dict[str, Any]
Units = Sequence[pint.Unit] | None


def from_calibration(image: Image) -> Placement:
    """Place an image's axes, less C, by its own spacing and units."""
    known_units = pint.get_application_registry()
    units = [image.units.get(axis, "pixel") for axis in image.label_axes]
    return {
        "axis_labels": tuple(image.label_axes),
        "scale": [image.spacing.get(axis, 1.0) for axis in image.label_axes],
        # napari refuses units that pint does not know, such as "frame".
        "units": [unit if unit in known_units else "pixel" for unit in units],
    }


def like(source: Layer, first_axis: int = 0) -> Placement:
    """Place a layer exactly on `source`, whose axes it shares from `first_axis` on."""
    axes = list(range(first_axis, source.ndim))
    transform = _data_to_physical(source).set_slice(axes)
    return {
        "axis_labels": source.axis_labels[first_axis:],
        "units": source.units[first_axis:],
        "scale": transform.scale,
        "translate": transform.translate,
        "rotate": transform.rotate,
        "shear": transform.shear,
        "affine": source.affine.set_slice(axes).affine_matrix,
    }


def starting_at(placement: Placement, start: Sequence[int]) -> Placement:
    """Place a crop, whose first pixel was at `start` in the layer that `placement` is for."""
    keys = [key for key in ("scale", "translate", "rotate", "shear") if key in placement]
    transform = CompositeAffine(ndim=len(start), **{key: placement[key] for key in keys})
    return placement | {"translate": transform(start)}


def spanning(source: Layer, axis: int, length: int) -> Placement:
    """Place a layer on `source` so that its one index on `axis` covers all `length` there."""
    placement = like(source)
    placement["scale"][axis] *= length
    middle = np.zeros(source.ndim)
    middle[axis] = (length - 1) / 2
    return placement | {"translate": _data_to_physical(source)(middle)}


def pixel_at(layer: Layer, point: Sequence[float], units: Units) -> np.ndarray:
    """Give the place in a layer's data of a point in `units`, such as a viewer's ``dims.units``."""
    padded = np.array([*[0] * layer.ndim, *point])[-layer.ndim :]
    return np.asarray(layer.world_to_data(padded / _unit_sizes(layer, units)))


def show_index(dims: Dims, layer: Layer, axis: int, index: int) -> None:
    """Move the slider of one of a layer's axes to an index of its data."""
    world = layer.data_to_world([index * (each == axis) for each in range(layer.ndim)])
    point = world[axis] * _unit_sizes(layer, dims.units)[axis]
    dims.set_point(dims.ndim - layer.ndim + axis, point)


def _unit_sizes(layer: Layer, units: Units) -> np.ndarray:
    """Measure a layer's units in others. Its `world_to_data` knows only its own."""
    sizes = np.ones(layer.ndim)
    for axis, own, other in zip(count(-1, -1), layer.units[::-1], (units or ())[::-1]):
        if own != other and own.is_compatible_with(other):
            sizes[axis] = (1 * own).m_as(other)
    return sizes


def _data_to_physical(layer: Layer) -> CompositeAffine:
    return CompositeAffine(layer.scale, layer.translate, rotate=layer.rotate, shear=layer.shear)
