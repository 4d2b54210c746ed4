"""Measures a partition against one or more references."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from napari_meanshift.metrics.boundaries import Boundary
from napari_meanshift.metrics.inputs import Spacing, encode, label_image, mask_of, pixel_sides
from napari_meanshift.metrics.overlap import Overlap
from napari_meanshift.model.sources import pixels_of

MEASURES = ("pri", "vi", "gce", "bde", "covering")
_FROM_OVERLAP = {
    "pri": Overlap.pri,
    "vi": Overlap.vi,
    "gce": Overlap.gce,
    "covering": Overlap.covering,
}


class References:
    """References that are prepared once, to score many segmentations of one image.

    Parameters
    ----------
    references, mask, spacing
        As for `compare`. Leave the arrays unchanged while this is in use.

    """

    def __init__(self, references: Any, *, mask: Any = None, spacing: Spacing = None) -> None:
        given = references if isinstance(references, list | tuple) else [references]
        if not given:
            raise ValueError("There is no reference. Pass a label image, or a list of them.")
        if _axes_of(given[0]) == 1:  # the rows of one image
            given = [references]
        self._shape = label_image(given[0], "the reference").shape
        self._images = [label_image(each, "a reference", self._shape) for each in given]
        self._valid = mask_of(mask, self._shape)
        self._sides = pixel_sides(self._images[0], spacing)
        self._encoded = [encode(image, self._valid) for image in self._images]

    def compare(self, labels: Any, measures: str | Iterable[str] = MEASURES) -> dict[str, float]:
        """Give the mean of each of `measures` over the references."""
        names = [measures] if isinstance(measures, str) else list(measures)
        if unknown := [name for name in names if name not in MEASURES]:
            raise ValueError(f"There is no measure {unknown[0]!r}. Use {', '.join(MEASURES)}.")
        labels = label_image(labels, "the labels", self._shape)
        encoded = encode(labels, self._valid)
        found: dict[str, list[float]] = {name: [] for name in names}
        if counted := found.keys() & _FROM_OVERLAP:
            for reference in self._encoded:
                overlap = Overlap.of_encoded(encoded, reference)
                for name in counted:
                    found[name].append(_FROM_OVERLAP[name](overlap))
        if "bde" in found:
            boundary = Boundary.of(labels, self._valid, self._sides)
            found["bde"] = [boundary.displacement(other) for other in self._boundaries]
        return {name: float(np.mean(values)) for name, values in found.items()}

    @cached_property
    def _boundaries(self) -> list[Boundary]:
        return [Boundary.of(image, self._valid, self._sides) for image in self._images]


def compare(
    labels: Any,
    references: Any,
    *,
    measures: str | Iterable[str] = MEASURES,
    mask: Any = None,
    spacing: Spacing = None,
) -> dict[str, float]:
    """Measure how well a partition agrees with references.

    Label 0 is a region like any other here. To leave unlabelled pixels out, pass a `mask`.

    Parameters
    ----------
    labels
        A 2-D or 3-D array or Labels layer of whole numbers from 0.
    references
        One of the same shape, or a list of them.
    measures
        Which to compute. "bde" takes longer than the other four together.
    mask
        Only pixels where this is not zero count.
    spacing
        Step along each axis, such as ``{"Z": 4, "Y": 1, "X": 1}``. It affects only "bde".

    Returns
    -------
    dict
        Means over the references. ``pri``, the probabilistic Rand index, and ``covering`` are 1 at
        best. ``vi``, the variation of information in bits, ``gce``, the global consistency error,
        and ``bde``, the boundary displacement error in pixels along X, are 0 at best.

    Raises
    ------
    ValueError
        If the shapes differ, or a label is negative or fractional.

    Examples
    --------
    >>> labels, human = np.array([[1, 1, 2, 2]]), np.array([[1, 1, 1, 2]])
    >>> {name: round(value, 3) for name, value in compare(labels, [human]).items()}
    {'pri': 0.5, 'vi': 1.189, 'gce': 0.25, 'bde': 0.5, 'covering': 0.625}

    """
    labels = label_image(labels, "the labels")
    if (
        isinstance(references, list | tuple)
        and references
        and _axes_of(references[0]) < labels.ndim
    ):
        references = [references]
    return References(references, mask=mask, spacing=spacing).compare(labels, measures)


def _axes_of(source: Any) -> int:
    return len(pixels_of(source).shape)
