"""Runs fhms, in which positions move as well as values."""

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.blurring import blurring_sweep, sort_by_pixel
from napari_meanshift.kernels.lanes import WIDTH
from napari_meanshift.kernels.window import ABSENT, Curve, Window
from napari_meanshift.methods.smoothing.planes import Planes


def blur(
    planes: Planes, window: Window, curve: Curve, sweeps: int, part_size: int, team: Team
) -> Planes:
    """Filter the planes in place, `part_size` points at a time."""
    pixels = planes.pixels
    valid = pixels[..., 0] != ABSENT
    shape, count = valid.shape, int(np.count_nonzero(valid))
    axes = 3 if shape[0] > 1 else 2
    channels = np.moveaxis(pixels, -1, 0)
    coordinates = np.indices(shape, np.float32, sparse=True)[-axes:]
    points = np.empty((axes + len(channels), count), np.float32)
    for row, source in zip(points, (*coordinates, *channels), strict=True):
        row[:] = np.broadcast_to(source, shape)[valid]

    scales = 1 / np.array([*window.bandwidths[-axes:], *[1] * len(channels)], np.float32)
    ordered = np.zeros((len(points), count + WIDTH), np.float32)
    grid = points, scales, axes, shape, np.empty(valid.size + 2, np.uint32), ordered
    rows = tuple(range(0, ordered.size, count + WIDTH)), tuple(range(len(points)))

    def sweep(movers: np.ndarray) -> np.ndarray:
        return movers[: blurring_sweep(*grid, *rows, window, curve, movers)]

    parts = np.array_split(np.arange(count, dtype=np.uint32), count // part_size + team.threads)
    for _ in range(sweeps):
        if not (parts := [part for part in parts if len(part)]):
            break
        sort_by_pixel(*grid)
        parts = team.map(sweep, parts)
    for channel, row in zip(channels, points[axes:], strict=True):
        channel[valid] = row
    return planes
