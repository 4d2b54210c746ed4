"""The sequence paper's measures, which need no reference."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from napari_meanshift.metrics.boundaries import boundary_pixels, boundary_sizes, frame_pixels
from napari_meanshift.metrics.inputs import Spacing, label_image, pixel_sides, renumber
from napari_meanshift.model.sources import pixels_of

Columns = dict[str, np.ndarray]

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_BALL = {2: 4 * math.pi, 3: 36 * math.pi}  # the least compactness
_AVERAGED = ("compactness", "circularity", "elongation", "si", "texture_variance")


def describe(
    labels: Any, image: Any = None, *, rgb: bool | None = None, spacing: Spacing = None
) -> dict[str, float]:
    """Measure the regions of one frame without a reference. Label 0 is left out.

    Parameters
    ----------
    labels
        A 2-D or 3-D array or Labels layer.
    image
        The intensities, shaped like `labels` or with channels on one more axis, the last.
    rgb
        Whether the channels are colour. By default, three 8-bit channels are.
    spacing
        Step along each axis. It affects only compactness and circularity.

    Returns
    -------
    dict
        The number of ``regions``, and the means over them of ``compactness``, ``circularity`` and
        ``elongation``; with an image, also of ``si`` and ``texture_variance``.

    Examples
    --------
    >>> describe(np.ones((4, 12), int))["elongation"]
    3.0

    """
    return _means(_measure_regions(labels, image, rgb, spacing))


def describe_frames(
    frames: Iterable[tuple[Any, Any]], *, rgb: bool | None = None, spacing: Spacing = None
) -> Iterator[dict[str, float]]:
    """Measure each frame as `describe` does, and how its regions differ from the frame before.

    Parameters
    ----------
    frames
        Pairs of labels and image, such as ``zip(result.labels, stack)``.
    rgb, spacing
        As for `describe`.

    Yields
    ------
    dict
        With images, also ``elongation_difference`` and ``size_difference``, in pixels: the mean
        absolute change from each region of the frame before to the region of this frame that is
        nearest in mean colour. They are NaN for the first frame.

    """
    before = None
    for labels, image in frames:
        regions = _measure_regions(labels, image, rgb, spacing)
        yield _means(regions) | ({} if image is None else _differences(before, regions))
        before = None if image is None else regions


def _means(regions: Columns) -> dict[str, float]:
    count = len(regions["size"])
    names = [name for name in _AVERAGED if name in regions]
    return {"regions": count} | {n: float(regions[n].mean()) if count else np.nan for n in names}


def _differences(before: Columns | None, after: Columns) -> dict[str, float]:
    from scipy.spatial import KDTree

    names = ("elongation", "size")
    if before is None or not len(before["size"]) or not len(after["size"]):
        return {f"{name}_difference": np.nan for name in names}
    # Among regions of one colour, as in a drawing, the nearest in size is the counterpart.
    scale = 1e-9 * max(np.ptp(after["color"]), 1e-9) / after["size"].max()
    old, new = (np.column_stack((each["color"], scale * each["size"])) for each in (before, after))
    _, nearest = KDTree(new).query(old)
    return {f"{n}_difference": float(np.abs(after[n][nearest] - before[n]).mean()) for n in names}


def _measure_regions(labels: Any, image: Any, rgb: bool | None, spacing: Spacing) -> Columns:
    from scipy.ndimage import distance_transform_cdt

    labels = label_image(labels, "the labels")
    channels = None if image is None else _channels(image, labels.shape)
    sides = np.array(pixel_sides(labels, spacing))
    if labels.ndim == 3 and len(labels) == 1:
        labels, sides = labels[0], sides[1:]
    numbers, count = renumber(labels)
    flat = numbers.astype(np.intp)
    regions, rank = flat.reshape(labels.shape), labels.ndim

    sizes = np.bincount(flat, minlength=count)[1:]
    compactness = boundary_sizes(regions, count, sides)[1:] ** rank
    compactness /= (sizes * sides.prod()) ** (rank - 1)
    interior = ~(boundary_pixels(labels) | frame_pixels(labels.shape))
    depths = np.zeros(count, np.int32)
    np.maximum.at(depths, flat, distance_transform_cdt(interior, "taxicab").ravel())
    columns = {
        "size": sizes,
        "compactness": compactness,
        "circularity": _BALL[rank] / compactness,
        "elongation": sizes / (2.0 * (depths[1:] + 1)) ** rank,
    }
    if channels is None:
        return columns
    return columns | _appearance(regions, sizes, channels.reshape(*labels.shape, -1), rgb)


def _channels(image: Any, shape: tuple[int, ...]) -> np.ndarray:
    pixels = pixels_of(image)
    if shape not in (tuple(pixels.shape), tuple(pixels.shape[:-1])):
        raise ValueError(
            f"The image has shape {tuple(pixels.shape)}, but the labels {shape}. Give it that "
            "shape, with any channels on one more axis, the last."
        )
    return np.asarray(pixels)


def _appearance(
    regions: np.ndarray, sizes: np.ndarray, channels: np.ndarray, rgb: bool | None
) -> Columns:
    from scipy.ndimage import sobel

    if rgb is None:
        rgb = channels.dtype == np.uint8 and channels.shape[-1] == 3
    if rgb and channels.shape[-1] not in (3, 4):
        raise ValueError(f"rgb=True needs 3 or 4 channels, but there are {channels.shape[-1]}.")
    channels = channels[..., :3] if rgb else channels
    flat, divisors = regions.ravel(), np.append(regions.size, sizes)

    def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each region's mean and variance, over its finite values."""
        values, owners, counts = values.astype(np.float64).ravel(), flat, divisors
        if not (finite := np.isfinite(values)).all():
            values, owners = values[finite], flat[finite]
            counts = np.maximum(np.bincount(owners, minlength=len(counts)), 1)
        means = np.bincount(owners, values, len(counts)) / counts
        squares = np.bincount(owners, np.square(values - means.take(owners)), len(counts))
        return means[1:], (squares / counts)[1:]

    means, variances = zip(*map(moments, np.moveaxis(channels, -1, 0)), strict=True)
    grey = channels.astype(np.float32) @ _LUMA if rgb else channels.mean(axis=-1, dtype=np.float64)
    edges = np.sqrt(sum(np.square(sobel(grey, axis)) for axis in range(grey.ndim)))
    return {
        "color": np.column_stack(means),
        "si": np.sqrt(moments(edges)[1]),
        "texture_variance": np.mean(variances, axis=0),
    }
