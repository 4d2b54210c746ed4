"""Opens the store of a run, provided that the run has finished."""

from pathlib import Path
from typing import Any

import numpy as np

from napari_meanshift.io.documents import settings_from
from napari_meanshift.io.errors import ReadError, blaming
from napari_meanshift.io.limits import check_shape
from napari_meanshift.io.store.folder import read_header
from napari_meanshift.io.store.result import StoredResult
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Settings, Smoothing


def finished_header(path: Path) -> dict[str, Any] | None:
    """Return the header of a finished store, or None if no run made `path`."""
    header = read_header(path)
    if header is not None and not header.get("finished"):
        raise ReadError(
            path,
            "is unfinished: its run was interrupted, or is still going. To resume it, repeat the "
            "same call, command or Run, with the same input and settings.",
        )
    return header


def read_store(path: Path) -> tuple[StoredResult, Settings]:
    """Open a store of labels. It does not hold the input, whose pixels read as NaN."""
    if (header := finished_header(path)) is None:
        raise ReadError(path, "holds no result of a run. For its pixels, use ms.read.")
    with blaming(path):
        settings, about = settings_from(path, header), dict(header["input"])
        if type(settings) is Smoothing:
            raise ReadError(path, "holds a smoothed image, not labels. Open it with ms.read.")
        check_shape(path, about["axes"], shape := tuple(about.pop("shape")))
        stated = {k: about[k] for k in ("axes", "spacing", "units", "channel_names", "rgb", "name")}
        image = Image(np.broadcast_to(np.float32(np.nan), shape), **stated)
    return StoredResult(path, image, image.label_axes), settings
