"""Feature planes for the filter: float32 in bandwidths, with ABSENT around and where masked."""

from typing import NamedTuple

import numpy as np

from napari_meanshift.kernels.color import luv_from_linear, srgb_from_luv
from napari_meanshift.kernels.jit import inline, kernel, unsigned
from napari_meanshift.kernels.lanes import WIDTH
from napari_meanshift.kernels.window import ABSENT

f32 = np.float32
_LARGEST = ABSENT / f32(1000)


class Layout(NamedTuple):
    """Channel c of (z, y, x) lies at ``origin + z * plane + y * row + c * channel + x``."""

    depth: int
    height: int
    width: int
    channel: int
    row: int
    plane: int
    origin: int
    size: int

    @classmethod
    def around(cls, shape: tuple[int, ...], reach: tuple[int, int, int]) -> "Layout":
        """Lay out a ZYXC shape, padded for windows that reach so far along Z, Y and X."""
        depth, height, width, channels = shape
        channel = max(width + reach[2], -(-width // WIDTH) * WIDTH)
        channel += WIDTH * (channel % 256 == 0)  # or the rows of a window evict each other
        row = channels * channel
        plane = (height + reach[1]) * row
        origin = reach[0] * plane + reach[1] * row + reach[2]
        return cls(
            depth,
            height,
            width,
            channel,
            row,
            plane,
            origin,
            depth * plane + 2 * origin + row + WIDTH,
        )

    def channel_offsets(self) -> tuple[int, ...]:
        """Return where each channel lies from the first. Kernels compile for its length."""
        return tuple(range(0, self.row, self.channel))

    def interior(self, planes: np.ndarray) -> np.ndarray:
        """View flat planes as the bare ZYXC image."""
        body = planes[self.origin : self.origin + self.depth * self.plane]
        rows = body.reshape(self.depth, self.plane // self.row, -1, self.channel)
        return rows[:, : self.height, :, : self.width].transpose(0, 1, 3, 2)


@inline
def line_start(layout: Layout, line: int) -> int:
    """Return where a row begins, counting the rows of all planes."""
    return layout.origin + line // layout.height * layout.plane + line % layout.height * layout.row


@inline
def feature_of(value: float, origin: float, scale: float) -> np.float32:
    """Scale a value, and keep it well clear of ABSENT."""
    return max(min(f32((value - origin) * scale), _LARGEST), -_LARGEST)


@inline
def value_of(feature: np.float32, origin: float, unit: float) -> np.float32:
    """Undo `feature_of`, where `unit` is one over the scale."""
    return f32(feature * unit + origin)


@inline
def light_at(light: np.ndarray, position: np.float32) -> np.float32:
    """Interpolate in the table of linear `light`, which has an entry to spare beyond white."""
    position = min(position, f32(len(light) - 2)) if position > f32(0) else f32(0)
    below = np.uint32(position)
    low, high = light[below], light[below + unsigned(1)]
    return low + (high - low) * (position - f32(below))


@kernel
def load_lines(
    values: np.ndarray,
    origin: np.ndarray,
    scale: np.ndarray,
    layout: Layout,
    first_line: int,
    planes: np.ndarray,
) -> None:
    """Write ``(values - origin) * scale`` from rows of shape (lines, X, C)."""
    for line in range(len(values)):
        start = line_start(layout, first_line + line)
        for channel in range(values.shape[2]):
            row, zero, factor = (
                planes[start + channel * layout.channel :],
                origin[channel],
                scale[channel],
            )
            for x in range(layout.width):
                row[x] = feature_of(values[line, x, channel], zero, factor)


@kernel
def lines_to_luv(
    light: np.ndarray, scale: np.ndarray, layout: Layout, lines: tuple[int, int], planes: np.ndarray
) -> None:
    """Turn positions in the table of linear `light` into Luv times `scale`."""
    for line in range(lines[0], lines[1]):
        start = line_start(layout, line)
        for channel in range(3):
            row = planes[start + channel * layout.channel :]
            for x in range(layout.width):
                row[x] = light_at(light, row[x])
        first = planes[start : start + layout.width]
        luv_from_linear(
            first, planes[start + layout.channel :], planes[start + 2 * layout.channel :]
        )
        for channel in range(3):
            row, factor = planes[start + channel * layout.channel :], f32(scale[channel])
            for x in range(layout.width):
                row[x] *= factor


@kernel
def unload_lines(
    planes: np.ndarray,
    layout: Layout,
    first_line: int,
    unit: np.ndarray,
    origin: np.ndarray,
    white: float,
    out: np.ndarray,
) -> None:
    """Undo the loading into rows of shape (lines, X, C). A `white` above 0 means from Luv."""
    rows = np.empty((len(unit), layout.width), f32)
    for line in range(len(out)):
        start = line_start(layout, first_line + line)
        for channel in range(len(unit)):
            row, zero, factor = (
                planes[start + channel * layout.channel :],
                origin[channel],
                unit[channel],
            )
            for x in range(layout.width):
                rows[channel, x] = value_of(row[x], zero, factor)
        if white > 0:
            srgb_from_luv(rows[0], rows[1], rows[2], f32(white))
        for channel in range(len(unit)):
            for x in range(layout.width):
                out[line, x, channel] = rows[channel, x]
