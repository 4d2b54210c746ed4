"""A flat layout with a border of zeros, so that neighbours need no bounds checks."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.jit import inline


class Grid(NamedTuple):
    """Pixel (z, y, x) lies at ``margin + z * plane + y * row + x``."""

    depth: int
    height: int
    width: int
    row: int
    plane: int
    margin: int
    size: int

    @classmethod
    def around(cls, shape: tuple[int, ...]) -> "Grid":
        """Lay out a ZYX shape."""
        depth, height, width = shape
        row = width + 1
        plane = (height + 1) * row
        margin = (plane if depth > 1 else row) + 1
        return cls(depth, height, width, row, plane, margin, depth * plane + 2 * margin)

    @classmethod
    def bare(cls, shape: tuple[int, ...]) -> "Grid":
        """Describe a ZYX array that has no border."""
        depth, height, width = shape
        return cls(depth, height, width, width, height * width, 0, depth * height * width)

    def steps(self) -> tuple[int, ...]:
        """Return the offsets to the next pixel along X, Y and, in a volume, Z."""
        return (1, self.row, self.plane)[: 3 if self.depth > 1 else 2]

    def positions(self, pixels: np.ndarray) -> np.ndarray:
        """Convert flat indices of the bare image."""
        rows = pixels // self.width
        return np.asarray(self.margin + pixels + rows + rows // self.height * self.row)

    def interior(self, padded: np.ndarray) -> np.ndarray:
        """View a padded array as the bare ZYX image."""
        body = padded[self.margin : self.size - self.margin]
        return body.reshape(self.depth, self.height + 1, self.row)[:, :-1, :-1]


@inline
def row_start(grid: Grid, line: int) -> int:
    """Return where a row begins, counting the rows of all planes."""
    return grid.margin + line // grid.height * grid.plane + line % grid.height * grid.row
