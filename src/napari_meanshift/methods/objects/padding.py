"""Leaves out the blank margin that registering, rotating or padding a frame adds to it."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_meanshift.model.frames import Frame

_LEAST_FIELD = 0.3  # of the plane
_SOLID = 0.98  # the share of the field that must differ from the margin
_RECTANGLE = 12.0  # area over the root of the covariance's determinant; an ellipse has 12.57
_NEARLY = 0.1
_CROPPED = 0.4  # a field that holds this share of the plane's border was cut by it
_BLEND = 2  # pixels that interpolation mixes with the margin


def without_padding(frame: Frame) -> Frame:
    """Mask each plane's margin, which would pass for the background of one huge object."""
    if frame.valid is not None:  # masked pixels must influence nothing
        return frame
    fields = {z: field for z, field in enumerate(map(_field, frame.values)) if field is not None}
    if not fields:
        return frame
    valid = np.ones(frame.values.shape[:3], bool)
    for z, field in fields.items():
        valid[z] = ndimage.minimum_filter(field, 2 * _BLEND + 1)
    return replace(frame, valid=valid)


def _field(plane: np.ndarray) -> np.ndarray | None:
    """Find the pixels of a YXC plane that lie within a margin of one value, if it has one."""
    for corner in (plane, plane[::-1], plane[:, ::-1], plane[::-1, ::-1]):
        fill = corner[0, 0]
        if not ((corner[0, :8] == fill).all() or (corner[:8, 0] == fill).all()):
            continue
        # Cells on a blank background show in a few rows already.
        if _solid(plane[:: len(plane) // 16 + 1], fill) is None:
            continue
        field = _solid(plane, fill)
        if field is not None and _is_a_view(field) and np.ptp(plane[field], axis=0).any():
            return field
    return None


def _solid(plane: np.ndarray, fill: np.ndarray) -> np.ndarray | None:
    """Return what lies between the margins of each row, if that is large and has few gaps."""
    differs = (plane != fill).any(axis=-1)
    field = np.logical_or.accumulate(differs, axis=1)
    field &= np.logical_or.accumulate(differs[:, ::-1], axis=1)[:, ::-1]
    least = max(_LEAST_FIELD * field.size, _SOLID * np.count_nonzero(field))
    return field if np.count_nonzero(differs) > least else None


def _is_a_view(field: np.ndarray) -> bool:
    """Tell a camera's rectangle, whole or cropped, from one large cell that was cut out."""
    if np.concatenate([field[0], field[-1], field[:, 0], field[:, -1]]).mean() > _CROPPED:
        return True
    places = np.nonzero(field)
    spread = np.linalg.det(np.cov(places, bias=True) + np.eye(2) / 12)
    return bool(abs(len(places[0]) / np.sqrt(spread) - _RECTANGLE) < _NEARLY)
