"""Plain, ImageJ and OME TIFF, through tifffile."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffFile, TiffPageSeries

from napari_meanshift.io.lazy import LazyArray, Shared
from napari_meanshift.io.readers import tiff_checks
from napari_meanshift.io.readers.pixels import gray_alpha_as_rgba
from napari_meanshift.io.readers.tiff_metadata import (
    LABELS_SOFTWARE,
    Metadata,
    describe,
    ome_images,
)
from napari_meanshift.io.readers.tiff_pixels import level_pixels, unlogged
from napari_meanshift.io.series import UNKNOWN, Level, Series, letters_of, stacked
from napari_meanshift.model.calibration import Step

Recolor = Callable[[np.ndarray], np.ndarray]
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


def open_series(path: Path) -> list[Series]:
    """Describe each image in the file, less its thumbnails."""
    with unlogged():
        shared = Shared(TiffFile(path))
        with shared as tiff:
            ome = ome_images(tiff)
            promised = tiff_checks.check_header(path, tiff, ome)
            stored = [s for s in tiff.series if s is tiff.series[0] or not s.keyframe.is_reduced]
            tiff_checks.check_complete(path, tiff, promised)
            found = [_series(path, shared, s, describe(tiff, s, ome)) for s in stored]
    kinds = {(series.name, series.axes, series.data.shape, series.data.dtype) for series in found}
    if len(found) > 1 and len(kinds) == 1 and not ome:
        # Programs that append a frame at a time make a series of each.
        found.append(stacked(path, found.copy(), "all"))
    return found


def _series(
    path: Path, shared: Shared[TiffFile], stored: TiffPageSeries, about: Metadata
) -> Series:
    page = stored.keyframe
    codes = list(stored.axes.replace("Z", "Q") if about.doubts_depth else stored.axes)
    # Microscopy formats use a palette, or white for zero, only to display measurements.
    recolor = None if stored.kind in ("imagej", "ome", "lsm") else _recoloring(page)
    levels = [level_pixels(path, shared, level) for level in stored.levels]
    rgb = _is_color(page)
    if recolor is not None:
        sample = recolor(np.zeros((1, 1, *page.shape[2:]), page.dtype))
        levels = [_recolored(level, page, recolor, sample) for level in levels]
        rgb = sample.ndim == 3
        codes += ["S"] * (levels[0].ndim - len(codes))
    axes = letters_of(codes, unknown="QI")
    if not {"Y", "X"} <= set(axes):
        axes = UNKNOWN * len(axes)
    return Series(
        [Level(data, _coarser(about.steps, axes, levels[0], data)) for data in levels],
        axes,
        name=stored.name or "",
        channel_names=about.channel_names,
        rgb=rgb and "C" in axes and levels[0].shape[axes.index("C")] in (3, 4),
        is_labels=page.software == LABELS_SOFTWARE,
        spans_files=stored.is_multifile,
        files=_files(stored) if stored.is_multifile else (),
    )


def _files(stored: Any) -> list[Path]:
    return [Path(path) for path in {page.parent.filehandle.path for page in stored}]


def _coarser(
    steps: dict[str, Step], axes: str, finest: LazyArray, level: LazyArray
) -> dict[str, Step]:
    factors = {a: n / m for a, n, m in zip(axes, finest.shape, level.shape, strict=True)}
    return {a: Step(step.size * factors.get(a, 1), step.unit) for a, step in steps.items()}


def _is_color(page: Any) -> bool:
    is_jpeg = page.photometric == PHOTOMETRIC.YCBCR and "JPEG" in page.compression.name
    has_only_alpha = all(extra in _ALPHAS for extra in page.extrasamples)
    return bool((page.photometric == PHOTOMETRIC.RGB or is_jpeg) and has_only_alpha)


def _recoloring(page: Any) -> Recolor | None:
    """Return what turns stored values into brightness or RGB, unless they are that already."""
    kind, samples = page.photometric, page.samplesperpixel
    if page.dtype.kind not in "ub" or (samples > 1 and page.planarconfig != PLANARCONFIG.CONTIG):
        return None
    white = 2**page.bitspersample - 1
    if kind == PHOTOMETRIC.PALETTE and samples == 1 and page.colormap is not None:
        colors = page.colormap.T
        colors = (colors >> 8 if colors.max() > 255 else colors).astype(np.uint8)
        return lambda pixels: colors.take(pixels, axis=0)
    if kind == PHOTOMETRIC.MINISWHITE and samples == 1 and page.dtype != bool:
        return lambda pixels: white - pixels
    if kind == PHOTOMETRIC.SEPARATED and samples == 4:
        return lambda inks: np.rint((white - inks[..., :3]) * (1 - inks[..., 3:] / white)).astype(
            inks.dtype
        )
    if kind == PHOTOMETRIC.MINISBLACK and samples == 2 and set(page.extrasamples) & set(_ALPHAS):
        return gray_alpha_as_rgba
    return None


def _recolored(data: LazyArray, page: Any, recolor: Recolor, sample: np.ndarray) -> LazyArray:
    kept = data.ndim - (page.samplesperpixel > 1)

    def read(key: Any) -> Any:
        return recolor(np.asarray(data[key[:kept]]))[(..., *key[kept:])]

    return LazyArray(data.path, data.shape[:kept] + sample.shape[2:], sample.dtype, read)
