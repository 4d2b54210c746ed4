"""Counts the pairs of labels at the same pixels of two images."""

import math

import numpy as np

from napari_meanshift.kernels.jit import kernel, unsigned

u32 = np.uint32
_BLOCK = 4096
_SLOT_BITS = 16
_LARGE = 1e250


@kernel
def tally_pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """List rows of (first, second, pixels) that add up to the counts. A pair may have several.

    Most pairs recur in the next row or plane, where a small table of recent ones finds them.
    """
    rows = np.empty((len(first) + 1, 3), u32)
    rows[0, 0], rows[0, 1], rows[0, 2] = first[0], second[0], 0
    recent = np.zeros(1 << _SLOT_BITS, u32)
    changes, ends = np.empty(_BLOCK, np.uint8), np.empty(_BLOCK, u32)
    count = unsigned(1)
    for offset in range(0, len(first), _BLOCK):
        a, b = first[offset : offset + _BLOCK], second[offset : offset + _BLOCK]
        next_a, next_b = a[1:], b[1:]
        for i in range(len(next_a)):
            changes[i] = (a[i] != next_a[i]) | (b[i] != next_b[i])
        changes[len(next_a)] = 1
        runs = unsigned(0)
        for i in range(len(a)):
            ends[runs] = i
            runs += unsigned(changes[i])
        start = u32(0)
        for last in ends[:runs]:
            one, other, pixels = a[last], b[last], u32(last + u32(1) - start)
            mixed = u32(one * u32(0x9E3779B1) + other * u32(0x85EBCA6B))
            slot = mixed >> u32(32 - _SLOT_BITS)
            row, start = recent[slot], u32(last + u32(1))
            if rows[row, 0] == one and rows[row, 1] == other:
                rows[row, 2] += pixels
            else:
                rows[count, 0], rows[count, 1], rows[count, 2] = one, other, pixels
                recent[slot] = count
                count += unsigned(1)
    return rows[:count]


@kernel
def merge_tallies(rows: np.ndarray, first_end: int, second_end: int, pairs: np.ndarray) -> int:
    """Sum the `rows` of each pair into `pairs`, in order of the second label, and count those."""
    ends = np.zeros(second_end + 1, u32)
    for row in range(len(rows)):
        ends[rows[row, 1] + u32(1)] += u32(1)
    for second in range(second_end):
        ends[second + 1] += ends[second]
    for row in range(len(rows)):
        place = ends[rows[row, 1]]
        pairs[place, 0], pairs[place, 2] = rows[row, 0], rows[row, 2]
        ends[rows[row, 1]] = place + u32(1)

    latest = np.zeros(first_end, u32)  # just past the last pair that each first label was in
    found = start = u32(0)
    for second in range(second_end):
        begun = found
        for row in range(start, ends[second]):
            first, pixels = pairs[row, 0], pairs[row, 2]
            if latest[first] > begun:
                pairs[latest[first] - u32(1), 2] += pixels
            else:
                pairs[found, 0], pairs[found, 1], pairs[found, 2] = first, second, pixels
                found = latest[first] = u32(found + u32(1))
        start = ends[second]
    return int(found)


@kernel
def summarize_pairs(
    pairs: np.ndarray, first_sizes: np.ndarray, second_sizes: np.ndarray, best_ious: np.ndarray
) -> tuple[float, float, float]:
    """Fill in each label's size, and each second label's best IoU, from rows of distinct pairs.

    With n a pair's pixels and a and b its sizes, returns the sums of n^2 and of n log2(ab / n^2),
    and the greater of the sums of n^2 / a and of n^2 / b.
    """
    for pair in range(len(pairs)):
        first_sizes[pairs[pair, 0]] += pairs[pair, 2]
        second_sizes[pairs[pair, 1]] += pairs[pair, 2]
    squares = bits = in_first = in_second = 0.0
    product = 1.0  # of the ratios of lone pixels, which share one logarithm
    for pair in range(len(pairs)):
        second, n = pairs[pair, 1], float(pairs[pair, 2])
        a, b = first_sizes[pairs[pair, 0]], second_sizes[second]
        squares += n * n
        if n > 1:
            bits += n * math.log2(a * b / (n * n))
        elif (product := product * (a * b)) > _LARGE:
            bits, product = bits + math.log2(product), 1.0
        in_first += n * n / a
        in_second += n * n / b
        best_ious[second] = max(best_ious[second], n / (a + b - n))
    return squares, bits + math.log2(product), max(in_first, in_second)
