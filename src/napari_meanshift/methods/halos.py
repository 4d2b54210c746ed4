"""Finds the parts of a tile that must be worked on again, with a wider halo."""

import numpy as np
import scipy  # which loads its parts on first use

from napari_meanshift.model.tiling import Box, triple

_CELL = 64  # marked pixels this near each other share a box


def boxes_around(marked: np.ndarray, box: Box) -> list[Box]:
    """Cover the `marked` pixels of a box with a few smaller boxes."""
    places = np.argwhere(marked)
    cells = np.zeros(-(-np.array(box.shape) // _CELL), bool)
    cells[tuple(places.T // _CELL)] = True
    groups, count = scipy.ndimage.label(cells)
    group = groups[tuple(places.T // _CELL)]
    members = (places[group == number] + box.low for number in range(1, count + 1))
    return [Box(triple(own.min(axis=0)), triple(own.max(axis=0) + 1)) for own in members]
