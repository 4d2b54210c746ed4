"""Recognises cells that are neither bright nor dark, as in phase contrast."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_meanshift.methods.lattice import Lattice
from napari_meanshift.methods.objects.signal import TEXTURE, Signal, averaged, brightened
from napari_meanshift.methods.objects.statistics import weighted_median
from napari_meanshift.methods.objects.views import View

_BLOCK = 4  # pixels across
_ROUGH = 2.0  # times the median texture, which is that of the background
_RIM = 5  # blocks across the square that finds a patch's surroundings
_BALANCED = 0.12  # the lesser of a patch's light and dark, as a share of the greater


class Roughness(NamedTuple):
    """The typical width of a plane's rough patches, and the share of them that is `two_sided`.

    Those are both lighter and darker than their surroundings, unlike what shines or is stained.
    """

    diameter: float
    two_sided: float


def roughness_of(view: View) -> Roughness | None:
    """Look at the plane with most valid pixels. None means that nothing is rough."""
    values, valid, quantum = view.signals[TEXTURE]
    z = len(values) // 2 if valid is None else int(valid.sum(axis=(1, 2)).argmax())
    plane = Signal(values[z, None], None if valid is None else valid[z, None], quantum)
    lattice = Lattice.over(plane.values.shape, view.voxel_shape, 1 / _BLOCK)
    texture, valid, _ = brightened(plane, lattice, plane.offset, TEXTURE)
    counted = np.ones(lattice.shape[1:], bool) if valid is None else valid[0]
    is_rough = texture[0] > _ROUGH * max(float(np.median(texture[0][counted])), quantum / 4)
    if not is_rough.any():
        return None

    patches, count = ndimage.label(ndimage.binary_fill_holes(is_rough))
    means, owners = averaged(plane, lattice, plane.offset).values.ravel(), patches * counted
    rims = (ndimage.maximum_filter(patches, _RIM) * ((patches == 0) & counted)).ravel()
    levels = np.bincount(rims, means, count + 1) / np.bincount(rims, minlength=count + 1).clip(1)
    gaps = means - levels.take(owners.ravel())
    light, dark, sizes = (
        np.bincount(owners.ravel(), weights, count + 1)[1:]
        for weights in (gaps.clip(0), (-gaps).clip(0), None)
    )
    is_two_sided = np.minimum(light, dark) > _BALANCED * np.maximum(light, dark)
    area = weighted_median(sizes, sizes) * math.prod(lattice.factors) * view.voxel_shape[1]
    diameter = math.sqrt(area * 4 / math.pi) * view.scale
    return Roughness(diameter, float(np.average(is_two_sided, weights=sizes)))
