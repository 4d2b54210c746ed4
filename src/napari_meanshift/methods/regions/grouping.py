"""Groups a filtered frame's pixels by the gaps between neighbours."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.adjacency import absorb_small, contacts
from napari_meanshift.kernels.components import encode_runs
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.kernels.grouping import (
    label_adaptively,
    label_linked,
    link_similar,
    pixel_edges,
    region_sums,
)
from napari_meanshift.methods.smoothing.planes import Planes, bands
from napari_meanshift.model.partition import Runs


class Contacts(NamedTuple):
    """Faces between regions: the pixel after each along Z, Y and X, and the regions of each."""

    pixels: list[np.ndarray]
    regions: tuple[np.ndarray, np.ndarray]


class Grouping(NamedTuple):
    """A flat image of region numbers from 1 to `highest`, with 0 where masked."""

    labels: np.ndarray
    highest: int
    shape: tuple[int, int, int]

    def runs(self) -> Runs:
        """Encode the labels."""
        ends, last_pixels = encode_runs(self.labels, Grid.bare(self.shape))
        return Runs(ends, self.labels.take(last_pixels))

    def contacts(self, wanted: np.ndarray, *, by_plane: bool = False) -> Contacts:
        """Find the faces on the borders of the `wanted` regions."""
        _, height, width = self.shape
        scratch = np.empty(len(self.labels), np.uint32)
        pixels = [
            scratch[: contacts(self.labels, self.shape, axis, wanted, scratch)].copy()
            if axis or not by_plane
            else scratch[:0]
            for axis in range(3)
        ]
        steps = zip(pixels, (height * width, width, 1), strict=True)
        before = np.concatenate(
            [self.labels.take(after - np.uint32(step)) for after, step in steps]
        )
        return Contacts(pixels, (before, np.concatenate([self.labels.take(p) for p in pixels])))


def components(planes: Planes, threshold: float, team: Team, *, by_plane: bool = False) -> Grouping:
    """Join face neighbours whose values are closer than `threshold` bandwidths."""
    depth, height, width = shape = planes.layout[:3]
    links = np.zeros(depth * height * width, np.uint8)
    team.map(lambda lines: link_similar(*planes, threshold, lines, links), bands(planes.layout))
    return Grouping(
        *label_linked(*planes, links, Grid.bare(shape).steps()[: 2 if by_plane else 3]), shape
    )


def adaptive(planes: Planes, scale: float, team: Team) -> Grouping:
    """Join across a gap if it is small beside the gaps within the regions on either side."""
    depth, height, width = shape = planes.layout[:3]
    edges = np.empty(depth * height * width * (3 if depth > 1 else 2) + 1, np.uint64)
    edges = edges[: pixel_edges(*planes, edges)]
    edges.sort()
    team.check()
    return Grouping(*label_adaptively(*planes, edges, scale), shape)


def without_small(
    grouping: Grouping, planes: Planes, min_size: int, *, by_plane: bool = False
) -> Grouping:
    """Merge regions under `min_size` pixels into their closest-coloured neighbours."""
    if min_size <= 1:
        return grouping
    labels, channels = grouping.labels, planes.layout.channel_offsets()
    sums = np.zeros((grouping.highest + 1, 1 + len(channels)))
    region_sums(*planes, channels, labels, sums)
    touching = grouping.contacts(sums[:, 0] < min_size, by_plane=by_plane).regions
    numbers, highest = absorb_small(*touching, sums, min_size)
    return Grouping(numbers.take(labels), highest, grouping.shape)
