"""Merges small regions away: in rounds, all at once join their neighbour of closest mean."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.adjacency import (
    closest_neighbors,
    merged_numbers,
    remaining_contacts,
    sum_rows,
)
from napari_meanshift.kernels.grouping import region_sums
from napari_meanshift.kernels.numbering import look_up
from napari_meanshift.methods.regions.grouping import Grouping
from napari_meanshift.methods.smoothing.planes import Planes


class Specks(NamedTuple):
    """Regions that touch where one is under `min_size`, and each one's size and summed values."""

    first: np.ndarray
    second: np.ndarray
    sums: np.ndarray
    min_size: int

    @classmethod
    def of(
        cls,
        grouping: Grouping,
        planes: Planes,
        min_size: int,
        *,
        by_plane: bool,
        owned: np.ndarray | None = None,
    ) -> "Specks":
        """Measure all pixels, or the `owned` ones."""
        channels = planes.layout.channel_offsets()
        sums = np.zeros((grouping.highest + 1, 1 + len(channels)))
        region_sums(*planes, channels, grouping.within(owned), sums)
        contacts = grouping.contacts(sums[:, 0] < min_size, by_plane=by_plane, owned=owned)
        return cls(*contacts.regions, sums, min_size)

    def contracted(self, numbers: np.ndarray, highest: int) -> "Specks":
        """Merge the regions that have the same new number."""
        sums = sum_rows(self.sums, numbers, highest + 1)
        is_small = sums[:, 0] < self.min_size
        first, second = remaining_contacts(self.first, self.second, numbers, is_small)
        return Specks(first, second, sums, self.min_size)


def without_small(
    grouping: Grouping, planes: Planes, min_size: int, *, by_plane: bool = False
) -> Grouping:
    """Merge regions under `min_size` pixels into their closest-coloured neighbours."""
    if min_size <= 1:
        return grouping
    specks, rounds = Specks.of(grouping, planes, min_size, by_plane=by_plane), []
    while len(specks.first):
        numbers, highest = merged_numbers(closest_neighbors(*specks)[0], len(specks.sums))
        specks = specks.contracted(numbers, highest)
        rounds.append(numbers)
    labels = renumbered(grouping.labels, rounds)
    return Grouping(labels, len(specks.sums) - 1, grouping.shape)


def renumbered(labels: np.ndarray, rounds: list[np.ndarray]) -> np.ndarray:
    """Follow labels through the new numbers of each round."""
    *earlier, numbers = labels, *rounds
    for older in reversed(earlier):
        numbers = look_up(numbers, older.ravel(), 0, np.empty(older.size, np.uint32))
    return numbers.reshape(labels.shape)
