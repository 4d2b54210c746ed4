"""Measures the evidence for and against merging regions: gradients, texture and borders."""

import numpy as np

from napari_meanshift.kernels.jit import exact, inline, kernel, unsigned
from napari_meanshift.kernels.planes import Layout

f32, u8 = np.float32, np.uint8

# Columns of a region's sums. Its values and then their squares follow the two histograms.
AREA, AT_FRAME, CENTER, TEXTURE, COLORS, VALUES = 0, 1, 2, 5, 18, 50
TEXTURE_BINS, COLOR_BINS = COLORS - TEXTURE, VALUES - COLORS
# Columns of a border's sums.
LENGTH, STEP, FINE, WEAKNESS, BROAD, TEXTURE_CHANGE, BORDER_COLUMNS = range(7)

_FLAT, _FAINT, _STRONG = f32(0.08**2), f32(0.25**2), f32(0.75**2)  # gradients, in bandwidths


@kernel
def add_gradient(volume: np.ndarray, sides: np.ndarray, tensor: np.ndarray) -> None:
    """Add the squared gradient to ``tensor[0]``, and its doubled angle in YX to the other two.

    `sides` are a voxel's along Z, Y and X. Edges repeat, and a difference with NaN is zero.
    """
    depth, height, width = volume.shape
    per_z, per_y, per_x = f32(0.5 / sides[0]), f32(0.5 / sides[1]), f32(0.5 / sides[2])
    across = np.zeros(width, f32)
    for z in range(depth):
        for y in range(height):
            front, back = volume[max(z - 1, 0), y], volume[min(z + 1, depth - 1), y]
            above, below = volume[z, max(y - 1, 0)], volume[z, min(y + 1, height - 1)]
            row, inner, right = volume[z, y], across[1:], volume[z, y, 2:]
            for x in range(width - 2):
                inner[x] = right[x] - row[x]
            if width > 1:
                across[0], across[-1] = row[1] - row[0], row[-1] - row[-2]
            energy, cosine, sine = tensor[0, z, y], tensor[1, z, y], tensor[2, z, y]
            for x in range(width):
                dz, dy = (back[x] - front[x]) * per_z, (below[x] - above[x]) * per_y
                squared, along, diagonal = _products(dz, dy, across[x] * per_x)
                energy[x] += squared
                cosine[x] += along
                sine[x] += diagonal


@exact
def _products(dz: np.float32, dy: np.float32, dx: np.float32) -> tuple[np.float32, ...]:
    dz = f32(0) if np.isnan(dz) else dz
    dy = f32(0) if np.isnan(dy) else dy
    dx = f32(0) if np.isnan(dx) else dx
    return dz * dz + dy * dy + dx * dx, dx * dx - dy * dy, f32(2) * dx * dy


@kernel
def texture_bins(tensor: np.ndarray, bins: np.ndarray) -> None:
    """Sort flat gradients into bin 0, and the others by three strengths and four directions."""
    energy, cosine, sine = tensor[0], tensor[1], tensor[2]
    for i in range(len(bins)):
        is_diagonal = abs(sine[i]) > abs(cosine[i])
        direction = u8(is_diagonal) + u8(2) * u8((sine[i] if is_diagonal else cosine[i]) < 0)
        strength = u8(energy[i] > _FAINT) + u8(energy[i] > _STRONG)
        bins[i] = (1 + 4 * strength + direction) * (energy[i] > _FLAT)


@kernel
def sum_regions(
    planes: np.ndarray,
    layout: Layout,
    channels: tuple[int, ...],
    bins: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add up each region's row of `sums`, but for its COLORS."""
    pixel = unsigned(0)
    for z in range(layout.depth):
        for y in range(layout.height):
            start = layout.origin + z * layout.plane + y * layout.row
            at_frame = (y == 0) + (y == layout.height - 1)
            sums[labels[pixel], AT_FRAME] += 1
            sums[labels[pixel + unsigned(layout.width - 1)], AT_FRAME] += 1
            first = 0
            for x in range(layout.width):
                region = labels[pixel]
                sums[region, unsigned(TEXTURE + bins[pixel])] += 1
                for channel in range(len(channels)):
                    value = planes[unsigned(start + channels[channel] + x)]
                    sums[region, VALUES + channel] += value
                    sums[region, VALUES + len(channels) + channel] += value * value
                pixel += unsigned(1)
                if x + 1 == layout.width or labels[pixel] != region:
                    length = x + 1 - first
                    sums[region, AREA] += length
                    sums[region, AT_FRAME] += length * at_frame
                    sums[region, CENTER] += length * z
                    sums[region, CENTER + 1] += length * y
                    sums[region, CENTER + 2] += length * 0.5 * (first + x)
                    first = x + 1


@kernel
def sum_borders(
    planes: np.ndarray,
    layout: Layout,
    fine: np.ndarray,
    coarse: np.ndarray,
    factors: tuple[int, int, int],
    axis: int,
    face: float,
    pixels: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the faces before ascending `pixels`, along Z, Y or X, to their borders' `rows` of `sums`.

    `fine` is the flat gradient. `coarse` has, for each block of `factors` pixels, the gradient
    around it, the broad gradient and the change of texture.
    """
    pixel_step = (layout.height * layout.width, layout.width, 1)[axis]
    plane_step = (layout.plane, layout.row, 1)[axis]
    block_of = np.empty(layout.width, np.uint32)
    for x in range(layout.width):
        block_of[x] = x // factors[2]
    i = 0
    for line in range(layout.depth * layout.height):
        z, y = divmod(line, layout.height)
        blocks = coarse[z // factors[0], y // factors[1]]
        start = layout.origin + z * layout.plane + y * layout.row
        while i < len(pixels) and pixels[unsigned(i)] < (line + 1) * layout.width:
            pixel, row = pixels[unsigned(i)], rows[unsigned(i)]
            x = unsigned(pixel - line * layout.width)
            gradient = f32(0.5) * (fine[pixel] + fine[unsigned(pixel - pixel_step)])
            around = blocks[block_of[x], 0] + f32(0.25)
            sums[row, LENGTH] += face
            sums[row, STEP] += face * _gap(planes, layout, start + np.int64(x), plane_step)
            sums[row, FINE] += face * gradient
            sums[row, WEAKNESS] += face * around / (gradient + f32(0.3) * around)
            sums[row, BROAD] += face * blocks[block_of[x], 1]
            sums[row, TEXTURE_CHANGE] += face * blocks[block_of[x], 2]
            i += 1


@inline
def _gap(planes: np.ndarray, layout: Layout, at: int, step: int) -> np.float32:
    squared, past = f32(0), at + layout.row
    while at != past:
        gap = planes[unsigned(at)] - planes[unsigned(at - step)]
        squared, at = squared + gap * gap, at + layout.channel
    return np.sqrt(squared)
