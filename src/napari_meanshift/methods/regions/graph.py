"""Regions and their borders, with the sums that the merge cost needs."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.adjacency import distinct_pairs, sum_rows
from napari_meanshift.kernels.cues import BORDER_COLUMNS, VALUES, sum_borders, sum_regions
from napari_meanshift.kernels.merge_cost import merge_terms
from napari_meanshift.methods.regions.colors import add_color_histograms
from napari_meanshift.methods.regions.cues import Cues
from napari_meanshift.methods.regions.grouping import Grouping
from napari_meanshift.methods.smoothing.planes import Planes


class RegionGraph(NamedTuple):
    """A row of `regions` for each region from 0, and of `borders` for each of `pairs`."""

    pairs: np.ndarray
    borders: np.ndarray
    regions: np.ndarray
    sides: np.ndarray
    is_luv: bool
    is_volume: bool

    @classmethod
    def measure(
        cls, grouping: Grouping, planes: Planes, cues: Cues, sides: tuple[float, ...], is_luv: bool
    ) -> "RegionGraph":
        """Describe the regions of `grouping` from the unfiltered `planes`."""
        labels, count = grouping.labels, grouping.highest + 1
        channels = planes.layout.channel_offsets()
        regions = np.zeros((count, VALUES + 2 * len(channels)))
        sum_regions(*planes, channels, cues.bins, labels, regions)
        add_color_histograms(regions)

        contacts = grouping.contacts(np.ones(count, bool))
        pairs, rows = distinct_pairs(*contacts.regions, count)
        borders = np.zeros((len(pairs), BORDER_COLUMNS))
        is_volume = grouping.shape[0] > 1
        voxel = np.array(sides) if is_volume else np.array((1.0, *sides[1:]))
        for axis, pixels in enumerate(contacts.pixels):
            face = voxel.prod() / voxel[axis]
            along, rows = rows[: len(pixels)], rows[len(pixels) :]
            sum_borders(
                *planes, cues.fine, cues.coarse, cues.factors, axis, face, pixels, along, borders
            )
        return cls(pairs, borders, regions, voxel, is_luv, is_volume)

    def log_terms(self) -> np.ndarray:
        """Return the logarithm of each term (a row) for each pair (a column)."""
        terms = merge_terms(*self)
        np.log(terms, out=terms)
        return terms

    def contracted(self, numbers: np.ndarray, count: int) -> "RegionGraph":
        """Merge the regions that have the same new number, below `count`."""
        pairs, rows = distinct_pairs(
            numbers.take(self.pairs[:, 0]), numbers.take(self.pairs[:, 1]), count
        )
        borders = sum_rows(self.borders, rows, len(pairs))
        return self._replace(
            pairs=pairs, borders=borders, regions=sum_rows(self.regions, numbers, count)
        )
