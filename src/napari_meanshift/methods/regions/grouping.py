"""Groups a filtered frame's pixels by the gaps between neighbours."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.adjacency import contacts
from napari_meanshift.kernels.components import encode_runs
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.kernels.grouping import (
    label_adaptively,
    label_linked,
    link_similar,
    pixel_edges,
)
from napari_meanshift.kernels.numbering import look_up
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
        return Runs(ends, look_up(self.labels, last_pixels, 0, np.empty_like(ends)))

    def within(self, owned: np.ndarray | None) -> np.ndarray:
        """Return the labels, with 0 where a pixel is not `owned`."""
        return self.labels if owned is None else self.labels * owned

    def contacts(
        self, wanted: np.ndarray, *, by_plane: bool = False, owned: np.ndarray | None = None
    ) -> Contacts:
        """Find the faces on the borders of the `wanted` regions, or those before `owned` pixels."""
        _, height, width = self.shape
        scratch = np.empty(len(self.labels), np.uint32)
        pixels = [
            scratch[: contacts(self.labels, self.shape, axis, wanted, owned, scratch)].copy()
            if axis or not by_plane
            else scratch[:0]
            for axis in range(3)
        ]

        before, after = np.empty((2, sum(map(len, pixels))), np.uint32)
        start = 0
        for along, step in zip(pixels, (height * width, width, 1), strict=True):
            look_up(self.labels, along, step, before[start:])
            look_up(self.labels, along, 0, after[start:])
            start += len(along)
        return Contacts(pixels, (before, after))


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
