"""Restores a saved result."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.io.errors import blaming
from napari_meanshift.io.readers.result import SavedResult, read_result
from napari_meanshift.model.sources import as_image, pixels_of


def load(path: str | os.PathLike[str], *, image: Any = None) -> Segmentation:
    """Open a ``.meanshift.tif`` or a store as the result that was saved. The input is not needed.

    Parameters
    ----------
    path
        A file that `Segmentation.save`, napari or the command line wrote, or the ``.ome.zarr``
        that a run wrote as its `out`.
    image
        The input, as for `segment`, if you have it. Without it, a region that is reshaped after
        loading has no intensities in the table, and nor has a region of a store.

    Returns
    -------
    Segmentation
        Its labels are in memory up to 2 GB. Larger ones, and those of a store, stay on disk and
        are read-only.

    Raises
    ------
    ReadError
        If the file is damaged or unfinished, holds no result, or is from a later release.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_meanshift as ms
    >>> result = ms.segment(np.arange(400).reshape(20, 20) // 200, ms.Palette())
    >>> _ = result.save("halves.meanshift.tif")
    >>> ms.load("halves.meanshift.tif").table["mean_intensity"].tolist()
    [0.0, 1.0]

    """
    path = Path(path).expanduser().absolute()
    result = _from_store(path) if path.is_dir() else restored(read_result(path))
    if image is not None:
        saved = result.image
        if (shape := tuple(pixels_of(image).shape)) != saved.data.shape:
            raise ValueError(
                f"The image has shape {shape}, but this result is of {saved.axes} data of shape "
                f"{saved.data.shape}. Pass the image that was segmented."
            )
        given = as_image(image, saved.axes)
        files = (*given.files, *saved.files)
        result.image = replace(saved, data=given.data, layer=given.layer, files=files)
        result.has_intensities = True
    return result


def _from_store(path: Path) -> Segmentation:
    from napari_meanshift.api.stored_labels import stored_segmentation  # Zarr is slow to import
    from napari_meanshift.io.readers.store import read_store

    with blaming(path):
        result = stored_segmentation(*read_store(path))
    result.has_intensities = False
    return result


def restored(saved: SavedResult) -> Segmentation:
    """Make a result of a file's content."""
    result = Segmentation(
        saved.labels, saved.classes, saved.image, saved.settings, saved.records, saved.lineage
    )
    result.has_intensities = saved.has_intensities
    return result
