"""Sums of pixel values over regions that are held as runs."""

import numpy as np

from napari_meanshift.kernels.jit import kernel, unsigned

TOTAL, SQUARES, LEAST, GREATEST = range(4)


@kernel
def summarize_runs(
    ends: np.ndarray, regions: np.ndarray, count: int, values: np.ndarray
) -> np.ndarray:
    """Give total, squared deviations, least and greatest value by region and channel.

    `values` has a row for each pixel. Region 0 is skipped. It is NaN, as is an empty region.
    """
    channels = values.shape[1]
    sums = np.full((count, channels, 4), np.nan)
    # Summing about each region's first value keeps the squares exact on a large offset.
    firsts, pixels = np.zeros((count, channels)), np.zeros(count)
    start = unsigned(0)
    for run in range(len(ends)):
        region, end = regions[run], unsigned(ends[run])
        for channel in range(channels if region else 0):
            own = sums[region, channel]
            if not pixels[region]:
                firsts[region, channel] = own[LEAST] = own[GREATEST] = values[start, channel]
                own[TOTAL] = own[SQUARES] = 0
            first, total, squares = firsts[region, channel], 0.0, 0.0
            least = greatest = values[start, channel]
            for pixel in range(start, end):
                value = values[pixel, channel]
                total += value - first
                squares += (value - first) ** 2
                least, greatest = min(least, value), max(greatest, value)
            own[TOTAL] += total
            own[SQUARES] += squares
            own[LEAST], own[GREATEST] = min(own[LEAST], least), max(own[GREATEST], greatest)
        pixels[region] += end - start
        start = end
    for region in range(1, count):
        for channel in range(channels if pixels[region] else 0):
            own = sums[region, channel]
            if np.isnan(own[TOTAL]):
                own[LEAST] = own[GREATEST] = np.nan
            own[SQUARES] -= min(own[TOTAL] ** 2 / pixels[region], own[SQUARES])
            own[TOTAL] += firsts[region, channel] * pixels[region]
    return sums
