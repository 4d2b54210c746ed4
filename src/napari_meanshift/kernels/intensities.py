"""Sums of pixel values over regions that are held as runs."""

import numpy as np

from napari_meanshift.kernels.jit import inline, kernel, unsigned

TOTAL, SQUARES, LEAST, GREATEST, _FIRST = range(5)
_Running = tuple[float, float, float, float, float]


@inline
def _begin(sums: np.ndarray, region: int, channel: int) -> _Running:
    """Start a run, from the region's first value and its extremes so far."""
    first = sums[region, channel, _FIRST]
    return first, 0.0, 0.0, sums[region, channel, LEAST], sums[region, channel, GREATEST]


@inline
def _add(running: _Running, value: float) -> _Running:
    first, total, squares, least, greatest = running
    step = value - first
    least = min(least, value)
    greatest = max(greatest, value)
    return first, total + step, squares + step * step, least, greatest


@inline
def _finish(running: _Running, sums: np.ndarray, region: int, channel: int) -> None:
    _, total, squares, sums[region, channel, LEAST], sums[region, channel, GREATEST] = running
    sums[region, channel, TOTAL] += total
    sums[region, channel, SQUARES] += squares


@kernel
def summarize_runs(
    ends: np.ndarray, regions: np.ndarray, count: int, values: np.ndarray
) -> np.ndarray:
    """Give total, squared deviations, least and greatest value by region and channel.

    `values` has a row for each pixel. Region 0 is skipped. It is NaN, as is an empty region.
    """
    channels = values.shape[1]
    sums, pixels = np.zeros((count, channels, 5)), np.zeros(count)
    start = unsigned(0)
    for run in range(len(ends)):
        region, end = regions[run], unsigned(ends[run])
        # Summing about each region's first value keeps the squares exact on a large offset.
        for channel in range(0 if pixels[region] else channels):
            for place in (LEAST, GREATEST, _FIRST):
                sums[region, channel, place] = values[start, channel]
        if region and channels == 3:  # runs are short, so one pass is much faster than three
            red, green = _begin(sums, region, 0), _begin(sums, region, 1)
            blue = _begin(sums, region, 2)
            for pixel in range(start, end):
                red = _add(red, np.float64(values[pixel, 0]))
                green = _add(green, np.float64(values[pixel, 1]))
                blue = _add(blue, np.float64(values[pixel, 2]))
            _finish(red, sums, region, 0)
            _finish(green, sums, region, 1)
            _finish(blue, sums, region, 2)
        elif region:
            for channel in range(channels):
                running = _begin(sums, region, channel)
                for pixel in range(start, end):
                    running = _add(running, np.float64(values[pixel, channel]))
                _finish(running, sums, region, channel)
        pixels[region] += end - start
        start = end
    for region in range(count):
        for channel in range(channels):
            own = sums[region, channel]
            if region == 0 or pixels[region] == 0 or np.isnan(own[TOTAL]):
                own[:] = np.nan
            else:
                own[SQUARES] -= min(own[TOTAL] ** 2 / pixels[region], own[SQUARES])
                own[TOTAL] += own[_FIRST] * pixels[region]
    return sums[..., :_FIRST]
