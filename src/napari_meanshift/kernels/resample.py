"""Moves between a ZYX volume and a grid that is coarser by whole factors."""

import numpy as np

from napari_meanshift.kernels.jit import inline, kernel, unsigned

f32, u32 = np.float32, np.uint32


@kernel
def block_means(volume: np.ndarray, factors: tuple[int, int, int], offset: float) -> np.ndarray:
    """Average blocks, less `offset`, as float32. Blocks at the far edges may be smaller."""
    depth, height, width = volume.shape
    fz, fy, fx = factors
    means = np.empty((-(-depth // fz), -(-height // fy), -(-width // fx)), f32)
    sums = np.empty(means.shape[2] * fx, f32)
    for z in range(means.shape[0]):
        for y in range(means.shape[1]):
            sums[:] = 0
            lines = 0
            for plane in range(z * fz, min((z + 1) * fz, depth)):
                for line in range(y * fy, min((y + 1) * fy, height)):
                    source = volume[plane, line]
                    for x in range(width):
                        sums[x] += f32(source[x] - offset)
                    lines += 1
            target, share = means[z, y], f32(1 / (lines * fx))
            target[:] = 0
            for part in range(fx):
                for x in range(len(target)):
                    target[x] += share * sums[unsigned(x * fx + part)]
            target[-1] *= fx / (width - (len(target) - 1) * fx)
    return means


@inline
def _between(position: int, factor: int, length: int) -> tuple[int, int, np.float32]:
    """Return the coarse pixels either side of a fine one, and the share of the second."""
    # In whole numbers, so that a tile rounds as its frame does.
    halves = min(max(2 * position + 1 - factor, 0), 2 * factor * (length - 1))
    before, rest = divmod(halves, 2 * factor)
    return before, min(before + 1, length - 1), f32(rest / (2 * factor))


@kernel
def enlarge(
    coarse: np.ndarray, factors: tuple[int, int, int], shape: tuple[int, int, int]
) -> np.ndarray:
    """Interpolate block means linearly back to `shape`."""
    depth, height, width = coarse.shape
    wide, fine = np.empty((depth, height, shape[2]), f32), np.empty(shape, f32)
    sides, shares = np.empty((2, shape[2]), u32), np.empty(shape[2], f32)
    for x in range(shape[2]):
        sides[0, x], sides[1, x], shares[x] = _between(x, factors[2], width)
    for z in range(depth):
        for y in range(height):
            source, target = coarse[z, y], wide[z, y]
            for x in range(len(target)):
                target[x] = source[sides[0, x]] * (1 - shares[x]) + source[sides[1, x]] * shares[x]
    for z in range(shape[0]):
        front, back, far = _between(z, factors[0], depth)
        for y in range(shape[1]):
            top, bottom, low = _between(y, factors[1], height)
            a, b, c, d = wide[front, top], wide[front, bottom], wide[back, top], wide[back, bottom]
            target = fine[z, y]
            for x in range(len(target)):
                near = a[x] + low * (b[x] - a[x])
                target[x] = near + far * (c[x] + low * (d[x] - c[x]) - near)
    return fine


@kernel
def enlarge_labels(
    labels: np.ndarray,
    margins: np.ndarray,
    factors: tuple[int, int, int],
    shape: tuple[int, int, int],
    valid: np.ndarray,
    origin: tuple[int, int, int],
) -> tuple[np.ndarray, np.ndarray]:
    """Outline coarse `labels` in the pixels from `origin`; return the runs' ends and regions.

    A pixel is inside where the interpolated `margins` are positive, and takes the label with
    most weight around it. `valid` is flat, and empty if every pixel counts.
    """
    depth, height, width = labels.shape
    ends = np.empty(shape[0] * shape[1] * shape[2], u32)
    regions = np.empty(len(ends), u32)
    firsts, shares = np.full(width + 1, shape[2]), np.empty(shape[2], f32)
    for x in range(shape[2] - 1, -1, -1):
        left, _, shares[x] = _between(origin[2] + x, factors[2], width)
        firsts[left] = x
    blended, owners = np.empty(width + 1, f32), np.empty(width + 1, np.int32)
    claims = np.empty(width + 1, f32)
    count = 0
    for z in range(shape[0]):
        front, back, far = _between(origin[0] + z, factors[0], depth)
        for y in range(shape[1]):
            top, bottom, low = _between(origin[1] + y, factors[1], height)
            blended[:], owners[:], claims[:] = 0, 0, 0
            for corner in range(4 if far > 0 else 2):
                plane, line = back if corner & 2 else front, bottom if corner & 1 else top
                weight = f32((far if corner & 2 else 1 - far) * (low if corner & 1 else 1 - low))
                names, values = labels[plane, line], margins[plane, line]
                for x in range(width):
                    blended[x] += weight * values[x]
                    wins = (names[x] != 0) & (weight > claims[x])
                    owners[x] = names[x] if wins else owners[x]
                    claims[x] = weight if wins else claims[x]
            for line_values in (blended, claims):
                line_values[width] = line_values[width - 1]
            owners[width] = owners[width - 1]

            start, current = (z * shape[1] + y) * shape[2], 0
            for cell in range(width):
                # Only a cell on an outline can end the run.
                if current == 0:
                    if max(blended[cell], blended[cell + 1]) <= 0:
                        continue
                elif (
                    min(blended[cell], blended[cell + 1]) > 0
                    and owners[cell] == owners[cell + 1] == current
                    and len(valid) == 0
                ):
                    continue
                for x in range(firsts[cell], firsts[cell + 1]):
                    share, label = shares[x], 0
                    inside = blended[cell] * (1 - share) + blended[cell + 1] * share > 0
                    if inside and (len(valid) == 0 or valid[start + x]):
                        left_wins = claims[cell] * (1 - share) >= claims[cell + 1] * share
                        label = owners[cell] if left_wins else owners[cell + 1]
                    if label != current and x > 0:
                        ends[count], regions[count] = start + x, current
                        count += 1
                    current = label
            ends[count], regions[count] = start + shape[2], current
            count += 1
    return ends[:count].copy(), regions[:count].copy()
