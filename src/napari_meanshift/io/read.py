"""Opens a file, a folder or a glob as an Image."""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_meanshift.io.errors import MissingFileError, ReadError, blaming, listed
from napari_meanshift.io.formats import is_zarr, open_file, stem_of
from napari_meanshift.io.reopening import opened
from napari_meanshift.io.sequence import frames_among, open_sequence
from napari_meanshift.io.series import UNKNOWN, Series
from napari_meanshift.model.image import Image

PathLike = str | os.PathLike[str]
MAX_LOADED_PLANE_BYTES = 100_000_000


def read(
    path: PathLike | Sequence[PathLike],
    *,
    axes: str | None = None,
    series: int | str | None = None,
    level: int = 0,
    labels: int | str | None = None,
    rgb: bool | None = None,
) -> Image:
    """Open an image, a stack or a video, with its axes and calibration.

    Parameters
    ----------
    path
        A TIFF, OME-Zarr, PNG, JPEG, GIF, BMP, video, ND2, CZI or LIF file. Or the frames of one
        sequence: a folder or a glob, taken in natural order, or a list, taken as it is.
    axes
        One letter of ``TZCYX`` for each dimension. It overrules the file, and is needed where
        the file does not tell time from depth.
    series
        The index or name of the image, in a file that holds several.
    level
        The level of a pyramid, from 0 for the finest.
    labels
        The index or name of one of an OME-Zarr's label images, to read in place of the image.
    rgb
        Whether the channels are colour. It overrules the file.

    Returns
    -------
    Image
        Its `data` is a NumPy array for a single plane of up to 100 MB. Anything larger stays in
        the file until it is indexed or passed to ``np.asarray``, and is pickled as its path.

    Raises
    ------
    ReadError
        A ValueError whose one line names the file and the cause. Damage to a later frame may
        show only when that frame is read.

    Warns
    -----
    UserWarning
        If files among the frames are skipped, or their numbers have a gap.

    Examples
    --------
    >>> cells = ms.read("cells/t*.tif")  # doctest: +SKIP
    >>> result = ms.segment(ms.read("plain_stack.tif", axes="ZYX"), ms.Palette())  # doctest: +SKIP

    """
    found = open_series(path)
    source = found[0].data.path
    if series is None and axes is not None and _stacks_the_rest(found, axes):
        series = -1
    chosen = _choose(source, found, series, "series")
    if not -len(chosen.levels) <= level < len(chosen.levels):
        raise ReadError(source, f"has no level {level}: its coarsest is {len(chosen.levels) - 1}.")
    if labels is not None:
        plane = chosen.levels[level].data.shape[-2:]
        chosen = _choose(source, chosen.labels, labels, "labels")
        planes = [option.data.shape[-2:] for option in chosen.levels]
        level = planes.index(plane) if plane in planes else 0
    image = chosen.image(axes, level, rgb)
    is_one_plane = image.size("T") == image.size("Z") == 1
    is_small = is_one_plane and image.data.nbytes <= MAX_LOADED_PLANE_BYTES
    return replace(
        image,
        data=np.asarray(image.data) if is_small else image.data,
        name=title_of(chosen, is_alone=len(found) == 1 and labels is None),
    )


def open_series(path: PathLike | Sequence[PathLike]) -> list[Series]:
    """List the images at whatever `read` accepts as a path, without loading their pixels."""
    if not isinstance(path, str | os.PathLike):
        if not (files := [Path(file).expanduser().absolute() for file in path]):
            raise ValueError("The list of files to read is empty.")
        if len(files) == 1:
            return opened(open_file, files[0])
        return opened(_one_sequence, files[0].parent, tuple(files))
    if not os.fspath(path):
        raise ValueError("The path is empty. Name a file, a folder or a glob.")
    # Pixels are read later, perhaps after the working directory has changed.
    source = Path(path).expanduser().absolute()
    with blaming(source):
        if source.is_dir() and not is_zarr(source):
            files = list(source.iterdir())
        elif not source.exists() and glob.has_magic(os.fspath(path)):
            matches = glob.glob(os.fspath(Path(path).expanduser()), recursive=True)  # noqa: PTH207
            if not (files := [Path(match).absolute() for match in matches]):
                raise MissingFileError(source, "matches no file.")
        else:
            return opened(open_file, source)
    return opened(_one_sequence, source, tuple(frames_among(source, files)))


def _one_sequence(source: Path, files: Sequence[Path]) -> list[Series]:
    return [open_sequence(source, files)]


def title_of(series: Series, is_alone: bool) -> str:
    """Name an image after its file, and after itself if the file holds others."""
    path = series.data.path
    stem = stem_of(path) if path.exists() else path.parent.name
    return stem if is_alone else f"{stem} {series.name}".strip()


def _stacks_the_rest(found: Sequence[Series], axes: str) -> bool:
    """Whether the axes can only mean all pages of a TIFF that was written a page at a time."""
    first, last = found[0], found[-1]
    is_stack = last.axes == UNKNOWN + first.axes and len(last.data) == len(found) - 1
    return is_stack and len(axes) == len(last.axes)


def _choose(path: Path, options: Sequence[Series], choice: int | str | None, what: str) -> Series:
    names = [option.name for option in options]
    if choice is None and len(options) == 1:
        return options[0]
    if isinstance(choice, str):
        if names.count(choice) == 1:
            return options[names.index(choice)]
        choice = int(choice) if choice.isdecimal() else choice  # as typed on a command line
    if isinstance(choice, int | np.integer) and -len(options) <= choice < len(options):
        return options[choice]
    if not options:
        raise ReadError(path, f"has no {what}.")
    fault = f"holds {len(options)} series" if choice is None else f"has no {what} {choice!r}"
    menu = listed([f"{index}: {option.summary}" for index, option in enumerate(options)])
    raise ReadError(path, f"{fault}. Set {what} to a number or a name: {menu}.")
