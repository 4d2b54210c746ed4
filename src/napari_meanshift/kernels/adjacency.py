"""Which regions touch, and merging along those contacts."""

import numpy as np

from napari_meanshift.kernels.components import find_root
from napari_meanshift.kernels.jit import choose, exact, kernel, unsigned

f32, u32 = np.float32, np.uint32


@kernel
def contacts(
    labels: np.ndarray,
    shape: tuple[int, int, int],
    axis: int,
    wanted: np.ndarray,
    owned: np.ndarray | None,
    out: np.ndarray,
) -> int:
    """List, and count, the pixels whose region differs from the one before along Z, Y or X.

    Neither region is 0, at least one of the two is `wanted`, and the pixel is `owned`.
    """
    depth, height, width = shape
    step = (height * width, width, 1)[axis]
    count = unsigned(0)
    for line in range(depth * height):
        if (axis == 0 and line < height) or (axis == 1 and line % height == 0):
            continue
        start = line * width + (axis == 2)
        here, before = labels[start : (line + 1) * width], labels[start - step :]
        first = count
        for x in range(len(here)):
            out[count] = start + x
            count += unsigned(here[x] != before[x])
        last, count = count, first
        for i in range(first, last):
            pixel = out[i]
            one, other = labels[pixel], labels[unsigned(pixel - step)]
            out[count] = pixel
            is_listed = (one != 0) & (other != 0) & (wanted[one] | wanted[other])
            count += unsigned(is_listed if owned is None else is_listed & owned[pixel])
    return np.int64(count)


@kernel
def closest_neighbors(
    first: np.ndarray, second: np.ndarray, sums: np.ndarray, min_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pair each region under `min_size` with its neighbour of closest mean, or the lowest of those.

    `first` and `second` list touching regions, and `sums` has each region's size and summed values.
    Returns the pairs, and the squared gap between the means of each.
    """
    none = ~unsigned(0)
    closest = np.empty(len(sums), np.uint64)
    closest.fill(none)
    for i in range(len(first)):
        one, other, squared = first[i], second[i], f32(0)
        per_one, per_other = f32(1) / f32(sums[one, 0]), f32(1) / f32(sums[other, 0])
        for channel in range(1, sums.shape[1]):
            squared = _add_gap(
                squared, sums[one, channel], per_one, sums[other, channel], per_other
            )
        # Positive floats sort as their bits do, and the number below them breaks ties.
        bits = unsigned(f32(squared).view(u32)) << unsigned(32)
        closest[one] = min(closest[one], bits | unsigned(other))
        closest[other] = min(closest[other], bits | unsigned(one))
    pairs, gaps, count = np.empty((len(sums), 2), u32), np.empty(len(sums), u32), unsigned(0)
    for region in range(len(sums)):
        pairs[count, 0], pairs[count, 1] = region, u32(closest[region])
        gaps[count] = closest[region] >> unsigned(32)
        count += unsigned((sums[region, 0] < min_size) & (closest[region] != none))
    return pairs[:count], gaps[:count].view(f32)


@exact
def _add_gap(
    squared: np.float32, one: float, per_one: np.float32, other: float, per_other: np.float32
) -> np.float32:
    gap = f32(one) * per_one - f32(other) * per_other
    return squared + gap * gap


@kernel
def remaining_contacts(
    first: np.ndarray, second: np.ndarray, numbers: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Renumber touching regions. Keep those that still differ, if one of the two is `wanted`."""
    ones, others, count = np.empty_like(first), np.empty_like(second), unsigned(0)
    for i in range(len(first)):
        one, other = numbers[first[i]], numbers[second[i]]
        ones[count], others[count] = one, other
        count += unsigned((one != other) & (wanted[one] | wanted[other]))
    return ones[:count].copy(), others[:count].copy()


@kernel
def number_forest(parents: np.ndarray) -> int:
    """Replace a forest whose parents come first by a number for each tree; return the highest."""
    count = 0
    for node in range(1, len(parents)):
        is_root = parents[node] == node
        count += is_root
        parents[node] = choose(is_root, u32(count), parents[parents[node]])
    return count


@kernel
def distinct_pairs(
    first: np.ndarray, second: np.ndarray, regions: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct unordered pairs, and each given pair's row there.

    A region paired with itself gets the row just past the last.
    """
    last_of, earlier = np.zeros(regions, u32), np.empty(len(first) + 1, u32)
    for i in range(len(first)):
        lower = min(first[i], second[i]) * u32(first[i] != second[i])
        earlier[i + 1], last_of[lower] = last_of[lower], i + 1
    pairs, rows = np.empty((len(first) + 1, 2), u32), np.empty(len(first), u32)
    past_row = np.zeros(regions, u32)  # of the last pair with each higher region
    count = u32(0)
    for lower in range(1, regions):
        entry, begun = last_of[lower], count
        while entry != 0:
            higher = max(first[entry - u32(1)], second[entry - u32(1)])
            is_new = past_row[higher] <= begun
            pairs[count, 0], pairs[count, 1] = lower, higher
            count = u32(count + u32(is_new))
            past_row[higher] = choose(is_new, count, past_row[higher])
            rows[entry - u32(1)], entry = past_row[higher] - u32(1), earlier[entry]
    entry = last_of[0]
    while entry != 0:
        rows[entry - u32(1)], entry = count, earlier[entry]
    return pairs[:count], rows


@kernel
def sum_rows(values: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
    """Add each row of `values` to its target among `count` rows; a target of `count` drops it."""
    sums = np.zeros((count + 1, values.shape[1]))
    for i in range(len(values)):
        source, target = values[i], sums[targets[i]]
        for column in range(len(source)):
            target[column] += source[column]
    return sums[:count]


@kernel
def pick_merges(
    pairs: np.ndarray, order: np.ndarray, areas: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Take up to `most` pairs in `order` whose costs those taken before leave nearly valid.

    A region that was absorbed, or has grown by a quarter, waits for the next round. Returns the
    rows taken, and a forest of the regions whose parents come first.
    """
    parents, gained = np.empty(len(areas), u32), np.zeros(len(areas), f32)
    for region in range(len(areas)):
        parents[region] = region
    taken, count = np.empty(len(order), u32), 0
    for row in order:
        one, other = pairs[row, 0], pairs[row, 1]
        larger, smaller = (one, other) if areas[one] >= areas[other] else (other, one)
        if gained[smaller] == 0 and gained[larger] < f32(0.25) * areas[larger]:
            gained[larger] += areas[smaller]
            gained[smaller] = np.inf
            root = find_root(parents, larger)
            parents[max(root, smaller)] = min(root, smaller)
            taken[count] = row
            count += 1
            if count == most:
                break
    return taken[:count], parents


@kernel
def record_merges(
    pairs: np.ndarray,
    costs: np.ndarray,
    numbers: np.ndarray,
    members: np.ndarray,
    levels: np.ndarray,
    merges: np.ndarray,
    heights: np.ndarray,
) -> None:
    """Write a round's `merges` and their `heights`, then move the regions to their `numbers`.

    Each region has one of its finest regions in `members`, and its highest merge in `levels`.
    """
    for i in range(len(pairs)):
        one, other = pairs[i, 0], pairs[i, 1]
        merges[i, 0], merges[i, 1] = members[one], members[other]
        # No merge is cheaper than those that made its two parts, so any cut is a valid one.
        heights[i] = max(costs[i], levels[one], levels[other])
    for region in range(len(numbers)):
        members[numbers[region]], levels[numbers[region]] = members[region], levels[region]
    for i in range(len(pairs)):
        joint = numbers[pairs[i, 0]]
        levels[joint] = max(levels[joint], heights[i])


@kernel
def merged_numbers(merges: np.ndarray, regions: int) -> tuple[np.ndarray, int]:
    """Return each region's number after joining the pairs in `merges`, and the highest."""
    parents = np.empty(regions, u32)
    for region in range(regions):
        parents[region] = region
    for i in range(len(merges)):
        one, other = find_root(parents, merges[i, 0]), find_root(parents, merges[i, 1])
        parents[max(one, other)] = min(one, other)
    return parents, number_forest(parents)
