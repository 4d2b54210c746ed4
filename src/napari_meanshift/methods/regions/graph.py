"""Regions and their borders, with the sums that the merge cost needs."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.adjacency import distinct_pairs, sum_rows
from napari_meanshift.kernels.cues import AREA, BORDER_COLUMNS, VALUES, sum_borders, sum_regions
from napari_meanshift.kernels.merge_cost import border_lengths, highest_costs, merge_terms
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
        cls,
        grouping: Grouping,
        planes: Planes,
        cues: Cues,
        is_luv: bool,
        owned: np.ndarray | None = None,
    ) -> "RegionGraph":
        """Describe the regions of `grouping` from the unfiltered `planes`, but for their COLORS.

        Of a tile with its halo, only the `owned` pixels count, and the faces before them.
        """
        count, sides, block = grouping.highest + 1, cues.grid.sides, cues.grid.blocks.factors
        channels = planes.layout.channel_offsets()
        regions = np.zeros((count, VALUES + 2 * len(channels)))
        sum_regions(*planes, channels, cues.bins, grouping.within(owned), regions)
        regions[0] = 0

        contacts = grouping.contacts(np.ones(count, bool), owned=owned)
        pairs, rows = distinct_pairs(*contacts.regions, count)
        borders = np.zeros((len(pairs), BORDER_COLUMNS))
        is_volume = grouping.shape[0] > 1
        voxel = np.array(sides) if is_volume else np.array((1.0, *sides[1:]))
        for axis, pixels in enumerate(contacts.pixels):
            face = voxel.prod() / voxel[axis]
            along, rows = rows[: len(pixels)], rows[len(pixels) :]
            sum_borders(*planes, cues.fine, cues.coarse, block, axis, face, pixels, along, borders)
        return cls(pairs, borders, regions, voxel, is_luv, is_volume)

    @property
    def areas(self) -> np.ndarray:
        """The pixels of each region."""
        return self.regions[:, AREA]

    @property
    def has_borders(self) -> bool:
        """Whether any two regions touch."""
        return len(self.pairs) > 0

    def lengths(self) -> np.ndarray:
        """Return the length of each region's borders with others."""
        return border_lengths(self.pairs, self.borders, len(self.regions))

    def log_terms(self, lengths: np.ndarray | None = None) -> np.ndarray:
        """Return the logarithm of each term (a row) for each pair (a column).

        A part of a graph needs the `lengths` that its regions have in the whole.
        """
        terms = merge_terms(*self, self.lengths() if lengths is None else lengths)
        np.log(terms, out=terms)
        return terms

    def costs(self, weights: np.ndarray, lengths: np.ndarray | None = None) -> np.ndarray:
        """Return the log cost of each pair.

        `weights` are a constant and one for each term; of several such rows, the highest counts.
        """
        return highest_costs(np.atleast_2d(weights), self.log_terms(lengths))

    def contracted(self, numbers: np.ndarray, count: int) -> "RegionGraph":
        """Merge the regions that have the same new number, below `count`."""
        pairs, rows = distinct_pairs(
            numbers.take(self.pairs[:, 0]), numbers.take(self.pairs[:, 1]), count
        )
        borders = sum_rows(self.borders, rows, len(pairs))
        return self._replace(
            pairs=pairs, borders=borders, regions=sum_rows(self.regions, numbers, count)
        )
