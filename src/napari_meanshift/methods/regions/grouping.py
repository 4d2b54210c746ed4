"""Groups a filtered frame's pixels by the gaps between neighbours."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.adjacency import absorb_small, contacts
from napari_meanshift.kernels.grouping import (
    label_adaptively,
    label_linked,
    link_similar,
    pixel_edges,
    region_sums,
)
from napari_meanshift.methods.smoothing.planes import Planes, bands


class Grouping(NamedTuple):
    """A flat image of region numbers from 1 to `highest`, with 0 where masked."""

    labels: np.ndarray
    highest: int
    shape: tuple[int, int, int]

    def contacts(self, wanted: np.ndarray) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """List for each axis the pixels on either side of the borders of `wanted` regions."""
        depth, height, width = self.shape
        found, scratch = [], np.empty(len(self.labels), np.uint32)
        for axis, step in enumerate((height * width, width, 1)):
            if self.shape[axis] > 1:
                after = scratch[: contacts(self.labels, self.shape, axis, wanted, scratch)].copy()
                found.append((axis, after - np.uint32(step), after))
        return found


def components(planes: Planes, threshold: float, team: Team) -> Grouping:
    """Join face neighbours whose values are closer than `threshold` bandwidths."""
    depth, height, width = shape = planes.layout[:3]
    links = np.zeros(depth * height * width, np.uint8)
    team.map(lambda lines: link_similar(*planes, threshold, lines, links), bands(planes.layout))
    steps = (1, width, height * width)[: 3 if depth > 1 else 2]
    return Grouping(*label_linked(*planes, links, steps), shape)


def adaptive(planes: Planes, scale: float, team: Team) -> Grouping:
    """Join across a gap if it is small beside the gaps within the regions on either side."""
    depth, height, width = shape = planes.layout[:3]
    edges = np.empty(depth * height * width * (3 if depth > 1 else 2) + 1, np.uint64)
    edges = edges[: pixel_edges(*planes, edges)]
    edges.sort()
    team.check()
    return Grouping(*label_adaptively(*planes, edges, scale), shape)


def without_small(grouping: Grouping, planes: Planes, min_size: int) -> Grouping:
    """Merge regions under `min_size` pixels into their closest-coloured neighbours."""
    if min_size <= 1:
        return grouping
    labels, channels = grouping.labels, planes.layout.channel_offsets()
    sums = np.zeros((grouping.highest + 1, 1 + len(channels)))
    region_sums(*planes, channels, labels, sums)
    sides = grouping.contacts(sums[:, 0] < min_size)
    first, second = (np.concatenate([labels[:0], *(labels.take(side[k]) for side in sides)]) for k in (1, 2))
    numbers, highest = absorb_small(first, second, sums, min_size)
    return Grouping(numbers.take(labels), highest, grouping.shape)
