"""Which formats can be written, and where. The command line's help reads this, so it is light."""

import os
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from napari_meanshift.io.errors import WriteError


class OutputFormat(NamedTuple):
    """A kind of output, with its endings. One that is a folder lists the names that it holds."""

    name: str
    title: str
    suffixes: tuple[str, ...]
    labels_only: bool = False
    members: tuple[str, ...] = ()


_ZARR_MEMBERS = ("zarr.json", ".z*", "labels", "[0-9]", "s[0-9]")
OUTPUT_FORMATS = {
    kind.name: kind
    for kind in (
        OutputFormat("meanshift", "The whole result", (".meanshift.tif",), labels_only=True),
        OutputFormat("ome-tiff", "OME-TIFF", (".ome.tif", ".ome.tiff")),
        OutputFormat("ome-zarr", "OME-Zarr", (".ome.zarr", ".zarr"), members=_ZARR_MEMBERS),
        OutputFormat("tiff", "Plain TIFF", (".tif", ".tiff")),
        OutputFormat("imagej", "ImageJ hyperstack", (".imagej.tif",)),
        OutputFormat(
            "ctc", "Cell Tracking Challenge folder", ("_RES",), True, ("mask*.tif", "res_track.txt")
        ),
        OutputFormat("csv", "Measurements", (".csv",), labels_only=True),
        OutputFormat("tracks", "Tracks", (".tracks.csv",), labels_only=True),
        OutputFormat("mp4", "Video for slides", (".mp4",)),
        OutputFormat("png", "Picture for slides", (".png",)),
    )
}
_FOLDER_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def announced_format(path: Path) -> OutputFormat | None:
    """Return the format with the longest ending that a name has."""
    endings = {end.lower(): kind for kind in OUTPUT_FORMATS.values() for end in kind.suffixes}
    fitting = [end for end in endings if path.name.lower().endswith(end)]
    return endings[max(fitting, key=len)] if fitting else None


def output_format(path: Path | None, name: str | None, is_labels: bool = True) -> OutputFormat:
    """Choose by `name`, else by the path's ending. With neither, choose what keeps the most."""
    usable = {n: kind for n, kind in OUTPUT_FORMATS.items() if is_labels or not kind.labels_only}
    announced = None if path is None else announced_format(path)
    if name is None and path is not None and announced is None:
        endings = ", ".join(kind.suffixes[0] for kind in usable.values())
        raise WriteError(f"{path} has no known ending. Use one of {endings}, or name a format.")
    name = name or (announced or next(iter(usable.values()))).name
    if name not in usable:
        what = "Labels" if is_labels else "A smoothed image"
        raise WriteError(f"{what} cannot be written as {name!r}. Use one of {', '.join(usable)}.")
    kind = usable[name]
    if announced and Path(announced.suffixes[0] * 2).suffix != Path(kind.suffixes[0] * 2).suffix:
        raise WriteError(f"{path} has the ending of {announced.name}, not {name}. Change either.")
    return kind


def check_not_input(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse a path whose writing would destroy an input, or a part of one."""
    if not path.exists():
        return
    path = path.resolve()
    for source in inputs:
        if source.exists() and (
            path.samefile(source)
            or path in source.resolve().parents
            or source.resolve() in path.parents
        ):
            raise WriteError(
                f"{path} is or holds an input, which is never overwritten. Choose another output."
            )


def is_written(path: Path) -> bool:
    """Whether there is anything to lose at a path."""
    return any(path.iterdir()) if path.is_dir() else path.exists()


def check_replaceable(path: Path, kind: OutputFormat, overwrite: bool) -> None:
    """Refuse to replace anything unasked, and ever to delete files that are not this format's."""
    if not path.exists():
        return
    if not (path.is_dir() if kind.members else path.is_file()):
        what = "folder" if kind.members else "file"
        raise WriteError(f"{path} is no {what}, and {kind.name} needs one. Choose another output.")
    for member in sorted(path.iterdir()) if kind.members else ():
        if not any(fnmatch(member.name, known) for known in (*kind.members, *_FOLDER_LITTER)):
            raise WriteError(
                f"{path} holds other things, such as {member.name}, which replacing it would "
                "delete. Choose a new or empty folder."
            )
    if is_written(path) and not overwrite:
        raise WriteError(f"{path} exists. Overwrite it (--overwrite), or skip it (--skip-done).")
    if not os.access(path, os.W_OK):
        raise WriteError(f"{path} is read-only. Choose another output.")
