"""Moves frames into and out of the padded planes, in bandwidths, that the filter works on."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.color import linear_light
from napari_meanshift.kernels.planes import Layout, lines_to_luv, load_lines, unload_lines
from napari_meanshift.kernels.window import ABSENT
from napari_meanshift.model.frames import Frame

LIGHT_STEPS = 255 * 16  # so that 8-bit values fall on the table's entries
_PIXELS_PER_BAND = 1 << 17


class Planes(NamedTuple):
    """A flat float32 array, and where the pixels lie in it."""

    flat: np.ndarray
    layout: Layout

    @property
    def pixels(self) -> np.ndarray:
        """A ZYXC view. Masked pixels hold ABSENT."""
        return self.layout.interior(self.flat)


class ValueSpace(NamedTuple):
    """A feature f stands for ``origin + f * bandwidths``, in Luv or else in the data's units."""

    origin: np.ndarray
    bandwidths: np.ndarray
    is_luv: bool


def bands(
    layout: Layout, pixels: int = _PIXELS_PER_BAND, at_least: int = 1
) -> list[tuple[int, int]]:
    """Split the rows of all planes into ranges of about so many pixels."""
    lines = layout.depth * layout.height
    count = min(max(math.ceil(lines * layout.width / pixels), at_least), lines)
    return [(lines * i // count, lines * (i + 1) // count) for i in range(count)]


def planes_of(features: np.ndarray, reach: tuple[int, int, int] = (0, 0, 0)) -> Planes:
    """Lay out ZYXC features, with room around them for windows of the given `reach`."""
    layout = Layout.around(features.shape, reach)
    planes = Planes(np.full(layout.size, ABSENT), layout)
    planes.pixels[...] = features
    return planes


def load_planes(frame: Frame, space: ValueSpace, reach: tuple[int, int, int], team: Team) -> Planes:
    """Express a frame in bandwidths, with room around it for windows of the given `reach`."""
    layout = Layout.around(frame.values.shape, reach)
    planes = Planes(np.full(layout.size, ABSENT), layout)
    rows = frame.values.reshape(-1, *frame.values.shape[2:])

    def load(lines: tuple[int, int]) -> None:
        scale = 1 / space.bandwidths
        first = np.full(3, LIGHT_STEPS / (frame.white or 1)) if space.is_luv else scale
        load_lines(rows[slice(*lines)], space.origin, first, layout, lines[0], planes.flat)
        if space.is_luv:
            lines_to_luv(light_table(), scale, layout, lines, planes.flat)

    team.map(load, bands(layout, at_least=team.threads))
    if frame.valid is not None:
        np.copyto(planes.pixels, ABSENT, where=~frame.valid[..., np.newaxis])
    return planes


def unload_planes(
    planes: Planes, space: ValueSpace, frame: Frame, out: np.ndarray, team: Team
) -> None:
    """Write planes to a contiguous ZYXC array in the frame's units. Masked pixels keep theirs."""
    rows = out.reshape(-1, *out.shape[2:])
    white = (frame.white or 0.0) if space.is_luv else 0.0

    def unload(lines: tuple[int, int]) -> None:
        unload_lines(*planes, lines[0], space.bandwidths, space.origin, white, rows[slice(*lines)])

    team.map(unload, bands(planes.layout, at_least=team.threads))
    if frame.valid is not None:
        channels = frame.values.shape[-1]
        np.copyto(out[..., :channels], frame.values, "unsafe", where=~frame.valid[..., np.newaxis])


@cache
def light_table() -> np.ndarray:
    """Tabulate linear light, with white at LIGHT_STEPS."""
    return linear_light(np.arange(LIGHT_STEPS + 2) / LIGHT_STEPS)
